#pragma once

#include <vector>

#include "lib/base/cpu_core.h"
#include "lib/base/cpu_set.h"

namespace assay {

// What the allocator needs to know of a machine, as CPUTopology is for the kubelet's CPU manager.
struct CpuTopology {
  struct NumaNode {
    int id = 0;
    CpuSet cpus;
    // To each of `numa_nodes`, in their order; empty when unknown.
    std::vector<int> distances;
    bool has_usable_memory = true;
    // Whether the memory is a GPU's.
    bool is_device = false;

    bool operator==(const NumaNode&) const = default;
  };

  // Ordered by lowest CPU.
  std::vector<Core> cores;
  // Ordered by id.
  std::vector<NumaNode> numa_nodes;
  // CPUs that were booted without load balancing, and CPUs without the timer tick.
  CpuSet isolated;
  CpuSet nohz_full;
  // CPUs outside the cpuset that limits the node or its pods.
  CpuSet disallowed;
  CpuSet kubelet_reserved;
};

}  // namespace assay
