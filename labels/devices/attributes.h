#pragma once

#include "lib/kube/api/resource_slice.h"
#include "probes/devices/attached.h"

// The names and attributes under which devices are published, within the API's limits for one device.
namespace assay {

// Under assay's own name, and under those that other drivers have, so that a claim can match their devices.
void SetNumaNode(int node, kube::Device& device);

// "gpu-0000-3b-00-0"
std::string NameOfWhole(const Accelerator& source);
kube::Device DescribeWhole(const Accelerator& source);
kube::Device DescribePart(const Accelerator& source, const Partition& partition);
// Without the number that each repetition of a declared device gets.
kube::Device DescribeAttached(const AttachedDevice& source);

}  // namespace assay
