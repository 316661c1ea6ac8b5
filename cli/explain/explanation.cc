#include "cli/explain/explanation.h"

#include <algorithm>
#include <functional>

#include "extender/core/node_filter.h"
#include "extender/core/score.h"
#include "lib/kube/api/pod.h"
#include "names/keys.h"

namespace assay::cli {
namespace {

// These may be bound to a zone, count towards a node's limit or exclude another pod's use.
bool MayConstrainNode(kube::VolumeSource volume) {
  using enum kube::VolumeSource;
  return volume == kCsi || volume == kEphemeral || volume == kPersistentVolumeClaim || volume == kOther;
}

bool HasHostPort(const kube::Container& container) {
  return std::ranges::any_of(container.ports, [](const kube::ContainerPort& port) { return port.host_port > 0; });
}

bool HasRequiredTerms(const std::optional<kube::PodAffinity>& affinity) {
  return affinity && !affinity->required.empty();
}

// The parts of a pod's spec by which kube-scheduler rules nodes out and `assay explain` does not, such as "volumes".
StringSet UncheckedConstraints(const kube::PodSpec& pod) {
  StringSet names;
  if (!pod.resource_claims.empty()) names.insert("resource claims");
  if (std::ranges::any_of(pod.volumes, MayConstrainNode)) names.insert("volumes");
  if (HasRequiredTerms(pod.affinity.pod_affinity)) names.insert("pod affinity");
  if (HasRequiredTerms(pod.affinity.pod_anti_affinity)) names.insert("pod anti-affinity");
  if (std::ranges::count(pod.topology_spread_constraints, kube::WhenUnsatisfiable::kDoNotSchedule) > 0) {
    names.insert("topology spread");
  }
  if (std::ranges::any_of(pod.init_containers, HasHostPort) || std::ranges::any_of(pod.containers, HasHostPort)) {
    names.insert("host ports");
  }
  if (!pod.scheduling_group.empty()) names.insert("the other pods of its group");
  return names;
}

// Whether a bound pod has a required anti-affinity that may keep `pod` off some nodes.
bool MayRepel(const kube::Pod& other, const kube::Pod& pod) {
  const std::optional<kube::PodAffinity>& anti_affinity = other.spec.affinity.pod_anti_affinity;
  if (!anti_affinity || other.spec.node_name.empty() || other.finished() || other.uid == pod.uid) return false;
  return std::ranges::any_of(anti_affinity->required, [&](const kube::PodAffinityTerm& term) {
    const std::vector<std::string> namespaces =
        term.namespaces.empty() ? std::vector{other.in_namespace} : term.namespaces;
    const bool reaches = term.namespace_selector || std::ranges::count(namespaces, pod.in_namespace) > 0;
    return reaches && term.label_selector && term.label_selector->Matches(pod.labels);
  });
}

std::optional<FitReason> CheckPlatform(const images::PodPlatforms& platforms, const kube::Node& node) {
  const auto label = [&node](std::string_view key) { return kube::ValueOf(node.labels, key); };
  const auto mismatch = platforms.Mismatch({label(kube::kOsLabel), label(kube::kArchLabel), label(kCpuVariantLabel)});
  if (!mismatch) return std::nullopt;
  return FitReason{"platform", *mismatch, "use an image that is built for those nodes"};
}

using extender::NodeFilter;
using extender::PodInfo;
using extender::ScoreInputs;

FitReason DescribeFit(const PodInfo& pod, const ScoreInputs& node) {
  if (!pod.profile) return {"fits", "node(s) fit"};
  if (node.idle_share == ScoreInputs::Share::kAll) {
    return {"fits", fmt::format("node(s) had its cores free, {}",
                                node.one_numa_node ? "on one NUMA node" : "across NUMA nodes")};
  }
  if (pod.profile->request.Select(false).empty()) {
    return {"fits_by_revoking", "node(s) would take best-effort cores from other pods"};
  }
  return {"fits_shared", "node(s) would not grant all of its best-effort cores"};
}

FitReason DescribeUnchecked(const StringSet& unchecked) {
  return {"not_checked", "node(s) passed the other checks; not checked: " + Join(unchecked, ", "),
          "read what the scheduler says, above or with kubectl describe pod"};
}

// The pod with `change` applied to each container that requires cores.
kube::Pod ChangeRequiredContainers(kube::Pod pod,
                                   const std::function<void(const ContainerRequest&, kube::ResourceList&)>& change) {
  const PodRequest request = ReadPodRequest(pod);
  for (auto* containers : {&pod.spec.init_containers, &pod.spec.containers}) {
    for (kube::Container& container : *containers) {
      const ContainerRequest* cores = request.Find(container.name);
      if (cores != nullptr && cores->required) change(*cores, container.resources.requests);
    }
  }
  return pod;
}

}  // namespace

Explanation::Explanation(const kube::Pod& pod, std::shared_ptr<const images::PodPlatforms> platforms)
    : pod_(pod),
      info_(extender::ToPodInfo(pod)),
      platforms_(std::move(platforms)),
      resource_fit_(pod),
      unchecked_(UncheckedConstraints(pod.spec)) {
  // The caller adds all that it can list before it asks.
  using enum extender::SyncedResource;
  for (const extender::SyncedResource resource : {kNodes, kPods, kRuntimeClasses}) cache_.MarkSynced(resource);
}

void Explanation::Add(const kube::Node& node) {
  // Images go first, since they say more than the affinity that the webhook has written for them.
  std::optional<FitReason> failure = platforms_ ? CheckPlatform(*platforms_, node) : std::nullopt;
  if (!failure) failure = extender::RunSchedulerFilters(pod_.spec, node);
  if (failure) {
    ruled_out_[*failure].push_back(node.name);
    return;
  }
  cache_.UpsertNode(std::make_shared<extender::NodeReport>(extender::ToNodeReport(node, node_interners_)));
  resource_fit_.AddNode(node);
  offered_.push_back(node.name);
  offered_ids_.push_back(cache_.FindNode(node.name));
  if (!node.status.allocatable.contains(kReservedCoresResource)) without_resource_.insert(node.name);
}

void Explanation::Add(const kube::Pod& other) {
  cache_.UpsertPod(extender::ToPodInfo(other));
  resource_fit_.AddPod(other);
  if (MayRepel(other, pod_)) unchecked_.insert("other pods' anti-affinity");
}

std::optional<FitReason> Explanation::CheckResources(const MilliResources& requests, const std::string& node) const {
  if (info_.requires_cores() && without_resource_.contains(node)) {
    return FitReason{"no_resource", fmt::format("node(s) did not offer the resource {}", kReservedCoresResource),
                     "ask with a ResourceClaim where cores.offerAs is claims"};
  }
  return resource_fit_.Check(requests, node);
}

StringSet Explanation::Unchecked() const {
  StringSet unchecked = unchecked_;
  const MilliResources requests = PodRequests(pod_);
  for (const std::string& node : offered_) unchecked.merge(resource_fit_.LeftToDra(requests, node));
  return unchecked;
}

std::vector<Explanation::Group> Explanation::Groups() const {
  const extender::CycleState state = cache_.PreFilter(info_);
  const std::vector<extender::NodeStatus> statuses = NodeFilter(cache_, state).FilterAll(offered_ids_);
  const std::vector<ScoreInputs> scores = extender::CollectScoreInputs(cache_, state, offered_ids_);
  const MilliResources requests = PodRequests(pod_);
  std::map<std::pair<Fit, FitReason>, std::vector<std::string>> by_outcome;
  for (const auto& [why, nodes] : ruled_out_) by_outcome[{Fit::kNo, why}] = nodes;
  for (size_t i = 0; i < offered_.size(); ++i) {
    const std::string& node = offered_[i];
    StringSet unchecked = resource_fit_.LeftToDra(requests, node);
    unchecked.insert(unchecked_.begin(), unchecked_.end());
    // The extender goes first, since it says more about cores than the scheduler's count of them does.
    if (const extender::NodeStatus& failure = statuses[i]) {
      const FitReason why{std::string(failure->reason().name), failure->message(),
                          std::string(failure->reason().advice)};
      by_outcome[{Fit::kNo, why}].push_back(node);
    } else if (const auto shortage = CheckResources(requests, node)) {
      by_outcome[{Fit::kNo, *shortage}].push_back(node);
    } else if (!unchecked.empty()) {
      by_outcome[{Fit::kNotChecked, DescribeUnchecked(unchecked)}].push_back(node);
    } else {
      by_outcome[{Fit::kYes, DescribeFit(info_, scores[i])}].push_back(node);
    }
  }
  std::vector<Group> groups;
  groups.reserve(by_outcome.size());
  for (auto& [outcome, nodes] : by_outcome) groups.push_back({outcome.first, outcome.second, std::move(nodes)});
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Group& group) { return std::pair(group.fit, group.nodes.size()); });
  return groups;
}

std::vector<std::string> Explanation::NodesFitting(const kube::Pod& pod) const {
  const extender::CycleState state = cache_.PreFilter(extender::ToPodInfo(pod));
  NodeFilter filter(cache_, state);
  const MilliResources requests = PodRequests(pod);
  std::vector<std::string> nodes;
  for (size_t i = 0; i < offered_.size(); ++i) {
    if (filter.Filter(offered_ids_[i]) || CheckResources(requests, offered_[i])) continue;
    nodes.push_back(offered_[i]);
  }
  return nodes;
}

std::vector<Explanation::Remedy> Explanation::Remedies() const {
  std::vector<Remedy> remedies;
  if (!info_.node.empty() || !NodesFitting(pod_).empty()) return remedies;
  const auto helps = [&](std::string change, const kube::Pod& pod) {
    std::vector<std::string> nodes = NodesFitting(pod);
    if (nodes.empty()) return false;
    remedies.push_back({std::move(change), std::move(nodes)});
    return true;
  };
  kube::Pod classless = pod_;
  classless.spec.runtime_class_name.clear();
  if (!info_.runtime_class.empty()) classless.spec.overhead.clear();
  helps("without its runtimeClassName", classless);
  if (!info_.requires_cores()) return remedies;

  kube::Pod aligned = pod_;
  aligned.annotations[std::string(kAlignmentAnnotation)] = "numa";
  helps(fmt::format("with {}: numa", kAlignmentAnnotation), aligned);
  for (const std::string_view annotation : {kAlignmentAnnotation, kKindAnnotation}) {
    kube::Pod without = pod_;
    without.annotations.erase(std::string(annotation));
    helps(fmt::format("without {}", annotation), without);
  }
  for (const int threads : {1, 2, 4, 8}) {
    const auto cover = [threads](const ContainerRequest& container, kube::ResourceList& requests) {
      const int cpus = threads * container.core_request.cores;
      if (container.cpu_millis < int64_t{1000} * cpus) requests["cpu"] = std::to_string(cpus);
    };
    if (helps(fmt::format("with a cpu request of {} for each core", threads), ChangeRequiredContainers(pod_, cover)))
      break;
  }
  for (int most = std::min(info_.profile->request.RequiredCores() - 1, 1024); most > 0; --most) {
    const auto cap = [most](const ContainerRequest& container, kube::ResourceList& requests) {
      requests[std::string(kReservedCoresResource)] = std::to_string(std::min(container.core_request.cores, most));
    };
    if (helps(fmt::format("with at most {} core(s) for a container", most), ChangeRequiredContainers(pod_, cap))) break;
  }
  return remedies;
}

}  // namespace assay::cli
