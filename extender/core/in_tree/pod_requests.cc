#include "extender/core/in_tree/pod_requests.h"

#include <algorithm>
#include <limits>

#include "lib/base/quantity.h"

namespace assay::extender {
namespace {

constexpr int64_t kLargestAmount = std::numeric_limits<int64_t>::max();

void RaiseTo(MilliResources& peak, const MilliResources& other) {
  for (const auto& [name, amount] : other) peak[name] = std::max(peak[name], amount);
}

// During a resize, the larger of what is requested and what is in use. `actual` and `allocated` are from the status of
// the container, or of the pod.
MilliResources EffectiveRequests(const kube::Pod& pod, const kube::ResourceRequirements& spec,
                                 const std::optional<kube::ResourceRequirements>& actual,
                                 const kube::ResourceList& allocated) {
  MilliResources requests = ToMilliResources(spec.requests);
  if (!actual) return requests;
  const kube::Condition* resize = kube::FindCondition(pod.status.conditions, "PodResizePending");
  if (resize != nullptr && resize->reason == "Infeasible") requests.clear();
  RaiseTo(requests, ToMilliResources(actual->requests));
  RaiseTo(requests, ToMilliResources(allocated));
  return requests;
}

MilliResources ContainerRequests(const kube::Pod& pod, const kube::Container& container,
                                 const std::vector<kube::ContainerStatus>& statuses) {
  const auto status = std::ranges::find(statuses, container.name, &kube::ContainerStatus::name);
  if (status == statuses.end()) return ToMilliResources(container.resources.requests);
  return EffectiveRequests(pod, container.resources, status->resources, status->allocated_resources);
}

}  // namespace

MilliResources ToMilliResources(const kube::ResourceList& quantities) {
  MilliResources resources;
  for (const auto& [name, quantity] : quantities) {
    resources[name] = std::max<int64_t>(ParseMilliQuantity(quantity).value_or(kLargestAmount), 0);
  }
  return resources;
}

void AddResources(MilliResources& sum, const MilliResources& more) {
  for (const auto& [name, amount] : more) sum[name] += std::min(amount, kLargestAmount - sum[name]);
}

int64_t AmountIn(const MilliResources& resources, std::string_view name) {
  const auto found = resources.find(name);
  return found == resources.end() ? 0 : found->second;
}

MilliResources PodRequests(const kube::Pod& pod) {
  MilliResources total;
  MilliResources while_starting;
  for (const kube::Container& container : pod.spec.init_containers) {
    if (container.restart_always) {
      AddResources(total, ContainerRequests(pod, container, pod.status.init_container_statuses));
      continue;
    }
    // An init container runs beside the sidecars that have started before it.
    MilliResources together = total;
    AddResources(together, ToMilliResources(container.resources.requests));
    RaiseTo(while_starting, together);
  }
  for (const kube::Container& container : pod.spec.containers) {
    AddResources(total, ContainerRequests(pod, container, pod.status.container_statuses));
  }
  RaiseTo(total, while_starting);
  if (pod.spec.resources && !pod.spec.resources->requests.empty()) {
    const MilliResources pod_level =
        EffectiveRequests(pod, *pod.spec.resources, pod.status.resources, pod.status.allocated_resources);
    for (const auto& [name, amount] : pod_level) {
      if (name == "cpu" || name == "memory" || name.starts_with("hugepages-")) total[name] = amount;
    }
  }
  AddResources(total, ToMilliResources(pod.spec.overhead));
  total["pods"] = 1000;
  return total;
}

}  // namespace assay::extender
