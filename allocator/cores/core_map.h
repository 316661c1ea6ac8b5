#pragma once

#include <compare>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "lib/base/cpu_core.h"
#include "lib/base/cpu_set.h"

namespace assay {

// As many as the kernel's largest NR_CPUS.
constexpr int kMaxCores = 8192;
// For cores whose NUMA node is offline.
constexpr int kNoNumaNode = -1;

// Ends the name of a slice's device that stands for isolated cores.
constexpr std::string_view kIsolatedCoresSuffix = "-isolated";

// What makes cores differ. Those of one group are interchangeable, so placement only counts them, and the scheduler
// never needs a CPU number.
struct CoreGroup {
  int numa_node = 0;
  // The machine's last-level caches are numbered from 0. One may span NUMA nodes.
  int cache = 0;
  CoreKind kind = CoreKind::kPerformance;
  int threads = 1;
  // At boot, so that the kernel balances no load among them.
  bool isolated = false;

  bool operator==(const CoreGroup&) const = default;
  // Isolated groups come last.
  std::strong_ordering operator<=>(const CoreGroup& other) const {
    return std::tie(isolated, numa_node, cache, kind, threads) <=>
           std::tie(other.isolated, other.numa_node, other.cache, other.kind, other.threads);
  }
};

// A number of cores for each of CoreMap::groups.
using CoreCounts = std::vector<int>;

int Total(const CoreCounts& counts);
void AddCounts(CoreCounts& counts, const CoreCounts& more);
void SubtractCounts(CoreCounts& counts, const CoreCounts& less);
bool FitsIn(const CoreCounts& counts, const CoreCounts& room);

// The cores that a machine can reserve. Like machines with like settings have equal maps.
struct CoreMap {
  // Ascending, and all different.
  std::vector<CoreGroup> groups;
  CoreCounts reservable;
  // Ascending ids, and the square matrix of their distances, row by row. Both are empty when all remote nodes are
  // equally far.
  std::vector<int> numa_nodes;
  std::vector<int> distances;
  // The NUMA nodes of the groups that have no memory for pods.
  CpuSet memoryless_nodes;
  // As in CoreSettings, and false without isolated groups.
  bool prefer_isolated = false;

  bool HasIsolated() const { return !groups.empty() && groups.back().isolated; }
  CoreCounts None() const { return CoreCounts(groups.size()); }
  // On the firmware's scale, where 10 is local.
  int Distance(int from_node, int to_node) const;
  int Threads(const CoreCounts& counts) const;
  // Without kNoNumaNode.
  CpuSet NumaNodes(const CoreCounts& counts) const;
  CpuSet Caches(const CoreCounts& counts) const;

  bool operator==(const CoreMap&) const = default;
};

// "performance" or "efficiency".
std::string_view NameOf(CoreKind kind);
std::optional<CoreKind> ParseCoreKind(std::string_view name);

}  // namespace assay
