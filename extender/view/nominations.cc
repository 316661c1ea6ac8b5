#include "extender/view/nominations.h"

#include <algorithm>

namespace assay::extender {
namespace {

// Any more pods have only the scheduler's samples.
constexpr size_t kMaxNominatedPods = 1000;
// After each failure the scheduler goes on to its next sample, and twenty samples cover any cluster.
constexpr size_t kMaxFailedNodes = 20;
constexpr std::chrono::seconds kHoldBackTime(5);
// Long enough for a scheduler with a backlog. Autoscalers add no node for a nominated pod, so it must end.
constexpr std::chrono::minutes kNominationLifetime(1);
// The scheduler retries every pod after five minutes.
constexpr std::chrono::minutes kForgetAfterLastCall(10);

}  // namespace

std::string OwnNominationOf(const kube::Pod& pod) {
  const std::string& node = pod.status.nominated_node_name;
  return node == kube::ValueOf(pod.annotations, kNominatedNodeAnnotation) ? node : "";
}

void Nominations::Choose(const NodeSearch& search, NodeId failed, Cache& cache, Time now) {
  const PodInfo& pod = search.state.pod;
  if (!entries_.contains(pod.key) && entries_.size() >= kMaxNominatedPods) return;
  Entry& entry = entries_.try_emplace(pod.key, Entry{.pod = pod}).first->second;
  if (entry.nomination.left_to_scheduler) return;
  entry.last_call = now;
  if (failed != kUnknownNode && std::ranges::count(entry.failed, failed) == 0) entry.failed.push_back(failed);

  // The pod must not be in its own way.
  cache.requests().Nominate(pod.key, "");
  NodeId chosen = kUnknownNode;
  if (entry.failed.size() < kMaxFailedNodes) {
    chosen = search.Run(cache, entry.failed, cache.FindNode(entry.nomination.node));
  }
  if (chosen == kUnknownNode) {
    Withdraw(pod.key, entry, cache);
    if (!entry.failed.empty() && !entry.retry_at) entry.retry_at = now + entry.pause.Next();
    if (entry.failed.empty() && !entry.held_back) entries_.erase(pod.key);
    return;
  }
  const std::string node = cache.node(chosen).last_report->name;
  if (entry.nomination.node.empty()) entry.hold_until = now + kHoldBackTime;
  if (entry.nomination.node != node) entry.nominated_at = now;
  entry.nomination.node = node;
  cache.requests().Nominate(pod.key, node);
  if (pod.profile) cache.ExpectPod(pod, node, entry.nominated_at + kNominationLifetime);
  // Also if the node is the same as before: after a failure, the scheduler may have cleared a newer nomination.
  changed_.push_back(entry.pod);
}

void Nominations::Withdraw(PodKey pod, Entry& entry, Cache& cache) {
  if (entry.nomination.node.empty()) return;
  entry.nomination.node.clear();
  cache.requests().Nominate(pod, "");
  changed_.push_back(entry.pod);
}

bool Nominations::HoldBack(PodKey pod, Time now) {
  const auto found = entries_.find(pod);
  if (found == entries_.end() || found->second.nomination.node.empty() || now >= found->second.hold_until) return false;
  found->second.held_back = true;
  return true;
}

void Nominations::LeaveToScheduler(PodKey pod, Cache& cache) {
  const auto found = entries_.find(pod);
  if (found == entries_.end()) return;
  found->second.nomination.left_to_scheduler = true;
  found->second.retry_at.reset();
  Withdraw(pod, found->second, cache);
  cache.ForgetExpectedPod(pod);
}

void Nominations::Remove(PodKey pod, Cache& cache) {
  if (entries_.erase(pod) > 0) cache.requests().Nominate(pod, "");
}

std::vector<PodName> Nominations::Expire(Cache& cache, Time now) {
  std::vector<PodName> requeued;
  for (auto& [pod, entry] : entries_) {
    if (now >= entry.nominated_at + kNominationLifetime) Withdraw(pod, entry, cache);
    const bool hold_ends = entry.held_back && now >= entry.hold_until;
    const bool pause_ends = entry.retry_at && now >= *entry.retry_at;
    if (hold_ends) entry.held_back = false;
    if (pause_ends) {
      entry.failed.clear();
      entry.retry_at.reset();
    }
    if (hold_ends || pause_ends) requeued.push_back(entry.pod);
  }
  std::erase_if(entries_, [now](const auto& entry) { return now >= entry.second.last_call + kForgetAfterLastCall; });
  return requeued;
}

Nomination Nominations::Find(PodKey pod) const {
  const auto found = entries_.find(pod);
  return found == entries_.end() ? Nomination() : found->second.nomination;
}

}  // namespace assay::extender
