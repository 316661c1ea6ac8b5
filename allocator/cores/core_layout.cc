#include "allocator/cores/core_layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "allocator/cores/cache_numbering.h"

namespace assay {
namespace {

// Beyond this the matrix would crowd the Node's annotations.
constexpr size_t kMaxNodesWithDistances = 64;

void CopyDistances(const std::vector<CpuTopology::NumaNode>& nodes, CoreMap& map) {
  if (nodes.size() > kMaxNodesWithDistances) return;
  std::set<int> remote;
  for (size_t row = 0; row < nodes.size(); ++row) {
    if (nodes[row].distances.size() != nodes.size()) return;
    for (size_t column = 0; column < nodes.size(); ++column) {
      if (column != row) remote.insert(nodes[row].distances[column]);
    }
  }
  if (remote.size() < 2) return;
  for (const CpuTopology::NumaNode& node : nodes) {
    map.numa_nodes.push_back(node.id);
    for (const int distance : node.distances) map.distances.push_back(std::clamp(distance, 0, 255));
  }
}

// An owner who confines all pods to isolated CPUs has put them there.
CpuSet WithoutIsolated(const CpuSet& allowed, const CpuTopology& topology) {
  return topology.isolated.Contains(allowed) ? allowed : allowed - topology.isolated;
}

// The lowest-numbered cores that ordinary containers can use, those with a timer tick first.
CpuSet KeptShared(const CpuTopology& topology, const CpuSet& usable, int count) {
  CpuSet kept;
  for (const bool tickless : {false, true}) {
    for (const Core& core : topology.cores) {
      if (count == 0 || !core.cpus.Intersects(usable) || topology.nohz_full.Contains(core.cpus) != tickless) continue;
      kept |= core.cpus;
      --count;
    }
  }
  return kept;
}

// The nodes with usable RAM at the least distance, and those with CPUs before expanders. All of them if `from` is
// unknown.
CpuSet NearestMemory(const std::vector<CpuTopology::NumaNode>& nodes, std::optional<int> from) {
  const auto origin = std::ranges::find(nodes, from.value_or(kNoNumaNode), &CpuTopology::NumaNode::id);
  const bool has_distances = origin != nodes.end() && origin->distances.size() == nodes.size();
  std::map<std::tuple<bool, bool, int>, CpuSet> ranked;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].has_usable_memory) continue;
    ranked[{nodes[i].is_device, nodes[i].cpus.empty(), has_distances ? origin->distances[i] : 0}].Add(nodes[i].id);
  }
  return ranked.empty() ? CpuSet() : ranked.begin()->second;
}

}  // namespace

CoreLayout::CoreLayout(const CpuTopology& topology, const CoreSettings& settings)
    : cores_(topology.cores), numa_nodes_(topology.numa_nodes) {
  for (const Core& core : cores_) online_ |= core.cpus;
  const CpuSet allowed = online_ - topology.disallowed;
  const CpuSet balanced = WithoutIsolated(allowed, topology);
  shared_ = settings.share_isolated ? allowed : balanced;
  const CpuSet kept = KeptShared(topology, balanced, std::max(settings.keep_shared, 1)) | settings.system_cpus |
                      topology.kubelet_reserved | topology.disallowed;
  CpuSet near_memory;
  for (const CpuTopology::NumaNode& node : numa_nodes_) {
    if (!node.has_usable_memory) continue;
    memory_nodes_.Add(node.id);
    near_memory |= node.cpus;
  }

  CacheNumbering caches;
  std::map<CoreGroup, std::vector<CpuSet>> groups;
  for (const Core& core : cores_) {
    const int cache = caches.NumberOf(core);
    const bool isolated = core.cpus.Intersects(topology.isolated);
    // A core with only some threads isolated is of neither sort.
    if (core.cpus.Intersects(kept) || (isolated && !topology.isolated.Contains(core.cpus))) continue;
    groups[{core.numa_node.value_or(kNoNumaNode), cache, core.kind, core.cpus.size(), isolated}].push_back(core.cpus);
    reservable_ |= core.cpus;
    if (core.numa_node && !memory_nodes_.empty() && !core.cpus.Intersects(near_memory) &&
        !memory_nodes_.Contains(*core.numa_node)) {
      map_.memoryless_nodes.Add(*core.numa_node);
    }
  }
  for (auto& [group, members] : groups) {
    std::ranges::stable_partition(members,
                                  [&topology](const CpuSet& cpus) { return topology.nohz_full.Contains(cpus); });
    map_.groups.push_back(group);
    map_.reservable.push_back(static_cast<int>(members.size()));
    members_.push_back(std::move(members));
  }
  isolated_ = reservable_ & topology.isolated;
  const bool all_isolated = settings.isolation == IsolationLevel::kIsolated;
  map_.prefer_isolated = (settings.prefer_isolated || all_isolated) && map_.HasIsolated();
  CopyDistances(topology.numa_nodes, map_);
}

CoreCounts CoreLayout::Free(const CpuSet& taken) const {
  CoreCounts free = map_.reservable;
  SubtractCounts(free, Count(taken));
  return free;
}

CoreCounts CoreLayout::Count(const CpuSet& cpus) const {
  CoreCounts counts = map_.None();
  for (size_t group = 0; group < members_.size(); ++group) {
    for (const CpuSet& core : members_[group]) {
      if (core.Intersects(cpus)) ++counts[group];
    }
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
  for (const CpuTopology::NumaNode& node : numa_nodes_) {
    if (node.cpus.Intersects(cpus)) nodes.Add(node.id);
  }
  return nodes;
}

CpuSet CoreLayout::MemoryNodesFor(const CpuSet& cpus) const {
  CpuSet nodes = NumaNodes(cpus) & memory_nodes_;
  for (const Core& core : cores_) {
    const bool lacks_memory = !core.numa_node || map_.memoryless_nodes.Contains(*core.numa_node);
    if (lacks_memory && core.cpus.Intersects(cpus)) nodes |= NearestMemory(numa_nodes_, core.numa_node);
  }
  return nodes;
}

}  // namespace assay
