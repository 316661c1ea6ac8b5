#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "lib/kube/api/pod.h"

namespace assay::extender {

// Amounts in thousandths, by resource name. One beyond the range of the type counts as its largest value.
using MilliResources = std::map<std::string, int64_t, std::less<>>;

MilliResources ToMilliResources(const kube::ResourceList& quantities);
void AddResources(MilliResources& sum, const MilliResources& more);
int64_t AmountIn(const MilliResources& resources, std::string_view name);

// What kube-scheduler counts for the pod, with its one of the node's `pods`.
MilliResources PodRequests(const kube::Pod& pod);

}  // namespace assay::extender
