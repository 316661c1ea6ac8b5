#include "extender/view/waiting_room.h"

#include <algorithm>

namespace assay::extender {
namespace {

// Any more are left to the scheduler, which retries every pod after five minutes.
constexpr size_t kMaxWaiters = 10'000;
constexpr std::chrono::minutes kLongestWait(10);

}  // namespace

void WaitingRoom::Enter(Waiter waiter) {
  const PodKey pod = waiter.demand.pod;
  if (waiters_.size() < kMaxWaiters) waiters_[pod] = std::move(waiter);
}

void WaitingRoom::Expire(SteadyClock::time_point now) {
  std::erase_if(waiters_, [now](const auto& entry) { return now - entry.second.since > kLongestWait; });
}

void WaitingRoom::CallClass(std::string_view runtime_class) {
  std::erase_if(waiters_, [&](const auto& entry) {
    if (entry.second.runtime_class != runtime_class) return false;
    due_.push_back(entry.second.name);
    return true;
  });
}

void WaitingRoom::CallAll() {
  for (const auto& [pod, waiter] : std::exchange(waiters_, {})) due_.push_back(waiter.name);
}

std::optional<PodKey> WaitingRoom::TryNext(PodKey from, const NodeTable& nodes, const std::set<NodeId>& improved) {
  auto entry = waiters_.lower_bound(from);
  if (entry == waiters_.end()) return std::nullopt;
  const Waiter& waiter = entry->second;
  Judge judge(waiter.demand);
  const bool fits = std::ranges::any_of(improved, [&](NodeId id) {
    // A node that was offered before we knew it could be any.
    const bool offered = waiter.offered[kNoNode] || (id < waiter.offered.size() && waiter.offered[id]);
    return offered && judge.Filter(nodes[id]) == Judge::kFits;
  });
  if (fits) due_.push_back(waiter.name);
  entry = fits ? waiters_.erase(entry) : std::next(entry);
  return entry == waiters_.end() ? std::nullopt : std::optional(entry->first);
}

}  // namespace assay::extender
