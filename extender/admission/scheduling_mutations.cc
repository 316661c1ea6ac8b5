#include "extender/admission/mutation.h"
#include "extender/core/managed_resources.h"

namespace assay::admission {

Status MutateSchedulerName(const MutationContext& context, PodReview& review) {
  kube::Pod& pod = review.pod;
  if (context.settings.scheduler_name.empty() || !pod.spec.node_name.empty()) return {};
  // The second scheduler's own pods, and what they need in order to run, cannot wait for it.
  if (pod.in_namespace == context.settings.own_namespace || pod.in_namespace == "kube-system") return {};
  if (pod.spec.scheduler_name == "default-scheduler") pod.spec.scheduler_name = context.settings.scheduler_name;
  return {};
}

Status MutateMarker(const MutationContext& context, PodReview& review) {
  kube::Pod& pod = review.pod;
  if (!context.settings.mark || pod.spec.containers.empty()) return {};
  const std::string marker(kPlacementResource);
  const bool was_marked = extender::NamesResource(pod, marker);
  bool has_quantity = false;
  for (auto* containers : {&pod.spec.init_containers, &pod.spec.containers}) {
    for (kube::Container& container : *containers) {
      for (kube::ResourceList* list : {&container.resources.requests, &container.resources.limits}) {
        if (list->contains(marker) && list->at(marker) != "0") has_quantity = true;
        list->erase(marker);
      }
    }
  }
  if (extender::NeedsPlacementMarker(pod)) {
    kube::ResourceRequirements& resources = pod.spec.containers.front().resources;
    resources.requests[marker] = "0";
    resources.limits[marker] = "0";
    if (has_quantity) review.warnings.push_back(fmt::format("{} is assay's own marker, and is set to 0", marker));
  } else if (was_marked && (has_quantity || pod.spec.node_name.empty())) {
    // A restored pod that names its node has lost only the use for its marker, which is no one's mistake.
    review.warnings.push_back(fmt::format("{} is assay's own marker, and is removed: this pod needs none", marker));
  }
  return {};
}

}  // namespace assay::admission
