#pragma once

#include <vector>

#include "allocator/core_map.h"
#include "allocator/core_settings.h"

namespace assay {

// A machine's CoreMap with the CPU numbers behind it: turns CPUs into counts and counts into CPUs.
class CoreLayout {
 public:
  CoreLayout() = default;
  CoreLayout(const Topology& topology, const CoreSettings& settings);

  const CoreMap& map() const { return map_; }
  const CpuSet& online() const { return online_; }
  const CpuSet& reservable() const { return reservable_; }
  // The NUMA nodes that a cpuset may name.
  const CpuSet& memory_nodes() const { return memory_nodes_; }

  // The reservable cores with no thread in `taken`.
  CoreCounts Free(const CpuSet& taken) const;
  // The reservable cores with a thread in `cpus`.
  CoreCounts Count(const CpuSet& cpus) const;
  // The lowest-numbered cores outside `taken`. The counts must fit in Free(taken).
  CpuSet Pick(const CoreCounts& counts, const CpuSet& taken) const;

  // These see all online cores, reservable or not, that have a thread in `cpus`.
  CpuSet WholeCores(const CpuSet& cpus) const;
  int CoresIn(const CpuSet& cpus) const;
  CpuSet NumaNodes(const CpuSet& cpus) const;

  bool operator==(const CoreLayout&) const = default;

 private:
  CoreMap map_;
  // For each group, its reservable cores by lowest CPU.
  std::vector<std::vector<CpuSet>> members_;
  std::vector<Core> cores_;
  CpuSet online_;
  CpuSet reservable_;
  CpuSet memory_nodes_;
};

}  // namespace assay
