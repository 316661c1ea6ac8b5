#include "allocator/cores/huge_pages.h"

#include <algorithm>

namespace assay {

HugePageRoom::HugePageRoom(const std::vector<HugePagePool>& pools, const std::vector<Promise>& promises) {
  for (const HugePagePool& pool : pools) left_[pool.numa_node][pool.page_bytes] = pool.total_bytes;
  for (const auto& [pages, numa_nodes] : promises) Take(numa_nodes, pages);
  for (const HugePagePool& pool : pools) {
    int64_t& left = left_[pool.numa_node][pool.page_bytes];
    left = std::min(left, pool.free_bytes);
  }
}

bool HugePageRoom::Holds(const CpuSet& numa_nodes, const HugePages& pages) const {
  for (const auto& [page_bytes, wanted] : pages) {
    int64_t found = 0;
    for (const auto& [node, left] : left_) {
      if (numa_nodes.Contains(node) && left.contains(page_bytes)) found += left.at(page_bytes);
    }
    if (found < wanted) return false;
  }
  return true;
}

CpuSet HugePageRoom::NodesWith(const HugePages& pages) const {
  CpuSet nodes;
  for (const auto& [node, left] : left_) {
    if (Holds({node}, pages)) nodes.Add(node);
  }
  return nodes;
}

void HugePageRoom::Take(const CpuSet& numa_nodes, const HugePages& pages) {
  for (auto [page_bytes, wanted] : pages) {
    for (auto& [node, left] : left_) {
      if (!numa_nodes.Contains(node)) continue;
      const int64_t taken = std::min(wanted, left[page_bytes]);
      left[page_bytes] -= taken;
      wanted -= taken;
    }
  }
}

}  // namespace assay
