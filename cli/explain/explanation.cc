#include "cli/explain/explanation.h"

#include <algorithm>

namespace assay::cli {
namespace {

using extender::Judge;
using extender::Merit;
using extender::Objection;
using extender::PodFacts;

std::string_view CureFor(Objection::Reason reason) {
  using enum Objection::Reason;
  switch (reason) {
    case kWaiting:
      return "create the RuntimeClass, or name another";
    case kPlatform:
      return "use an image that is built for those nodes";
    case kHandlerUnknown:
    case kNoReport:
      return "see that assayd runs there, with assay doctor";
    case kHandlerMissing:
      return "install the handler; assay runtimes on the node says what it lacks";
    case kUnreadableReport:
      return "run the same release of assay everywhere";
    case kCoresUnavailable:
      return "mend that on the node";
    case kMalformed:
      return "correct the annotation";
    case kNamespace:
      return "add the namespace to cores.namespaces";
    case kCpuRequest:
      return "raise the container's cpu request";
    case kTooLarge:
      return "ask for less, or add larger nodes";
    case kNoRoom:
      break;
  }
  return "wait for pods with cores to end, or add nodes";
}

Obstacle DescribeFit(const PodFacts& pod, const Merit& merit) {
  if (!pod.profile) return {"fits", "node(s) fit"};
  if (merit.grant == Merit::Grant::kAll) {
    return {"fits", fmt::format("node(s) had its cores free, {}",
                                merit.one_numa_node ? "on one NUMA node" : "across NUMA nodes")};
  }
  if (pod.profile->request.Select(false).empty()) {
    return {"fits_by_revoking", "node(s) would take best-effort cores from other pods"};
  }
  return {"fits_shared", "node(s) would not grant all of its best-effort cores"};
}

// The pod with each of its required containers changed.
template <class Change>
PodFacts Changed(PodFacts pod, const Change& change) {
  extender::PodProfile profile = *pod.profile;
  for (ContainerRequest& container : profile.request.containers) {
    if (container.required) change(container);
  }
  pod.profile = std::make_shared<const extender::PodProfile>(std::move(profile));
  return pod;
}

}  // namespace

void Explanation::Add(extender::Source source, const Value& object) {
  view_.Put(source, object);
  if (source != extender::Source::kNodes) return;
  const std::string& name = object["metadata"]["name"].text();
  if (const auto obstacle = CheckAsScheduler(pod_, object)) {
    ruled_out_[*obstacle].push_back(name);
    return;
  }
  offered_.push_back(name);
  if (!object["status"]["allocatable"].Has(kReservedCoresResource)) without_resource_.insert(name);
}

std::vector<Explanation::Group> Explanation::Groups() const {
  const std::vector<std::string_view> names(offered_.begin(), offered_.end());
  const auto [verdicts, merits] = view_.Examine(facts_, platform_, names);
  std::map<Obstacle, std::vector<std::string>> fitting;
  std::map<Obstacle, std::vector<std::string>> refusing = ruled_out_;
  for (size_t i = 0; i < names.size(); ++i) {
    if (verdicts.of_node[i] != Judge::kFits) {
      const Objection& objection = verdicts.objections[verdicts.of_node[i]];
      refusing[{std::string(NameOf(objection.reason)), objection.text, std::string(CureFor(objection.reason))}]
          .push_back(offered_[i]);
    } else if (facts_.requires_cores() && without_resource_.contains(names[i])) {
      refusing[{"no_resource", fmt::format("node(s) did not offer the resource {}", kReservedCoresResource),
                "ask with a ResourceClaim where cores.offerAs is claims"}]
          .push_back(offered_[i]);
    } else {
      fitting[DescribeFit(facts_, merits[i])].push_back(offered_[i]);
    }
  }
  std::vector<Group> groups;
  groups.reserve(fitting.size() + refusing.size());
  for (auto& [why, nodes] : fitting) groups.push_back({true, why, std::move(nodes)});
  for (auto& [why, nodes] : refusing) groups.push_back({false, why, std::move(nodes)});
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Group& group) { return std::pair(group.fits, group.nodes.size()); });
  return groups;
}

std::vector<std::string> Explanation::NodesFitting(const PodFacts& pod) const {
  const std::vector<std::string_view> names(offered_.begin(), offered_.end());
  const extender::Verdicts verdicts = view_.Examine(pod, platform_, names).first;
  std::vector<std::string> nodes;
  for (size_t i = 0; i < names.size(); ++i) {
    if (verdicts.of_node[i] == Judge::kFits && !(pod.requires_cores() && without_resource_.contains(names[i]))) {
      nodes.push_back(offered_[i]);
    }
  }
  return nodes;
}

std::vector<Explanation::Remedy> Explanation::Remedies() const {
  std::vector<Remedy> remedies;
  if (!facts_.node.empty() || !NodesFitting(facts_).empty()) return remedies;
  const auto helps = [&](std::string change, const PodFacts& pod) {
    std::vector<std::string> nodes = NodesFitting(pod);
    if (nodes.empty()) return false;
    remedies.push_back({std::move(change), std::move(nodes)});
    return true;
  };
  PodFacts classless = facts_;
  classless.runtime_class.clear();
  helps("without its runtimeClassName", classless);
  if (!facts_.requires_cores()) return remedies;

  const auto aligned = [this](Alignment alignment) {
    return Changed(facts_, [&](ContainerRequest& container) { container.wants.alignment = alignment; });
  };
  helps(fmt::format("with {}: numa", kAlignmentAnnotation), aligned(Alignment::kNuma));
  helps(fmt::format("without {}", kAlignmentAnnotation), aligned(Alignment::kNone));
  helps(fmt::format("without {}", kKindAnnotation),
        Changed(facts_, [](ContainerRequest& container) { container.wants.kind.reset(); }));
  for (const int threads : {1, 2, 4, 8}) {
    const auto covered = [threads](ContainerRequest& container) {
      container.cpu_millis = std::max(container.cpu_millis, int64_t{1000} * threads * container.wants.cores);
    };
    if (helps(fmt::format("with a cpu request of {} for each core", threads), Changed(facts_, covered))) break;
  }
  for (int most = std::min(facts_.profile->request.RequiredCores() - 1, 1024); most > 0; --most) {
    const auto fewer = [most](ContainerRequest& each) { each.wants.cores = std::min(each.wants.cores, most); };
    if (helps(fmt::format("with at most {} core(s) for a container", most), Changed(facts_, fewer))) break;
  }
  return remedies;
}

}  // namespace assay::cli
