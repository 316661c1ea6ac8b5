#pragma once

#include <vector>

#include "allocator/cores/core_map.h"
#include "allocator/cores/core_settings.h"
#include "allocator/cores/cpu_topology.h"

namespace assay {

// A machine's CoreMap with the CPU numbers behind it: turns CPUs into counts and counts into CPUs.
class CoreLayout {
 public:
  CoreLayout() = default;
  CoreLayout(const CpuTopology& topology, const CoreSettings& settings);

  const CoreMap& map() const { return map_; }
  const CpuSet& online() const { return online_; }
  const CpuSet& reservable() const { return reservable_; }
  // Where containers without a reservation may run while nothing is reserved. Some of it can never be reserved.
  const CpuSet& shared() const { return shared_; }
  // The reservable CPUs that were isolated at boot.
  const CpuSet& isolated() const { return isolated_; }
  // The NUMA nodes that a cpuset may name.
  const CpuSet& memory_nodes() const { return memory_nodes_; }

  // The reservable cores with no thread in `taken`.
  CoreCounts Free(const CpuSet& taken) const;
  // The reservable cores with a thread in `cpus`.
  CoreCounts Count(const CpuSet& cpus) const;
  // The first cores outside `taken`: tickless ones, then the lowest-numbered. The counts must fit in Free(taken).
  CpuSet Pick(const CoreCounts& counts, const CpuSet& taken) const;

  // The next three count all online cores, reservable or not, that have a thread in `cpus`.
  CpuSet WholeCores(const CpuSet& cpus) const;
  int CoresIn(const CpuSet& cpus) const;
  CpuSet NumaNodes(const CpuSet& cpus) const;
  // Where to bind the memory of a container on `cpus`: their own NUMA nodes, and for a core whose nodes have no memory
  // that pods may use, the nearest that do.
  CpuSet MemoryNodesFor(const CpuSet& cpus) const;

  bool operator==(const CoreLayout&) const = default;

 private:
  CoreMap map_;
  // For each group, its reservable cores in the order of Pick.
  std::vector<std::vector<CpuSet>> members_;
  std::vector<Core> cores_;
  std::vector<CpuTopology::NumaNode> numa_nodes_;
  CpuSet online_;
  CpuSet shared_;
  CpuSet isolated_;
  CpuSet reservable_;
  CpuSet memory_nodes_;
};

}  // namespace assay
