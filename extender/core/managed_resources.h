#pragma once

#include <algorithm>

#include "allocator/cores/pod_request.h"
#include "names/keys.h"

// kube-scheduler calls an entry of its `extenders` for the pods that name one of the entry's managedResources. The
// extender has one entry for kReservedCoresResource, and one that may fail for the marker, kPlacementResource.
namespace assay::extender {

// As the scheduler decides it: in any container's requests or limits, even with a quantity of 0.
inline bool NamesResource(const kube::Pod& pod, std::string_view resource) {
  const auto names = [resource](const kube::Container& container) {
    return container.resources.requests.contains(resource) || container.resources.limits.contains(resource);
  };
  return std::ranges::any_of(pod.spec.containers, names) || std::ranges::any_of(pod.spec.init_containers, names);
}

// A pod that names kReservedCoresResource gets its whole verdict from that entry. With the marker too, it would cost
// the scheduler every call twice.
inline bool NeedsPlacementMarker(const kube::Pod& pod) {
  if (!pod.spec.node_name.empty() || NamesResource(pod, kReservedCoresResource)) return false;
  return !pod.spec.runtime_class_name.empty() || !ReadPodRequest(pod).containers.empty();
}

}  // namespace assay::extender
