#include "extender/core/cache.h"

#include <algorithm>

namespace assay::extender {
namespace {

auto FindNodePod(NodeInfo& node, PodKey key, bool nominated) {
  return std::ranges::find_if(node.pods, [&](const NodePod& pod) {
    return pod.key == key && (pod.state == NodePod::State::kNominated) == nominated;
  });
}

}  // namespace

Cache::Cache(StringSet usual_handlers)
    : usual_handlers_(std::move(usual_handlers)),
      no_report_(std::make_shared<NodeReport>(NodeReport{.profile = std::make_shared<NodeProfile>()})) {
  nodes_.push_back({no_report_});
  node_names_.emplace_back();
  nodes_[kUnknownNode].Recount();
}

CycleState Cache::PreFilter(const PodInfo& pod) const {
  CycleState state{.pod = pod, .cache_synced = synced()};
  for (const std::string& name : pod.claims) {
    const auto claim = claims_.find(pod.in_namespace + "/" + name);
    if (claim != claims_.end()) state.pod.devices |= claim->second;
  }
  if (const auto found = handlers_.find(pod.runtime_class); found != handlers_.end()) {
    state.handler = found->second;
    state.handler_is_usual = usual_handlers_.contains(found->second);
  }
  return state;
}

NodeId Cache::FindNode(std::string_view name) const {
  const auto found = node_ids_.find(name);
  return found == node_ids_.end() ? kUnknownNode : found->second;
}

std::vector<NodeId> Cache::FindNodes(std::span<const std::string_view> names) const {
  std::vector<NodeId> ids;
  ids.reserve(names.size());
  for (const std::string_view name : names) ids.push_back(FindNode(name));
  return ids;
}

size_t Cache::node_count() const {
  return std::ranges::count_if(nodes_, [this](const NodeInfo& node) { return node.last_report != no_report_; });
}

std::set<NodeId> Cache::TakeImprovedNodes() { return std::exchange(improved_nodes_, {}); }

NodeId Cache::FindOrAddNode(std::string_view name) {
  if (const NodeId known = FindNode(name); known != kUnknownNode) return known;
  if (unused_ids_.empty()) {
    unused_ids_.push_back(nodes_.size());
    nodes_.push_back(nodes_[kUnknownNode]);
    node_names_.emplace_back();
  }
  const NodeId id = unused_ids_.back();
  unused_ids_.pop_back();
  node_names_[id] = name;
  node_ids_[node_names_[id]] = id;
  return id;
}

void Cache::NodeChanged(NodeId id) {
  NodeInfo& info = nodes_[id];
  if (info.last_report == no_report_ && info.pods.empty()) {
    node_ids_.erase(node_names_[id]);
    nodes_[id] = nodes_[kUnknownNode];
    improved_nodes_.erase(id);
    unused_ids_.push_back(id);
    return;
  }
  const CoreCounts before = info.claimable.counts();
  const bool had_nominated_pods = info.has_nominated_pods;
  info.Recount();
  if (had_nominated_pods || !FitsIn(info.claimable.counts(), before)) improved_nodes_.insert(id);
}

void Cache::UpsertNode(std::shared_ptr<const NodeReport> report) {
  if (report->name.empty()) return;
  const NodeId id = FindOrAddNode(report->name);
  NodeInfo& info = nodes_[id];
  const bool changed = *report != *info.last_report;
  if (report->profile != info.last_report->profile || report->traits != info.last_report->traits) {
    improved_nodes_.insert(id);
  }
  // Even an equal report is taken, so that the informer's copy is the only one.
  info.last_report = std::move(report);
  if (!changed) return;
  std::erase_if(info.ended, [&info](PodKey pod) { return !info.last_report->Lists(pod); });
  NodeChanged(id);
}

void Cache::RemoveNode(std::string_view name) {
  const NodeId id = FindNode(name);
  if (id == kUnknownNode) return;
  nodes_[id].last_report = no_report_;
  nodes_[id].ended.clear();
  NodeChanged(id);
}

void Cache::AddToNode(std::string_view node, const PodInfo& pod, NodePod::State state, std::string placement) {
  const bool nominated = state == NodePod::State::kNominated;
  PodEntry& entry = pods_.at(pod.key);
  NodeId& id = nominated ? entry.nominated_node : entry.node;
  if (id != FindNode(node)) RemoveFromNode(id, pod.key, nominated);
  id = FindOrAddNode(node);

  NodePod added{pod.key, pod.uid, pod_profiles_.Intern(*pod.profile), std::move(placement), state, pod.terminating};
  NodeInfo& info = nodes_[id];
  const auto known = FindNodePod(info, pod.key, nominated);
  if (known == info.pods.end()) {
    info.pods.push_back(std::move(added));
  } else if (*known != added) {
    *known = std::move(added);
  } else {
    return;
  }
  NodeChanged(id);
}

void Cache::RemoveFromNode(NodeId& id, PodKey pod, bool nominated) {
  if (id == kUnknownNode) return;
  NodeInfo& info = nodes_[id];
  info.pods.erase(FindNodePod(info, pod, nominated));
  NodeChanged(id);
  id = kUnknownNode;
}

void Cache::MarkEnded(NodeId id, PodKey pod) {
  NodeInfo& info = nodes_[id];
  if (!info.last_report->Lists(pod) || std::ranges::count(info.ended, pod) > 0) return;
  info.ended.push_back(pod);
  NodeChanged(id);
}

void Cache::UpsertPod(const PodInfo& pod) {
  if (pod.finished) {
    RemovePod(pod);
    return;
  }
  if (!pod.profile) {
    // The pod's annotations may have been taken away. What the node has granted stays counted.
    ErasePod(pod.key);
    return;
  }
  PodEntry& entry = pods_[pod.key];
  entry.pod_list = pod_list_;
  if (!pod.node.empty()) {
    entry.state = PodState::kBound;
    entry.pending.reset();
    expiries_.erase(pod.key);
    AddToNode(pod.node, pod, NodePod::State::kAssigned, pod.placement);
  } else if (entry.state != PodState::kBound) {
    // An unbound version of a bound pod is older than the extender's own binding.
    entry.pending = std::make_unique<PodInfo>(pod);
    entry.pending->profile = pod_profiles_.Intern(*pod.profile);
  }
  if (entry.pending && !pod.nominated_node.empty() && pod.requires_cores() && !pod.terminating) {
    AddToNode(pod.nominated_node, pod, NodePod::State::kNominated, "");
  } else {
    RemoveFromNode(entry.nominated_node, pod.key, true);
  }
}

void Cache::RemovePod(const PodInfo& pod) {
  MarkEnded(FindNode(pod.node), pod.key);
  ErasePod(pod.key);
  requests_.RemovePod(pod.key);
}

void Cache::ErasePod(PodKey pod) {
  const auto found = pods_.find(pod);
  if (found == pods_.end()) return;
  RemoveFromNode(found->second.node, pod, false);
  RemoveFromNode(found->second.nominated_node, pod, true);
  pods_.erase(found);
  expiries_.erase(pod);
}

void Cache::BeginPodList() {
  ++pod_list_;
  requests_.BeginPodList();
}

void Cache::EndPodList() {
  requests_.EndPodList();
  std::vector<PodKey> gone;
  for (const auto& [pod, entry] : pods_) {
    if (entry.pod_list != pod_list_) gone.push_back(pod);
  }
  for (const PodKey pod : gone) {
    MarkEnded(pods_.at(pod).node, pod);
    ErasePod(pod);
  }
}

const PodInfo* Cache::FindPendingPod(PodKey pod) const {
  const auto found = pods_.find(pod);
  return found == pods_.end() ? nullptr : found->second.pending.get();
}

NodeId Cache::AssignedNode(PodKey pod) const {
  const auto found = pods_.find(pod);
  if (found == pods_.end() || found->second.state == PodState::kExpected) return kUnknownNode;
  return found->second.node;
}

void Cache::ExpectPod(const PodInfo& pod, std::string_view node, Time expiry, std::string placement) {
  // Anyone who may call the extender can make pods up.
  constexpr size_t kMaxInFlight = 10'000;
  if (expiries_.size() >= kMaxInFlight || AssignedNode(pod.key) != kUnknownNode || FindNode(node) == kUnknownNode)
    return;
  PodEntry& entry = pods_[pod.key];
  entry.pod_list = pod_list_;
  entry.state = PodState::kExpected;
  expiries_[pod.key] = expiry;
  AddToNode(node, pod, NodePod::State::kExpected, std::move(placement));
}

void Cache::AssumePod(const PodInfo& pod, std::string_view node, std::string placement, Time expiry) {
  PodEntry& entry = pods_[pod.key];
  if (entry.state == PodState::kBound) return;
  // A list that is under way may be older than the pod.
  entry.pod_list = pod_list_;
  entry.state = PodState::kAssumed;
  expiries_[pod.key] = expiry;
  AddToNode(node, pod, NodePod::State::kAssigned, std::move(placement));
}

void Cache::FinishBinding(PodKey pod) {
  const auto found = pods_.find(pod);
  if (found == pods_.end() || found->second.state != PodState::kAssumed) return;
  found->second.state = PodState::kBound;
  found->second.pending.reset();
  RemoveFromNode(found->second.nominated_node, pod, true);
  expiries_.erase(pod);
}

void Cache::ReturnToPending(PodKey pod, PodState from) {
  const auto found = pods_.find(pod);
  if (found == pods_.end() || found->second.state != from) return;
  found->second.state = PodState::kPending;
  RemoveFromNode(found->second.node, pod, false);
  expiries_.erase(pod);
  if (!found->second.pending) ErasePod(pod);
}

void Cache::ExpirePods(Time now) {
  std::vector<PodKey> expired;
  for (const auto& [pod, expiry] : expiries_) {
    if (expiry <= now) expired.push_back(pod);
  }
  for (const PodKey pod : expired) {
    // An expected pod takes no claimable cores, but may have kept out a pod of its gang.
    improved_nodes_.insert(pods_.at(pod).node);
    ReturnToPending(pod, pods_.at(pod).state);
  }
}

void Cache::UpsertDisruptionBudget(const std::shared_ptr<const kube::PodDisruptionBudget>& budget) {
  budgets_[budget->key()] = budget;
}

bool Cache::ViolatesDisruptionBudget(const std::vector<const NodePod*>& victims) const {
  std::map<const kube::PodDisruptionBudget*, int64_t> disruptions;
  for (const NodePod* victim : victims) {
    const std::string prefix = victim->profile->in_namespace + "/";
    for (auto next = budgets_.lower_bound(prefix); next != budgets_.end() && next->first.starts_with(prefix); ++next) {
      const kube::PodDisruptionBudget& budget = *next->second;
      if (!budget.selector || !budget.selector->Matches(victim->profile->labels)) continue;
      ++disruptions[&budget];
      if (disruptions[&budget] > budget.disruptions_allowed) return true;
    }
  }
  return false;
}

}  // namespace assay::extender
