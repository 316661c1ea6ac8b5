#include "allocator/core_layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace assay {
namespace {

// Beyond this the matrix would crowd the Node's annotations.
constexpr size_t kMaxNodesWithDistances = 64;

void CopyDistances(const std::vector<NumaNode>& nodes, CoreMap& map) {
  if (nodes.size() > kMaxNodesWithDistances) return;
  std::set<int> remote;
  for (size_t row = 0; row < nodes.size(); ++row) {
    if (nodes[row].distances.size() != nodes.size()) return;
    for (size_t column = 0; column < nodes.size(); ++column) {
      if (column != row) remote.insert(nodes[row].distances[column]);
    }
  }
  if (remote.size() < 2) return;
  for (const NumaNode& node : nodes) {
    map.numa_nodes.push_back(node.id);
    for (const int distance : node.distances) map.distances.push_back(std::clamp(distance, 0, 255));
  }
}

// Where the kernel names no caches, the cores of one package and NUMA node count as sharing one.
std::tuple<int, int, int> CacheIdentity(const Core& core) {
  if (core.last_cache) return {*core.last_cache, 0, 0};
  return {-1, core.package.value_or(-1), core.numa_node.value_or(kNoNumaNode)};
}

}  // namespace

CoreLayout::CoreLayout(const Topology& topology, const CoreSettings& settings) : cores_(topology.cores) {
  std::map<std::tuple<int, int, int>, int> caches;
  std::map<CoreGroup, std::vector<CpuSet>> groups;
  int seen = 0;
  for (const Core& core : cores_) {
    online_ |= core.cpus;
    const int cache = caches.try_emplace(CacheIdentity(core), static_cast<int>(caches.size())).first->second;
    if (++seen <= std::max(settings.keep_shared, 1) || core.cpus.Intersects(settings.system_cpus)) continue;
    groups[{core.numa_node.value_or(kNoNumaNode), cache, core.kind, core.cpus.size()}].push_back(core.cpus);
    reservable_ |= core.cpus;
  }
  for (auto& [group, members] : groups) {
    map_.groups.push_back(group);
    map_.reservable.push_back(static_cast<int>(members.size()));
    members_.push_back(std::move(members));
  }
  CopyDistances(topology.numa_nodes, map_);
  for (const NumaNode& node : topology.numa_nodes) {
    if (node.memory_bytes != 0) memory_nodes_.Add(node.id);
  }
}

CoreCounts CoreLayout::Free(const CpuSet& taken) const {
  CoreCounts free = map_.reservable;
  SubtractCounts(free, Count(taken));
  return free;
}

CoreCounts CoreLayout::Count(const CpuSet& cpus) const {
  CoreCounts counts = map_.None();
  for (size_t group = 0; group < members_.size(); ++group) {
    for (const CpuSet& core : members_[group]) counts[group] += core.Intersects(cpus) ? 1 : 0;
  }
  return counts;
}

CpuSet CoreLayout::Pick(const CoreCounts& counts, const CpuSet& taken) const {
  CpuSet picked;
  for (size_t group = 0; group < members_.size(); ++group) {
    int left = counts[group];
    for (const CpuSet& core : members_[group]) {
      if (left == 0) break;
      if (core.Intersects(taken)) continue;
      picked |= core;
      --left;
    }
  }
  return picked;
}

CpuSet CoreLayout::WholeCores(const CpuSet& cpus) const {
  CpuSet whole;
  for (const Core& core : cores_) {
    if (core.cpus.Intersects(cpus)) whole |= core.cpus;
  }
  return whole;
}

int CoreLayout::CoresIn(const CpuSet& cpus) const {
  return static_cast<int>(std::ranges::count_if(cores_, [&](const Core& core) { return core.cpus.Intersects(cpus); }));
}

CpuSet CoreLayout::NumaNodes(const CpuSet& cpus) const {
  CpuSet nodes;
  for (const Core& core : cores_) {
    if (core.numa_node && core.cpus.Intersects(cpus)) nodes.Add(*core.numa_node);
  }
  return nodes;
}

}  // namespace assay
