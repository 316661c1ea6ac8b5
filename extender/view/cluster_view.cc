#include "extender/view/cluster_view.h"

#include <algorithm>
#include <iterator>
#include <thread>
#include <utility>

#include "allocator/cores/pod_plan.h"

namespace assay::extender {
namespace {

// A scheduler at its default rate of requests can be many seconds behind with its bindings.
constexpr std::chrono::seconds kExpectedPodLifetime(30);
// The API server gives up any request by then.
constexpr std::chrono::seconds kAssumedPodLifetime(60);
// The scheduler has a pod wait so long for the rest of its gang.
constexpr std::chrono::minutes kGangPodLifetime(5);
// The scheduler stops at a sample only once so many nodes have passed its own filters.
constexpr size_t kSmallestSample = 100;

// Callers can make pods up, so a pod that is kept on their word alone must be small.
bool SmallEnoughToKeep(const PodInfo& pod) {
  constexpr size_t kMaxContainers = 16;
  return !pod.profile || pod.profile->request.containers.size() <= kMaxContainers;
}

// The text of kPlacementAnnotation, or nothing if the pod does not fit. The daemon follows the placement, so the
// placement must already be near the devices.
std::string PlanPlacement(const PodInfo& pod, const CoreReport& report, const DeviceNumaNodes& devices) {
  PodRequest near_devices = pod.profile->request;
  for (ContainerRequest& container : near_devices.containers) {
    const auto allocated = devices.find(container.name);
    container.core_request.near |= allocated == devices.end() ? NumaNodesWith(pod.devices, report) : allocated->second;
  }
  auto plan = PlanPod(report, pod.in_namespace, near_devices);
  // The search is bounded, and the devices change its order.
  if (!plan) plan = PlanPod(report, pod.in_namespace, pod.profile->request);
  return plan ? FormatPlacementHint(ToPlacementHint(*plan, report.map, pod.profile->request)) : "";
}

bool AnyIsUnbound(const Victims& victims, const Cache& cache) {
  return std::ranges::any_of(
      victims.uids, [&cache](const std::string& uid) { return cache.FindPendingPod(PodKeyOf(uid)) != nullptr; });
}

std::vector<NodeId> FeasibleNodes(std::span<const NodeId> ids, const std::vector<NodeStatus>& statuses) {
  std::vector<NodeId> feasible;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (!statuses[i]) feasible.push_back(ids[i]);
  }
  return feasible;
}

// Fails the nodes that have passed so far, but for those with `kept` set. That has one item for each of them.
void KeepOnly(const std::vector<bool>& kept, std::vector<NodeStatus>& statuses) {
  const NodeStatus not_chosen =
      std::make_shared<FilterFailure>(kNotChosen, "node(s) were skipped for one that suits the pod's cores better");
  auto next = kept.begin();
  for (NodeStatus& status : statuses) {
    if (!status && !*next++) status = not_chosen;
  }
}

}  // namespace

void ClusterView::UpdateCache(const std::function<void(Cache&)>& update) {
  const MutexLock lock(mutex_);
  update(cache_);
}

void ClusterView::UpsertPod(const PodInfo& pod, const MilliResources& requests) {
  const MutexLock lock(mutex_);
  cache_.UpsertPod(pod);
  if (!pod.finished) cache_.requests().UpsertPod(pod.key, pod.node, requests);
  if (pod.node.empty() && !pod.finished) return;
  unschedulable_.Remove(pod.key);
  nominations_.Remove(pod.key, cache_);
}

void ClusterView::RemovePod(const PodInfo& pod) {
  const MutexLock lock(mutex_);
  cache_.RemovePod(pod);
  unschedulable_.Remove(pod.key);
  nominations_.Remove(pod.key, cache_);
}

void ClusterView::UpsertRuntimeClass(const kube::RuntimeClass& runtime_class) {
  const MutexLock lock(mutex_);
  cache_.UpsertRuntimeClass(runtime_class);
  if (cache_.synced()) unschedulable_.RequeueWithRuntimeClass(runtime_class.name);
}

void ClusterView::MarkSynced(SyncedResource resource) {
  const MutexLock lock(mutex_);
  if (cache_.synced()) return;
  cache_.MarkSynced(resource);
  if (cache_.synced()) unschedulable_.RequeueAll();
}

bool ClusterView::synced() const {
  const MutexLock lock(mutex_);
  return cache_.synced();
}

ClusterView::Size ClusterView::size() const {
  const MutexLock lock(mutex_);
  return {cache_.node_count(), cache_.pod_count(), unschedulable_.size()};
}

std::optional<PodInfo> ClusterView::FindPendingPod(std::string_view uid) const {
  const MutexLock lock(mutex_);
  const PodInfo* pod = cache_.FindPendingPod(PodKeyOf(uid));
  if (pod == nullptr) return std::nullopt;
  return *pod;
}

std::vector<NodeStatus> ClusterView::Filter(const PodInfo& pod, NodeNames nodes, Time now) {
  const MutexLock lock(mutex_);
  unschedulable_.Remove(pod.key);
  cache_.ForgetExpectedPod(pod.key);
  CycleState state = cache_.PreFilter(pod);
  std::vector<NodeStatus> statuses(nodes.size());
  std::vector<NodeId> ids;
  const bool filtered = AnyFilterApplies(state);
  if (filtered || pod.profile) ids = cache_.FindNodes(nodes);
  if (filtered) statuses = NodeFilter(cache_, state).FilterAll(ids);
  if (nodes.empty() || !SmallEnoughToKeep(pod)) return statuses;
  const auto feasible = std::count(statuses.begin(), statuses.end(), nullptr);
  if (feasible == 0) {
    unschedulable_.Add(std::move(state), ids, now);
  } else if (pod.gang() != 0 && pod.requires_cores()) {
    ExpectOnBestNode(state, ids, statuses, now);
  } else if (pod.profile && !pod.profile->has_preferences && std::cmp_greater(feasible, kSmallestSample)) {
    // The scheduler would spend most of its time on reading and scoring nodes that the pod's cores speak against.
    const std::vector<NodeId> passed = FeasibleNodes(ids, statuses);
    const NodeScores scores = NormalizeScores(CollectScoreInputs(cache_, state, passed), strategy_);
    if (scores.best) KeepOnly(Shortlist(cache_, passed, scores, kSmallestSample), statuses);
  } else if (feasible == 1 && pod.profile) {
    // With a single node, the scheduler asks for no scores.
    const size_t only = std::find(statuses.begin(), statuses.end(), nullptr) - statuses.begin();
    cache_.ExpectPod(pod, nodes[only], now + kExpectedPodLifetime);
  }
  return statuses;
}

// The scheduler binds a gang when it has placed all of it, and does not say where. The next pod's verdict depends on
// that, so this pod is left no choice. Its very cores are held, since the binds come in any order.
void ClusterView::ExpectOnBestNode(const CycleState& state, std::span<const NodeId> ids,
                                   std::vector<NodeStatus>& statuses, Time now) {
  const std::vector<NodeId> passed = FeasibleNodes(ids, statuses);
  const size_t best = NormalizeScores(CollectScoreInputs(cache_, state, passed), strategy_).best.value_or(0);
  std::vector<bool> kept(passed.size());
  kept[best] = true;
  KeepOnly(kept, statuses);
  const NodeInfo& node = cache_.node(passed[best]);
  const std::string placement = PlanPlacement(state.pod, NodeFilter(cache_, state).RoomOn(node), {});
  cache_.ExpectPod(state.pod, node.last_report->name, now + kGangPodLifetime, placement);
}

void ClusterView::LookBeyondSample(const PodInfo& pod, const kube::Pod& object, NodeNames nodes,
                                   std::vector<NodeStatus>& statuses, Time now) {
  const bool any_feasible = std::find(statuses.begin(), statuses.end(), nullptr) != statuses.end();
  const bool best_effort = pod.profile && !pod.requires_cores();
  if (nodes.size() < kSmallestSample || (any_feasible && !best_effort) || !SmallEnoughToKeep(pod)) return;
  const std::string own_nomination = OwnNominationOf(object);
  const bool nominated_by_scheduler = own_nomination != object.status.nominated_node_name;
  if (nominated_by_scheduler) return;

  const MutexLock lock(mutex_);
  const CycleState state = cache_.PreFilter(pod);
  const std::vector<NodeId> ids = cache_.FindNodes(nodes);
  const auto has_idle_cores = [](const ScoreInputs& node) { return node.idle_share == ScoreInputs::Share::kAll; };
  if (std::ranges::any_of(CollectScoreInputs(cache_, state, FeasibleNodes(ids, statuses)), has_idle_cores)) return;
  const auto known = std::ranges::find_if(ids, [](NodeId id) { return id != kUnknownNode; });
  if (known == ids.end()) return;

  const InTreeFilter in_tree(object, cache_.node(*known).last_report->traits);
  unschedulable_.SetInTreeFilter(pod.key, in_tree);
  const NodeSearch search{
      .state = state, .in_tree = in_tree, .strategy = strategy_, .needs_idle_cores = any_feasible, .offered = ids};
  // The scheduler takes a sample only when the nominated node has failed.
  nominations_.Choose(search, cache_.FindNode(own_nomination), cache_, now);
  if (any_feasible && nominations_.HoldBack(pod.key, now)) KeepOnly(std::vector<bool>(nodes.size()), statuses);
}

std::vector<uint8_t> ClusterView::Score(const PodInfo& pod, NodeNames nodes, Time now) {
  if (!pod.profile) return {};
  const MutexLock lock(mutex_);
  cache_.ForgetExpectedPod(pod.key);
  const std::vector<ScoreInputs> inputs = CollectScoreInputs(cache_, cache_.PreFilter(pod), cache_.FindNodes(nodes));
  NodeScores result = NormalizeScores(inputs, strategy_);
  if (result.best && SmallEnoughToKeep(pod)) cache_.ExpectPod(pod, nodes[*result.best], now + kExpectedPodLifetime);
  return std::move(result.scores);
}

std::vector<std::optional<Victims>> ClusterView::Preempt(const PodInfo& pod, NodeNames nodes,
                                                         std::vector<Victims> proposed, Time now) {
  const MutexLock lock(mutex_);
  std::vector<std::optional<Victims>> amended(nodes.size());
  // The scheduler preempts as soon as its sample has failed, though the nominated node has room with no eviction.
  if (nominations_.HoldBack(pod.key, now)) return amended;
  const CycleState state = cache_.PreFilter(pod);
  NodeFilter filter(cache_, state);
  // Each node takes dozens of searches, in the square of the containers. The scheduler offers other nodes next time.
  const int64_t containers = pod.requires_cores() ? std::ssize(pod.profile->request.containers) : 0;
  int64_t budget = 4096;
  for (size_t i = 0; i < nodes.size() && budget > 0; ++i) {
    const NodeInfo& node = cache_.node(cache_.FindNode(nodes[i]));
    if (filter.FilterVacant(node) != nullptr) continue;
    budget -= containers * containers;
    amended[i] = SelectVictimsOnNode(cache_, node, pod, std::move(proposed[i]));
    // The scheduler does not count an assumed pod whose binding is in doubt, and one unknown victim fails its call.
    if (amended[i] && AnyIsUnbound(*amended[i], cache_)) amended[i].reset();
  }
  if (std::ranges::any_of(amended, [](const auto& victims) { return victims && !victims->uids.empty(); })) {
    nominations_.LeaveToScheduler(pod.key, cache_);
  }
  return amended;
}

tl::expected<std::string, FilterFailure> ClusterView::Reserve(const PodInfo& pod, std::string_view node,
                                                              const DeviceNumaNodes& devices, Time now) {
  const MutexLock lock(mutex_);
  cache_.ForgetExpectedPod(pod.key);
  if (cache_.AssignedNode(pod.key) != kUnknownNode) {
    // Moving the assumed pod would leave the earlier binding, which may yet be written, without its cores.
    return tl::unexpected(FilterFailure(kWaiting, "node must wait for an earlier bind, whose outcome is unknown"));
  }
  const CycleState state = cache_.PreFilter(pod);
  const NodeInfo& info = cache_.node(cache_.FindNode(node));
  NodeFilter filter(cache_, state);
  if (const NodeStatus failure = filter.FilterExactly(info)) return tl::unexpected(*failure);
  std::string placement;
  if (pod.requires_cores()) placement = PlanPlacement(state.pod, filter.RoomOn(info), devices);
  if (pod.profile) cache_.AssumePod(pod, node, placement, now + kAssumedPodLifetime);
  return placement;
}

void ClusterView::FinishBinding(PodKey pod) {
  const MutexLock lock(mutex_);
  cache_.FinishBinding(pod);
}

void ClusterView::Unreserve(PodKey pod) {
  const MutexLock lock(mutex_);
  cache_.ForgetAssumedPod(pod);
}

std::vector<PodName> ClusterView::TakePodsToRequeue(Time now) {
  std::set<NodeId> improved;
  {
    const MutexLock lock(mutex_);
    cache_.ExpirePods(now);
    unschedulable_.Expire(now);
    improved = cache_.TakeImprovedNodes();
  }
  // Thousands of pods may wait, so the lock is taken for one at a time and the scheduler's calls get in between.
  for (std::optional<PodKey> next = 0; next && !improved.empty();) {
    std::this_thread::yield();
    const MutexLock lock(mutex_);
    next = unschedulable_.FilterNext(*next, cache_, improved);
  }
  const MutexLock lock(mutex_);
  std::vector<PodName> requeued = unschedulable_.TakeRequeued(cache_);
  std::ranges::move(nominations_.Expire(cache_, now), std::back_inserter(requeued));
  return requeued;
}

Nomination ClusterView::FindNomination(PodKey pod) const {
  const MutexLock lock(mutex_);
  return nominations_.Find(pod);
}

std::vector<PodName> ClusterView::TakeChangedNominations() {
  const MutexLock lock(mutex_);
  return nominations_.TakeChanged();
}

}  // namespace assay::extender
