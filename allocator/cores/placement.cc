#include "allocator/cores/placement.h"

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <tuple>

namespace assay {
namespace {

// Every set of NUMA nodes is tried up to here: at most 70 sets of one size.
constexpr size_t kMaxNodesToEnumerate = 8;

bool Eligible(const CoreGroup& group, const CoreRequest& request) {
  return (!request.kind || group.kind == *request.kind) &&
         (request.alignment != Alignment::kNuma || group.numa_node != kNoNumaNode);
}

// Lower is better, field by field.
struct Score {
  int nodes = 0;
  Remoteness remoteness;
  int caches = 0;
  int nodes_without_memory = 0;
  int efficiency_cores = 0;
  int spread = 0;
  int left_in_nodes = 0;
  int left_in_cache = 0;

  std::strong_ordering operator<=>(const Score&) const = default;
};

// The free cores of one group.
struct Part {
  int group = 0;
  int cache = 0;
  int free = 0;
  bool efficiency = false;
  int threads = 0;
};

// A run of parts: one NUMA node's, or one cache's.
struct Block {
  int id = 0;
  int free = 0;
  int performance = 0;
  int begin = 0;
  int end = 0;
};

// One cache's free cores, and the BitOf each NUMA node that has some of them.
struct CacheSpan {
  int free = 0;
  uint64_t nodes = 0;
};

// Nodes may share a bit.
uint64_t BitOf(int numa_node) { return uint64_t{1} << (static_cast<unsigned>(numa_node) % 64); }

void Extend(std::vector<Block>& blocks, int id, const Part& part, int index) {
  if (blocks.empty() || blocks.back().id != id) blocks.push_back({.id = id, .begin = index});
  blocks.back().free += part.free;
  blocks.back().performance += part.efficiency ? 0 : part.free;
  blocks.back().end = index + 1;
}

bool HasMoreFree(const Block& a, const Block& b) { return std::tie(b.free, a.id) < std::tie(a.free, b.id); }

int FreeIn(std::span<const Block> blocks) {
  int free = 0;
  for (const Block& block : blocks) free += block.free;
  return free;
}

// Keeps the best placement over any number of runs.
class Search {
 public:
  Search(const CoreMap& map, const CoreRequest& request, bool isolated)
      : map_(map), request_(request), isolated_(isolated) {}

  void Run(const CoreCounts& free, std::optional<int> only_cache) {
    Collect(free, only_cache);
    size_t needed = 0;
    for (int left = request_.cores; left > 0; ++needed) {
      if (needed == nodes_.size()) return;
      left -= nodes_[needed].free;
    }
    if (needed == 1) {
      for (const Block& node : nodes_) Consider({&node, 1});
    } else if (request_.alignment == Alignment::kNuma) {
      return;
    } else {
      RankCaches();
      if (nodes_.size() <= kMaxNodesToEnumerate) {
        TryEverySet(needed);
      } else {
        TryNeighbourhoods(needed);
      }
    }
  }

  bool found() const { return best_.has_value(); }
  int caches() const { return best_->caches; }
  CoreCounts Take() { return std::move(counts_); }

 private:
  void Collect(const CoreCounts& free, std::optional<int> only_cache) {
    parts_.clear();
    nodes_.clear();
    parts_.reserve(free.size());
    nodes_.reserve(free.size());
    for (size_t i = 0; i < free.size(); ++i) {
      const CoreGroup& group = map_.groups[i];
      if (free[i] <= 0 || !Eligible(group, request_) || group.isolated != isolated_) continue;
      if (only_cache && *only_cache != DomainOf(group, Alignment::kCache)) continue;
      parts_.push_back({static_cast<int>(i), group.cache, free[i], group.kind == CoreKind::kEfficiency, group.threads});
      Extend(nodes_, group.numa_node, parts_.back(), static_cast<int>(parts_.size()) - 1);
    }
    std::ranges::sort(nodes_, HasMoreFree);
  }

  void RankCaches() {
    candidates_ = parts_;
    std::ranges::sort(candidates_, {}, &Part::cache);
    cache_spans_.clear();
    for (size_t i = 0; i < candidates_.size(); ++i) {
      const Part& part = candidates_[i];
      if (i == 0 || candidates_[i - 1].cache != part.cache) cache_spans_.emplace_back();
      cache_spans_.back().free += part.free;
      cache_spans_.back().nodes |= BitOf(map_.groups[part.group].numa_node);
    }
    std::ranges::sort(cache_spans_, std::greater(), &CacheSpan::free);
  }

  // No placement on these nodes takes fewer caches. Unless caches span nodes, the best takes just so many.
  int FewestCaches(std::span<const Block> nodes) const {
    if (nodes.size() == 1) return 1;
    uint64_t chosen = 0;
    for (const Block& node : nodes) chosen |= BitOf(node.id);
    int caches = 0;
    int left = request_.cores;
    for (const CacheSpan& cache : cache_spans_) {
      if (left <= 0 || (cache.nodes & chosen) == 0) continue;
      ++caches;
      left -= cache.free;
    }
    return caches;
  }

  void TryEverySet(size_t size) {
    // Then each set's caches come nearly in order, which makes sorting them cheap.
    std::ranges::sort(nodes_, {}, &Block::id);
    std::vector<Block> chosen;
    for (unsigned set = 1; set < 1U << nodes_.size(); ++set) {
      if (std::cmp_not_equal(std::popcount(set), size)) continue;
      chosen.clear();
      for (unsigned rest = set; rest != 0; rest &= rest - 1) chosen.push_back(nodes_[std::countr_zero(rest)]);
      Consider(chosen);
    }
  }

  // Each node with its nearest others, the emptiest of which give way to roomier ones until the request fits. That
  // always ends well for the roomiest node.
  void TryNeighbourhoods(size_t size) {
    std::vector<std::pair<int, size_t>> by_distance(nodes_.size());
    std::vector<Block> order(nodes_.size());
    const std::span<Block> chosen = std::span(order).first(size);
    const std::span<Block> others = std::span(order).subspan(size);
    for (const Block& seed : nodes_) {
      for (size_t i = 0; i < nodes_.size(); ++i) {
        by_distance[i] = {nodes_[i].id == seed.id ? -1 : map_.Distance(seed.id, nodes_[i].id), i};
      }
      std::ranges::nth_element(by_distance, by_distance.begin() + std::ssize(chosen) - 1);
      std::ranges::swap(by_distance.front(), *std::ranges::min_element(by_distance));
      for (size_t i = 0; i < nodes_.size(); ++i) order[i] = nodes_[by_distance[i].second];
      while (!others.empty() && FreeIn(chosen) < request_.cores) {
        Block& smallest = *std::ranges::max_element(chosen.subspan(1), HasMoreFree);
        Block& largest = *std::ranges::min_element(others, HasMoreFree);
        if (largest.free <= smallest.free) break;
        std::swap(smallest, largest);
      }
      Consider(chosen);
      if (others.empty()) return;
    }
  }

  // Leaves in `caches_` the fewest that hold the request: the roomiest, used up, and last the tightest for the rest.
  void ChooseCaches(std::span<const Block> nodes) {
    candidates_.clear();
    for (const Block& node : nodes) {
      candidates_.insert(candidates_.end(), parts_.begin() + node.begin, parts_.begin() + node.end);
    }
    std::ranges::sort(candidates_, [](const Part& a, const Part& b) {
      if (a.cache != b.cache) return a.cache < b.cache;
      return std::tie(a.efficiency, b.threads, a.group) < std::tie(b.efficiency, a.threads, b.group);
    });
    caches_.clear();
    for (int i = 0; i < std::ssize(candidates_); ++i) Extend(caches_, candidates_[i].cache, candidates_[i], i);
    std::ranges::sort(caches_, [](const Block& a, const Block& b) { return HasMoreFree(a, b); });

    int left = request_.cores;
    auto last = caches_.begin();
    for (; last->free < left; ++last) left -= last->free;
    const auto cost = [left](const Block& cache) {
      return std::tuple(cache.free < left, std::max(left - cache.performance, 0), cache.free, cache.id);
    };
    *last = *std::ranges::min_element(last, caches_.end(), {}, cost);
    caches_.erase(last + 1, caches_.end());
  }

  int Spread(std::span<const Block> nodes) const {
    int spread = 0;
    for (size_t a = 0; a < nodes.size() && !map_.distances.empty(); ++a) {
      for (size_t b = 0; b < a; ++b) spread += map_.Distance(nodes[a].id, nodes[b].id);
    }
    return spread;
  }

  Remoteness RemotenessOfBlocks(std::span<const Block> nodes) const {
    CpuSet ids;
    for (const Block& node : nodes) {
      if (node.id != kNoNumaNode) ids.Add(node.id);
    }
    Remoteness remoteness = RemotenessOf(map_, ids, request_);
    remoteness.nodes_without_memory += static_cast<int>(nodes.size()) - ids.size();
    return remoteness;
  }

  void Consider(std::span<const Block> nodes) {
    Score score{.nodes = static_cast<int>(nodes.size()), .left_in_nodes = FreeIn(nodes) - request_.cores};
    if (score.left_in_nodes < 0) return;
    for (const Block& node : nodes) {
      if (node.id == kNoNumaNode || map_.memoryless_nodes.Contains(node.id)) ++score.nodes_without_memory;
    }
    if (request_.is_drawn_to_nodes()) score.remoteness = RemotenessOfBlocks(nodes);
    // Each step is dearer than the last, and can only make the score worse.
    score.caches = FewestCaches(nodes);
    if (best_ && *best_ <= score) return;
    score.spread = Spread(nodes);
    if (best_ && *best_ <= score) return;
    ChooseCaches(nodes);
    score.caches = static_cast<int>(caches_.size());
    score.left_in_cache = FreeIn(caches_) - request_.cores;
    int left = request_.cores;
    for (const Block& cache : caches_) {
      score.efficiency_cores += std::max(std::min(left, cache.free) - cache.performance, 0);
      left -= cache.free;
    }
    if (best_ && *best_ <= score) return;
    best_ = score;
    Record();
  }

  void Record() {
    counts_.assign(map_.groups.size(), 0);
    int left = request_.cores;
    for (const Block& cache : caches_) {
      for (const Part& part : std::span(candidates_).subspan(cache.begin, cache.end - cache.begin)) {
        counts_[part.group] = std::min(left, part.free);
        left -= counts_[part.group];
      }
    }
  }

  const CoreMap& map_;
  const CoreRequest& request_;
  const bool isolated_;
  std::vector<Part> parts_;
  std::vector<Block> nodes_;
  // The roomiest first. Only for a request that spans nodes.
  std::vector<CacheSpan> cache_spans_;
  // The parts and caches of the nodes being considered.
  std::vector<Part> candidates_;
  std::vector<Block> caches_;
  std::optional<Score> best_;
  CoreCounts counts_;
};

std::map<int, int> FreeByDomain(const CoreMap& map, const CoreCounts& free, const CoreRequest& request) {
  std::map<int, int> domains;
  for (size_t i = 0; i < free.size(); ++i) {
    if (free[i] > 0 && Eligible(map.groups[i], request)) domains[DomainOf(map.groups[i], request.alignment)] += free[i];
  }
  return domains;
}

// Among the cores that were isolated at boot, or among the others.
std::optional<CoreCounts> PlaceAmong(bool isolated, const CoreMap& map, const CoreCounts& free,
                                     const CoreRequest& request) {
  Search search(map, request, isolated);
  search.Run(free, std::nullopt);
  if (!search.found()) return std::nullopt;
  if (request.alignment != Alignment::kCache || search.caches() == 1) return search.Take();

  // With sub-NUMA clusters, staying in one cache can take more NUMA nodes than the fewest.
  Search in_one_cache(map, request, isolated);
  for (const auto& [cache, count] : FreeByDomain(map, free, request)) {
    if (count >= request.cores) in_one_cache.Run(free, cache);
  }
  return in_one_cache.found() ? std::optional(in_one_cache.Take()) : std::nullopt;
}

}  // namespace

std::optional<Alignment> ParseAlignment(std::string_view name) {
  if (name == "numa") return Alignment::kNuma;
  if (name == "cache") return Alignment::kCache;
  return std::nullopt;
}

Remoteness& Remoteness::operator+=(const Remoteness& other) {
  lacks_huge_pages += other.lacks_huge_pages;
  nodes_without_memory += other.nodes_without_memory;
  device_distance += other.device_distance;
  return *this;
}

Remoteness RemotenessOf(const CoreMap& map, const CpuSet& numa_nodes, const CoreRequest& request) {
  Remoteness remoteness;
  if (!request.is_drawn_to_nodes()) return remoteness;
  if (!request.huge_page_nodes.empty() && !request.huge_page_nodes.Intersects(numa_nodes)) {
    remoteness.lacks_huge_pages = 1;
  }
  remoteness.nodes_without_memory = (numa_nodes & map.memoryless_nodes).size();
  const std::vector<int> device_nodes = request.near.Members();
  for (const int node : numa_nodes.Members()) {
    for (const int device_node : device_nodes) remoteness.device_distance += map.Distance(device_node, node);
  }
  return remoteness;
}

int DomainOf(const CoreGroup& group, Alignment alignment) {
  if (alignment == Alignment::kNuma && group.numa_node == kNoNumaNode) return kNoNumaNode;
  const int first = group.isolated ? kMaxCores + 1 : 0;
  if (alignment == Alignment::kNone) return first;
  return first + (alignment == Alignment::kNuma ? group.numa_node : group.cache);
}

std::optional<CoreCounts> PlaceCores(const CoreMap& map, const CoreCounts& free, const CoreRequest& request) {
  if (request.cores <= 0) return map.None();
  const bool isolated_first = map.prefer_isolated || (request.isolated && map.HasIsolated());
  auto cores = PlaceAmong(isolated_first, map, free, request);
  if (cores || !map.HasIsolated()) return cores;
  return PlaceAmong(!isolated_first, map, free, request);
}

LargestDomains FindLargestDomains(const CoreMap& map, const CoreCounts& free, const CoreRequest& request) {
  LargestDomains room;
  for (const auto& [domain, count] : FreeByDomain(map, free, request)) {
    room.second = std::max(room.second, std::min(room.first, count));
    room.first = std::max(room.first, count);
  }
  return room;
}

int LargestPlacement(const CoreMap& map, const CoreCounts& free, const CoreRequest& request) {
  return FindLargestDomains(map, free, request).first;
}

bool Satisfies(const CoreMap& map, const CoreCounts& counts, const CoreRequest& request) {
  return Total(counts) == request.cores && LargestPlacement(map, counts, request) == request.cores;
}

std::string Describe(const CoreRequest& request) {
  std::string text = std::to_string(request.cores);
  if (request.isolated) text += " isolated";
  if (request.kind) text.append(" ").append(NameOf(*request.kind));
  text += request.cores == 1 ? " core" : " cores";
  if (request.alignment == Alignment::kNuma) text += " on one NUMA node";
  if (request.alignment == Alignment::kCache) text += " in one last-level cache";
  return text;
}

}  // namespace assay
