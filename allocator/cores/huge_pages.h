#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "lib/base/cpu_set.h"

namespace assay {

// Bytes, by the size of a page.
using HugePages = std::map<int64_t, int64_t>;

// The huge pages of one size on one NUMA node.
struct HugePagePool {
  int numa_node = 0;
  int64_t page_bytes = 0;
  int64_t total_bytes = 0;
  int64_t free_bytes = 0;
};

// The huge pages that each NUMA node has left for one more container.
class HugePageRoom {
 public:
  // The pages that a container may yet take, and the NUMA nodes that it is bound to.
  using Promise = std::pair<HugePages, CpuSet>;

  // The kernel counts a page as free until it is touched, so neither its count nor the promises are enough alone.
  HugePageRoom(const std::vector<HugePagePool>& pools, const std::vector<Promise>& promises);

  // Whether these nodes together have the pages.
  bool Holds(const CpuSet& numa_nodes, const HugePages& pages) const;
  // The nodes that each have all of them.
  CpuSet NodesWith(const HugePages& pages) const;
  void Take(const CpuSet& numa_nodes, const HugePages& pages);

 private:
  // By NUMA node.
  std::map<int, HugePages> left_;
};

}  // namespace assay
