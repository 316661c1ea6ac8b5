#include "extender/core/score.h"

#include <algorithm>
#include <climits>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "allocator/cores/pod_plan.h"
#include "extender/core/core_fit.h"

namespace assay::extender {
namespace {

using Share = ScoreInputs::Share;

// Collects the ScoreInputs of any number of nodes for one pod.
class NodeScorer {
 public:
  explicit NodeScorer(const CycleState& state) : state_(state), fit_(ContainersWithCores(state.pod)) {
    for (const ContainerRequest* container : ContainersWithCores(state.pod)) {
      smallest_request_ = std::min(smallest_request_, container->core_request.cores);
      if (!container->required) all_required_ = false;
    }
  }

  ScoreInputs Collect(const NodeInfo& node) {
    ProfileResult& profile = ResultFor(*node.profile);
    ScoreInputs inputs;
    if (!profile.grants_cores) return inputs;
    const CoreRequest& request = fit_.largest();
    const FreeCores::Sizes room = node.idle.For(request.kind, request.alignment);
    // The filter has then answered the same question, so no search is needed.
    const bool filtered = all_required_ && node.all_claimable_idle;
    const bool fits = filtered ? fit_.MayFit(node.idle) : fit_.Fits(node.idle, node.profile->vacant.map, profile.fit);
    if (!fits) {
      if (room.largest >= smallest_request_ && smallest_request_ < request.cores) inputs.idle_share = Share::kSome;
      return inputs;
    }
    inputs.idle_share = Share::kAll;
    inputs.needs_isolated = room.preferred < request.cores;
    inputs.one_numa_node = node.idle.For(request.kind, Alignment::kNuma).largest >= request.cores;
    inputs.one_cache = node.idle.For(request.kind, Alignment::kCache).largest >= request.cores;
    inputs.idle_cores = node.idle.Count(std::nullopt);
    DeviceKinds near = state_.pod.devices;
    for (size_t kind = 0; kind < near.size(); ++kind) {
      if (node.idle_near_device[kind] < request.cores) near.reset(kind);
    }
    if (near.any()) inputs.devices_near = near == state_.pod.devices ? Share::kAll : Share::kSome;
    return inputs;
  }

 private:
  struct ProfileResult {
    // Whether such a node would give the pod any cores at all.
    bool grants_cores = false;
    CoreFit::MapState fit;
  };

  static std::vector<const ContainerRequest*> ContainersWithCores(const PodInfo& pod) {
    std::vector<const ContainerRequest*> containers;
    if (!pod.profile) return containers;
    for (const ContainerRequest& container : pod.profile->request.containers) containers.push_back(&container);
    return containers;
  }

  ProfileResult& ResultFor(const NodeProfile& profile) {
    const auto [entry, added] = by_profile_.try_emplace(&profile);
    ProfileResult& result = entry->second;
    if (!added || RunFilters(state_, profile)) return result;
    const PodInfo& pod = state_.pod;
    if (!pod.profile || !profile.offers_cores()) return result;
    const auto plan = PlanPod(profile.vacant, pod.profile->in_namespace, pod.profile->request);
    result.grants_cores = plan && plan->fallbacks.size() < pod.profile->request.containers.size();
    result.fit = fit_.Prepare(profile.vacant.map);
    return result;
  }

  const CycleState& state_;
  CoreFit fit_;
  int smallest_request_ = INT_MAX;
  bool all_required_ = true;
  std::unordered_map<const NodeProfile*, ProfileResult> by_profile_;
};

// At most 8, which leaves a point for the strategy and one for the best node.
int CorePoints(const ScoreInputs& node) {
  if (node.idle_share == Share::kNone) return 0;
  if (node.idle_share == Share::kSome) return 1;
  if (node.needs_isolated) return 2;
  int points = 3;
  if (node.one_numa_node) points += 2;
  if (node.one_cache) points += 1;
  if (node.devices_near == Share::kSome) points += 1;
  if (node.devices_near == Share::kAll) points += 2;
  return points;
}

// Higher for a node that suits the strategy better.
int StrategyRank(const ScoreInputs& node, Strategy strategy) {
  return strategy == Strategy::kPack ? -node.idle_cores : node.idle_cores;
}

}  // namespace

std::vector<ScoreInputs> CollectScoreInputs(const Cache& cache, const CycleState& state, std::span<const NodeId> ids) {
  NodeScorer scorer(state);
  std::vector<ScoreInputs> inputs;
  inputs.reserve(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    cache.PrefetchAhead(ids, i);
    inputs.push_back(scorer.Collect(cache.node(ids[i])));
  }
  return inputs;
}

NodeScores NormalizeScores(std::span<const ScoreInputs> nodes, Strategy strategy) {
  int lowest_rank = INT_MAX;
  int highest_rank = INT_MIN;
  bool by_cores = false;
  for (const ScoreInputs& node : nodes) {
    if (node.idle_share != Share::kNone) by_cores = true;
    if (node.idle_share != Share::kAll) continue;
    lowest_rank = std::min(lowest_rank, StrategyRank(node, strategy));
    highest_rank = std::max(highest_rank, StrategyRank(node, strategy));
  }

  NodeScores result{.scores = std::vector<uint8_t>(nodes.size())};
  std::tuple<int, int, int> best_order;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const ScoreInputs& node = nodes[i];
    const int points = CorePoints(node);
    const int rank = StrategyRank(node, strategy);
    int score = points;
    if (node.idle_share == Share::kAll && 2 * rank > lowest_rank + highest_rank) ++score;
    result.scores[i] = score;
    const std::tuple order(score, points, rank);
    if (by_cores && (!result.best || order > best_order)) {
      best_order = order;
      result.best = i;
    }
  }
  if (result.best) ++result.scores[*result.best];
  return result;
}

std::vector<bool> Shortlist(const Cache& cache, std::span<const NodeId> ids, const NodeScores& scores, size_t count) {
  const auto is_soft = [](const kube::Taint& taint) { return taint.effect == kube::kPreferNoSchedule; };
  std::vector<bool> listed(ids.size());
  for (int score = std::ranges::max(scores.scores); score >= 0; --score) {
    for (size_t i = 0; i < ids.size() && count > 0; ++i) {
      if (std::cmp_not_equal(scores.scores[i], score)) continue;
      listed[i] = true;
      if (std::ranges::none_of(cache.node(ids[i]).last_report->traits.spec.taints, is_soft)) --count;
    }
  }
  return listed;
}

}  // namespace assay::extender
