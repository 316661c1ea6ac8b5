#include "extender/admission/add_node_affinity.h"

#include <algorithm>
#include <map>

#include "names/keys.h"

namespace assay::admission {
namespace {

using kube::Operator;
using kube::Requirement;

// No node has this label. An `In` without values is invalid, so a pod that can run nowhere requires the label.
constexpr std::string_view kNowhereLabel = "assay.node/no-common-platform";

template <class Item>
void AddOnce(std::vector<Item>& items, const Item& item) {
  if (std::ranges::find(items, item) == items.end()) items.push_back(item);
}

Requirement LabelIn(std::string_view key, std::vector<std::string> values) {
  return {std::string(key), Operator::kIn, std::move(values)};
}

// Whether the pod's own selector and affinity let it onto a node with this label.
bool AllowsLabel(const kube::PodSpec& pod, std::string_view key, const std::string& value) {
  const auto selected = pod.node_selector.find(key);
  if (selected != pod.node_selector.end() && selected->second != value) return false;
  const auto agrees = [&](const Requirement& requirement) {
    const bool lists_values = requirement.op == Operator::kIn || requirement.op == Operator::kNotIn;
    return requirement.key != key || !lists_values || requirement.Matches({{requirement.key, value}});
  };
  const std::vector<kube::NodeSelectorTerm>& terms = pod.affinity.node_affinity.required;
  return terms.empty() || std::ranges::any_of(terms, [&](const kube::NodeSelectorTerm& term) {
           return std::ranges::all_of(term.match_expressions, agrees);
         });
}

// One term cannot pair each OS with its own architectures, so the first OS of the result decides those. It is the pod's
// own, or else one that the nodes which the pod selects have, and Linux if it can be. Empty if the pod allows none.
std::vector<std::string> ChooseOperatingSystems(const kube::PodSpec& pod, const std::vector<oci::NodePlatform>& targets,
                                                const extender::NodeLabels& nodes) {
  if (!pod.os.empty()) return {pod.os};
  std::map<std::string, StringSet> builds;
  for (const oci::NodePlatform& target : targets) {
    if (AllowsLabel(pod, kube::kOsLabel, target.os)) builds[target.os].insert(target.architecture);
  }
  if (builds.empty()) return {};
  const StringSet selected = builds.size() > 1 ? nodes.OperatingSystemsFor(pod) : StringSet();
  const auto rank = [&selected](const auto& build) {
    return std::pair(selected.contains(build.first), build.first == "linux");
  };
  const auto& [first, architectures] = *std::ranges::max_element(builds, {}, rank);
  std::vector<std::string> chosen = {first};
  if (!selected.empty()) return chosen;
  // The pod's nodes are yet to come, and may have any OS. Those stay open whose builds the same architectures cover.
  for (const auto& [os, own] : builds) {
    if (os != first && std::ranges::includes(architectures, own)) chosen.push_back(os);
  }
  return chosen;
}

// The families' variants do not overlap, so one NotIn serves all architectures. It also lets unlabelled nodes pass.
std::vector<std::string> VariantsTooOld(const images::PodPlatforms& platforms, const oci::NodePlatform& target) {
  std::vector<std::string> variants;
  if (target.architecture == "amd64") variants = {"v1", "v2", "v3"};
  if (target.architecture == "arm") variants = {"v5", "v6", "v7"};
  std::erase_if(variants, [&](const std::string& variant) {
    return platforms.Allows({target.os, target.architecture, variant});
  });
  return variants;
}

void PreferArchitecture(const std::string& architecture, int weight, AffinityUpdate& update) {
  AddOnce(update.affinity.preferred, {weight, {{LabelIn(kube::kArchLabel, {architecture})}}});
}

// Beside the nodes that there are, an autoscaler may add one of either usual architecture, or of one that the pod
// names.
std::vector<oci::NodePlatform> WithFutureNodes(std::vector<oci::NodePlatform> nodes, const kube::PodSpec& pod) {
  nodes.push_back({"linux", "amd64", "v1"});
  StringSet architectures = {"arm64"};
  if (pod.node_selector.contains(kube::kArchLabel))
    architectures.insert(kube::ValueOf(pod.node_selector, kube::kArchLabel));
  for (const kube::NodeSelectorTerm& term : pod.affinity.node_affinity.required) {
    for (const Requirement& requirement : term.match_expressions) {
      if (requirement.key != kube::kArchLabel || requirement.op != Operator::kIn) continue;
      architectures.insert(requirement.values.begin(), requirement.values.end());
    }
  }
  for (const std::string& architecture : architectures) nodes.push_back({"linux", architecture});
  return nodes;
}

// Whether the requirements keep the pod off such a node, which could not run it.
bool KeepsOffUnfitNode(const std::vector<Requirement>& requirements, const images::PodPlatforms& platforms,
                       const oci::NodePlatform& node) {
  const StringMap labels = {{std::string(kube::kOsLabel), node.os},
                            {std::string(kube::kArchLabel), node.architecture},
                            {std::string(kCpuVariantLabel), node.variant}};
  return !platforms.Allows(node) && !kube::LabelSelector{requirements}.Matches(labels);
}

std::vector<Requirement> PlatformRequirements(const kube::PodSpec& pod, const images::PodPlatforms& platforms,
                                              const images::GateSettings& settings, const extender::NodeLabels& nodes,
                                              AffinityUpdate& update) {
  const std::vector<oci::NodePlatform> targets = platforms.CommonPlatforms();
  const std::vector<std::string> systems = ChooseOperatingSystems(pod, targets, nodes);
  const std::string os = systems.empty() ? "" : systems.front();
  std::vector<std::string> architectures;
  Requirement variants{std::string(kCpuVariantLabel), Operator::kNotIn};
  std::vector<std::string> target_names;
  for (const oci::NodePlatform& target : targets) {
    target_names.push_back(target.os + "/" + target.architecture);
    if (target.os != os) continue;
    architectures.push_back(target.architecture);
    std::ranges::move(VariantsTooOld(platforms, target), std::back_inserter(variants.values));
  }
  const auto allowed = [&pod](const std::string& name) { return AllowsLabel(pod, kube::kArchLabel, name); };
  if (targets.empty()) {
    update.unschedulable_because = platforms.Conflict();
  } else if (std::ranges::none_of(architectures, allowed)) {
    update.unschedulable_because =
        fmt::format("the images run only on {}, which the pod's own OS, node selector or affinity rules out",
                    Join(target_names, ", "));
  }
  if (architectures.empty()) return {{std::string(kNowhereLabel), Operator::kExists}};

  for (const std::string& name : architectures) {
    if (platforms.WeightOf(name) > 0 && architectures.size() > 1)
      PreferArchitecture(name, platforms.WeightOf(name), update);
  }
  std::vector<Requirement> requirements = {LabelIn(kube::kArchLabel, architectures)};
  if (settings.by_os || os != "linux") requirements.push_back(LabelIn(kube::kOsLabel, systems));
  if (settings.by_variant && !variants.values.empty()) requirements.push_back(variants);
  const auto present = nodes.Platforms();
  if (!present || os != "linux" || update.unschedulable_because) return requirements;
  const auto is_needed_for = [&](const oci::NodePlatform& node) {
    return KeepsOffUnfitNode(requirements, platforms, node);
  };
  if (std::ranges::none_of(WithFutureNodes(*present, pod), is_needed_for)) return {};
  return requirements;
}

}  // namespace

void RequireOfNodes(const std::vector<Requirement>& requirements, kube::NodeAffinity& affinity) {
  if (affinity.required.empty() && !requirements.empty()) affinity.required = {{requirements}};
  for (kube::NodeSelectorTerm& term : affinity.required) {
    // An empty term matches no node, and must stay so.
    if (term.empty()) continue;
    for (const Requirement& requirement : requirements) AddOnce(term.match_expressions, requirement);
  }
}

AffinityUpdate AddNodeAffinity(const kube::PodSpec& pod, const images::PodPlatforms& platforms,
                               const std::string& handler, const images::GateSettings& settings,
                               const extender::NodeLabels& nodes) {
  AffinityUpdate update{pod.affinity.node_affinity};
  std::vector<Requirement> added;
  if (platforms.images.empty()) {
    for (const auto& [name, weight] : platforms.weights) PreferArchitecture(name, weight, update);
  } else {
    added = PlatformRequirements(pod, platforms, settings, nodes, update);
  }
  if (!handler.empty() && platforms.state != images::PodPlatforms::State::kOptedOut) {
    added.push_back(LabelIn(std::string(kHandlerLabelPrefix) + handler, {"true"}));
  }
  RequireOfNodes(added, update.affinity);
  return update;
}

}  // namespace assay::admission
