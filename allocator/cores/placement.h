#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "allocator/cores/core_map.h"

namespace assay {

enum class Alignment : uint8_t { kNone, kNuma, kCache };

// "numa" or "cache".
std::optional<Alignment> ParseAlignment(std::string_view name);

// What one container needs.
struct CoreRequest {
  int cores = 0;
  // All in one NUMA node or one last-level cache, or not at all.
  Alignment alignment = Alignment::kNone;
  // Only cores of this kind.
  std::optional<CoreKind> kind;
  // The NUMA nodes of its devices.
  CpuSet near;
  // The NUMA nodes that have the huge pages which it needs. Empty if that is no concern.
  CpuSet huge_page_nodes;
  // At the level `isolated`, which takes cores that were isolated at boot first.
  bool isolated = false;

  bool is_drawn_to_nodes() const { return !near.empty() || !huge_page_nodes.empty(); }
  bool operator==(const CoreRequest&) const = default;
};

// How far some NUMA nodes are from those that a request is drawn to. Lower is better, field by field.
struct Remoteness {
  int lacks_huge_pages = 0;
  int nodes_without_memory = 0;
  int device_distance = 0;

  Remoteness& operator+=(const Remoteness& other);
  std::strong_ordering operator<=>(const Remoteness&) const = default;
};
// All zero for a request that is drawn to none.
Remoteness RemotenessOf(const CoreMap& map, const CpuSet& numa_nodes, const CoreRequest& request);

// Chooses among the `free` cores. In order of weight: fewest NUMA nodes, least Remoteness, fewest last-level caches,
// nodes with memory, performance cores, NUMA nodes close to each other, and the tightest fit, which leaves the largest
// blocks whole.
//
// Cores that were isolated at boot are never mixed with others. They are taken only if the others cannot hold the
// request, or the other way round if the map or the request prefers them.
//
// Nothing means that no placement exists. The number of NUMA nodes is always the least possible. So is the number of
// caches, unless the request is drawn to some nodes, or spans them on a machine where more than eight have free cores.
std::optional<CoreCounts> PlaceCores(const CoreMap& map, const CoreCounts& free, const CoreRequest& request);

// The most cores that PlaceCores would give for this alignment and kind.
int LargestPlacement(const CoreMap& map, const CoreCounts& free, const CoreRequest& request);

// The most cores that PlaceCores would give in the best domain, and in the second best; see DomainOf.
struct LargestDomains {
  int first = 0;
  int second = 0;
};
LargestDomains FindLargestDomains(const CoreMap& map, const CoreCounts& free, const CoreRequest& request);

bool Satisfies(const CoreMap& map, const CoreCounts& counts, const CoreRequest& request);

// Names what a request must stay within: the NUMA node or cache of its alignment, and isolated cores or the others.
int DomainOf(const CoreGroup& group, Alignment alignment);

// "2 performance cores on one NUMA node"
std::string Describe(const CoreRequest& request);

}  // namespace assay
