#include "extender/view/unschedulable_pods.h"

#include <algorithm>

#include "extender/core/node_filter.h"

namespace assay::extender {
namespace {

// Any more are left to the scheduler, which retries every pod after five minutes.
constexpr size_t kMaxUnschedulablePods = 10'000;
constexpr std::chrono::minutes kUnschedulableLifetime(10);
// A pod that fits on so many nodes stands in no other pod's way.
constexpr size_t kAmpleFeasibleNodes = 16;
// A requeued pod may fail one of the scheduler's own filters, and leave the room to the next.
constexpr int kRequeuesPerFreeCore = 4;

}  // namespace

void UnschedulablePods::Add(CycleState state, std::span<const NodeId> offered, SteadyClock::time_point now) {
  if (pods_.size() >= kMaxUnschedulablePods) return;
  std::vector<bool> bitmap(std::ranges::max(offered) + 1);
  for (const NodeId id : offered) bitmap[id] = true;
  // No filter reads the claims, and the caller chose their size.
  state.pod.claims.clear();
  const PodKey key = state.pod.key;
  pods_[key] = {std::move(state), std::move(bitmap), now};
}

void UnschedulablePods::SetInTreeFilter(PodKey pod, const InTreeFilter& filter) {
  // The caller chose its size. The scheduler retries a pod with larger constraints when it sees the change itself.
  constexpr size_t kMaxFilterBytes = 2048;
  const auto found = pods_.find(pod);
  if (found == pods_.end() || filter.bytes() > kMaxFilterBytes) return;
  found->second.in_tree = std::make_unique<InTreeFilter>(filter);
}

void UnschedulablePods::Expire(SteadyClock::time_point now) {
  std::erase_if(pods_, [now](const auto& entry) { return now - entry.second.since > kUnschedulableLifetime; });
}

void UnschedulablePods::Requeue(PodKey pod) {
  requeued_.push_back(pods_.at(pod).state.pod);
  pods_.erase(pod);
}

void UnschedulablePods::RequeueAll() {
  while (!pods_.empty()) Requeue(pods_.begin()->first);
}

void UnschedulablePods::RequeueWithRuntimeClass(std::string_view runtime_class) {
  std::vector<PodKey> matching;
  for (const auto& [pod, entry] : pods_) {
    if (entry.state.pod.runtime_class == runtime_class) matching.push_back(pod);
  }
  for (const PodKey pod : matching) Requeue(pod);
}

std::optional<PodKey> UnschedulablePods::FilterNext(PodKey from, const Cache& cache, const std::set<NodeId>& nodes) {
  const auto found = pods_.lower_bound(from);
  if (found == pods_.end()) return std::nullopt;
  const auto& [pod, entry] = *found;
  const auto next = std::next(found);
  NodeFilter filter(cache, entry.state);
  std::vector<NodeId> feasible;
  for (const NodeId id : nodes) {
    // A node that was offered before the cache knew it could be any node.
    const bool offered = entry.offered[kUnknownNode] || (id < entry.offered.size() && entry.offered[id]);
    if ((!offered && !entry.in_tree) || filter.Filter(id) != nullptr) continue;
    if (offered || entry.in_tree->Passes(*cache.node(id).last_report, cache.requests())) feasible.push_back(id);
    if (feasible.size() == kAmpleFeasibleNodes) break;
  }
  if (feasible.size() == kAmpleFeasibleNodes) {
    Requeue(pod);
  } else if (!feasible.empty()) {
    candidates_.push_back({pod, std::move(feasible)});
  }
  if (next == pods_.end()) return std::nullopt;
  return next->first;
}

std::vector<PodName> UnschedulablePods::TakeRequeued(const Cache& cache) {
  std::erase_if(candidates_, [this](const Candidate& candidate) { return !pods_.contains(candidate.pod); });
  std::ranges::sort(candidates_, {}, [this](const Candidate& candidate) {
    const Entry& entry = pods_.at(candidate.pod);
    const int64_t priority = entry.state.pod.profile ? entry.state.pod.profile->priority : 0;
    return std::pair(-priority, entry.since);
  });
  std::map<NodeId, int> requeued_cores;
  for (const auto& [pod, feasible] : candidates_) {
    const auto& profile = pods_.at(pod).state.pod.profile;
    const int cores = profile ? profile->request.RequiredCores() : 0;
    const auto node = std::ranges::find_if(feasible, [&](NodeId id) {
      const int room = Total(cache.node(id).claimable.counts());
      return cores == 0 || requeued_cores[id] + cores <= kRequeuesPerFreeCore * std::max(room, cores);
    });
    if (node == feasible.end()) continue;
    requeued_cores[*node] += cores;
    Requeue(pod);
  }
  candidates_.clear();
  return std::exchange(requeued_, {});
}

}  // namespace assay::extender
