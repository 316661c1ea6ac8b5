#include "extender/core/in_tree/scheduler_filters.h"

#include <fmt/core.h>

#include <algorithm>

namespace assay::extender {
namespace {

bool PodTolerates(const kube::PodSpec& pod, const kube::Taint& taint) {
  return std::ranges::any_of(pod.tolerations, [&](const kube::Toleration& each) { return each.Tolerates(taint); });
}

std::string DescribeRequirement(const kube::Requirement& requirement) {
  const std::string values = requirement.values.empty() ? "" : " [" + Join(requirement.values, ", ") + "]";
  return fmt::format("{} {}{}", requirement.key, NameOf(requirement.op), values);
}

std::optional<FitReason> FilterNodeAffinity(const kube::NodeAffinity& affinity, const kube::Node& node) {
  if (affinity.required.empty()) return std::nullopt;
  std::vector<std::string> unmet;
  for (const kube::NodeSelectorTerm& term : affinity.required) {
    if (term.Matches(node)) return std::nullopt;
    unmet.push_back(term.empty() ? "an empty term" : DescribeRequirement(*term.FindUnmet(node)));
  }
  return FitReason{"node_affinity", "node(s) did not meet the node affinity " + Join(unmet, " or "),
                   "change the pod's required node affinity, or add nodes that meet it"};
}

}  // namespace

std::optional<FitReason> RunSchedulerFilters(const kube::PodSpec& pod, const kube::Node& node) {
  if (node.spec.unschedulable && !PodTolerates(pod, {"node.kubernetes.io/unschedulable", "", kube::kNoSchedule})) {
    return FitReason{"cordoned", "node(s) were cordoned", "kubectl uncordon"};
  }
  for (const kube::Taint& taint : node.spec.taints) {
    if (taint.effect == kube::kPreferNoSchedule || PodTolerates(pod, taint)) continue;
    return FitReason{"taint", "node(s) had the taint " + taint.identity(), "tolerate it"};
  }
  for (const auto& [key, value] : pod.node_selector) {
    if (node.labels.contains(key) && node.labels.at(key) == value) continue;
    return FitReason{"node_selector", fmt::format("node(s) lacked the label {}={}", key, value),
                     "change the nodeSelector of the pod or of its RuntimeClass"};
  }
  return FilterNodeAffinity(pod.affinity.node_affinity, node);
}

}  // namespace assay::extender
