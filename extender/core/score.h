#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "extender/core/cache.h"

namespace assay::extender {

enum class Strategy : uint8_t {
  // Fill nodes, which keeps whole ones free for large requests.
  kPack,
  kSpread,
};

// What speaks for a node that a pod fits on.
struct ScoreInputs {
  enum class Share : uint8_t { kNone, kSome, kAll };

  // How many of the pod's cores are idle, so that nobody's best-effort cores are taken. The rest is set only with kAll.
  Share idle_share = Share::kNone;
  // Only cores that were isolated at boot fit, and the node does not prefer isolated cores.
  bool needs_isolated = false;
  bool one_numa_node = false;
  bool one_cache = false;
  // How many of the pod's kinds of device have room beside them.
  Share devices_near = Share::kNone;
  int idle_cores = 0;
};

// One for each node. The nodes are taken to have passed the filter.
std::vector<ScoreInputs> CollectScoreInputs(const Cache& cache, const CycleState& state, std::span<const NodeId> ids);

struct NodeScores {
  // One for each node, from 0 to the scheduler's MaxExtenderPriority of 10.
  std::vector<uint8_t> scores;
  // The one node with the top score, where the pod's cores are expected. The scheduler does not say what it chose
  // before it asks about the next pod, and would break a tie at random.
  std::optional<size_t> best;
};

NodeScores NormalizeScores(std::span<const ScoreInputs> nodes, Strategy strategy);

// For each node, whether it is among the `count` with the best scores. Ties go by the scheduler's order, which takes
// the zones in turn. Nodes with a PreferNoSchedule taint come on top, since the scheduler may want none of them.
std::vector<bool> Shortlist(const Cache& cache, std::span<const NodeId> ids, const NodeScores& scores, size_t count);

}  // namespace assay::extender
