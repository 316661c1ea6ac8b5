#include "extender/view/pod_table.h"

namespace assay::extender {

Tenant PodTable::TenantOf(const PodFacts& pod, Tenant::Tenure tenure, std::string hint) {
  return {pod.key, pod.uid, profiles_.Intern(*pod.profile), std::move(hint), tenure, pod.terminating};
}

void PodTable::Move(NodeId& place, std::string_view node, Tenant tenant) {
  if (place != nodes_.index().Find(node)) Leave(place, tenant.key, tenant.tenure == Tenant::Tenure::kNominated);
  place = nodes_.Admit(node, std::move(tenant));
}

void PodTable::Leave(NodeId& place, PodKey pod, bool nominee) {
  if (place != kNoNode) nodes_.Dismiss(std::exchange(place, kNoNode), pod, nominee);
}

void PodTable::Put(const PodFacts& pod) {
  if (pod.finished) {
    Erase(pod);
    return;
  }
  if (!pod.profile) {
    // Its annotations may have been taken away. What the node has granted stays counted.
    Forget(pod.key);
    return;
  }
  Entry& entry = pods_[pod.key];
  entry.listing = listing_;
  if (!pod.node.empty()) {
    entry.stand = Stand::kBound;
    entry.pending.reset();
    deadlines_.erase(pod.key);
    Move(entry.seat, pod.node, TenantOf(pod, Tenant::Tenure::kSeated, pod.hint));
  } else if (entry.stand != Stand::kBound) {
    // Otherwise this is older news than our own binding.
    entry.pending = std::make_unique<PodFacts>(pod);
    entry.pending->profile = profiles_.Intern(*pod.profile);
  }
  if (entry.pending && !pod.nominated_node.empty() && pod.requires_cores() && !pod.terminating) {
    Move(entry.nomination, pod.nominated_node, TenantOf(pod, Tenant::Tenure::kNominated, ""));
  } else {
    Leave(entry.nomination, pod.key, true);
  }
}

void PodTable::Erase(const PodFacts& pod) {
  nodes_.End(nodes_.index().Find(pod.node), pod.key);
  Forget(pod.key);
}

void PodTable::Forget(PodKey pod) {
  const auto found = pods_.find(pod);
  if (found == pods_.end()) return;
  Leave(found->second.seat, pod, false);
  Leave(found->second.nomination, pod, true);
  pods_.erase(found);
  deadlines_.erase(pod);
}

void PodTable::EndList() {
  std::vector<PodKey> gone;
  for (const auto& [pod, entry] : pods_) {
    if (entry.listing != listing_) gone.push_back(pod);
  }
  for (const PodKey pod : gone) {
    nodes_.End(pods_[pod].seat, pod);
    Forget(pod);
  }
}

const PodFacts* PodTable::Pending(PodKey pod) const {
  const auto found = pods_.find(pod);
  return found == pods_.end() ? nullptr : found->second.pending.get();
}

NodeId PodTable::SeatOf(PodKey pod) const {
  const auto found = pods_.find(pod);
  return found == pods_.end() || found->second.stand == Stand::kExpected ? kNoNode : found->second.seat;
}

void PodTable::Expect(const PodFacts& pod, std::string_view node, SteadyClock::time_point until) {
  // Anyone who may call the extender can make pods up.
  constexpr size_t kMaxInFlight = 10'000;
  if (deadlines_.size() >= kMaxInFlight || SeatOf(pod.key) != kNoNode || nodes_.index().Find(node) == kNoNode) return;
  Entry& entry = pods_[pod.key];
  entry.listing = listing_;
  entry.stand = Stand::kExpected;
  deadlines_[pod.key] = until;
  Move(entry.seat, node, TenantOf(pod, Tenant::Tenure::kExpected, ""));
}

void PodTable::Hold(const PodFacts& pod, std::string_view node, std::string hint, SteadyClock::time_point until) {
  Entry& entry = pods_[pod.key];
  if (entry.stand == Stand::kBound) return;
  // A list that is under way may be older than the pod.
  entry.listing = listing_;
  entry.stand = Stand::kHeld;
  deadlines_[pod.key] = until;
  Move(entry.seat, node, TenantOf(pod, Tenant::Tenure::kSeated, std::move(hint)));
}

void PodTable::Confirm(PodKey pod) {
  const auto found = pods_.find(pod);
  if (found == pods_.end() || found->second.stand != Stand::kHeld) return;
  found->second.stand = Stand::kBound;
  found->second.pending.reset();
  Leave(found->second.nomination, pod, true);
  deadlines_.erase(pod);
}

void PodTable::Unplace(PodKey pod, Stand only_if) {
  const auto found = pods_.find(pod);
  if (found == pods_.end() || found->second.stand != only_if) return;
  found->second.stand = Stand::kUnplaced;
  Leave(found->second.seat, pod, false);
  deadlines_.erase(pod);
  if (!found->second.pending) Forget(pod);
}

void PodTable::DropExpectation(PodKey pod) { Unplace(pod, Stand::kExpected); }

void PodTable::DropHold(PodKey pod) { Unplace(pod, Stand::kHeld); }

void PodTable::Expire(SteadyClock::time_point now) {
  std::vector<PodKey> overdue;
  for (const auto& [pod, deadline] : deadlines_) {
    if (deadline <= now) overdue.push_back(pod);
  }
  for (const PodKey pod : overdue) Unplace(pod, pods_[pod].stand);
}

}  // namespace assay::extender
