#include "extender/view/node_search.h"

#include <algorithm>
#include <vector>

#include "extender/core/node_filter.h"

namespace assay::extender {

NodeId NodeSearch::Run(const Cache& cache, std::span<const NodeId> excluded, NodeId preferred) const {
  std::vector<bool> skipped(cache.id_limit());
  for (const NodeId id : offered) skipped[id] = true;
  for (const NodeId id : excluded) skipped[id] = true;
  NodeFilter filter(cache, state);
  // Or a burst of pods would be nominated to room for one, where the scheduler lets each keep the others out.
  filter.RespectExpectedPods();
  std::vector<NodeId> feasible;
  for (NodeId id = 0; id < skipped.size(); ++id) {
    if (skipped[id] || filter.Filter(id) != nullptr) continue;
    const bool exists = !cache.node(id).last_report->name.empty();
    if (exists) feasible.push_back(id);
  }

  const std::vector<ScoreInputs> inputs = CollectScoreInputs(cache, state, feasible);
  const std::vector<uint8_t> scores = NormalizeScores(inputs, strategy).scores;
  std::vector<size_t> order;
  for (size_t i = 0; i < feasible.size(); ++i) {
    if (!needs_idle_cores || inputs[i].idle_share == ScoreInputs::Share::kAll) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t i) { return std::pair(feasible[i] == preferred, scores[i]); });

  // A pod with huge constraints must not stall the scheduler. It has the scheduler's further samples.
  int64_t budget_bytes = int64_t{64} << 20U;
  for (const size_t i : order) {
    if (in_tree.Passes(*cache.node(feasible[i]).last_report, cache.requests())) return feasible[i];
    budget_bytes -= static_cast<int64_t>(in_tree.bytes());
    if (budget_bytes < 0) break;
  }
  return kUnknownNode;
}

}  // namespace assay::extender
