#pragma once

#include "allocator/cores/cpu_topology.h"
#include "probes/topology/topology.h"

namespace assay {

// The allocator's view of what the topology probe has found.
inline CpuTopology ToCpuTopology(const Topology& probed) {
  CpuTopology topology{.cores = probed.cores,
                       .isolated = probed.isolated,
                       .nohz_full = probed.nohz_full,
                       .disallowed = probed.disallowed,
                       .kubelet_reserved = probed.kubelet.reserved_cpus};
  for (const NumaNode& node : probed.numa_nodes) {
    topology.numa_nodes.push_back({node.id, node.cpus, node.distances, node.has_usable_memory(), !node.device.empty()});
  }
  return topology;
}

}  // namespace assay
