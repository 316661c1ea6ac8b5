#include "extender/view/cluster_view.h"

#include <algorithm>
#include <thread>

#include "allocator/cores/pod_plan.h"

namespace assay::extender {
namespace {

// A scheduler at its default rate of requests can be many seconds behind with its bindings.
constexpr std::chrono::seconds kExpectedPodLifetime(30);
// The API server gives up any request by then.
constexpr std::chrono::seconds kAssumedPodLifetime(60);

// Callers can make pods up, so a pod that is kept on their word alone must be small.
bool SmallEnoughToKeep(const PodInfo& pod) {
  constexpr size_t kMaxContainers = 16;
  return !pod.profile || pod.profile->request.containers.size() <= kMaxContainers;
}

// The text of kPlacementAnnotation, for a pod that has passed FilterExactly. The daemon follows the placement, so the
// placement must already be near the devices.
std::string PlanPlacement(const PodInfo& pod, const NodeInfo& node, const DeviceNumaNodes& devices) {
  CoreReport report = node.ProjectedReport();
  node.AdjustReportFor(pod.key, pod.profile->priority, report);
  PodRequest near_devices = pod.profile->request;
  for (ContainerRequest& container : near_devices.containers) {
    const auto allocated = devices.find(container.name);
    container.core_request.near = allocated == devices.end() ? NumaNodesWith(pod.devices, report) : allocated->second;
  }
  auto plan = PlanPod(report, pod.in_namespace, near_devices);
  // The search is bounded, and the devices change its order.
  if (!plan) plan = PlanPod(report, pod.in_namespace, pod.profile->request);
  return FormatPlacementHint(ToPlacementHint(*plan, report.map, pod.profile->request));
}

bool AnyIsUnbound(const Victims& victims, const Cache& cache) {
  return std::ranges::any_of(
      victims.uids, [&cache](const std::string& uid) { return cache.FindPendingPod(PodKeyOf(uid)) != nullptr; });
}

}  // namespace

void ClusterView::UpdateCache(const std::function<void(Cache&)>& update) {
  const MutexLock lock(mutex_);
  update(cache_);
}

void ClusterView::UpsertPod(const PodInfo& pod) {
  const MutexLock lock(mutex_);
  cache_.UpsertPod(pod);
  if (!pod.node.empty() || pod.finished) unschedulable_.Remove(pod.key);
}

void ClusterView::RemovePod(const PodInfo& pod) {
  const MutexLock lock(mutex_);
  cache_.RemovePod(pod);
  unschedulable_.Remove(pod.key);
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
  if (AnyFilterApplies(state)) {
    ids = cache_.FindNodes(nodes);
    statuses = NodeFilter(cache_, state).FilterAll(ids);
  }
  if (nodes.empty() || !SmallEnoughToKeep(pod)) return statuses;
  const auto feasible = std::count(statuses.begin(), statuses.end(), nullptr);
  if (feasible == 0) unschedulable_.Add(std::move(state), ids, now);
  if (feasible == 1 && pod.profile) {
    // With a single node, the scheduler asks for no scores.
    const size_t only = std::find(statuses.begin(), statuses.end(), nullptr) - statuses.begin();
    cache_.ExpectPod(pod, nodes[only], now + kExpectedPodLifetime);
  }
  return statuses;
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
                                                         std::vector<Victims> proposed) const {
  const MutexLock lock(mutex_);
  const CycleState state = cache_.PreFilter(pod);
  NodeFilter filter(cache_, state);
  std::vector<std::optional<Victims>> amended(nodes.size());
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
  return amended;
}

tl::expected<std::string, FilterFailure> ClusterView::Reserve(const PodInfo& pod, std::string_view node,
                                                              const DeviceNumaNodes& devices, Time now) {
  const MutexLock lock(mutex_);
  cache_.ForgetExpectedPod(pod.key);
  if (cache_.AssignedNode(pod.key) != kUnknownNode) {
    // Moving the assumed pod would leave the earlier binding, which may yet be written, without its cores.
    return tl::unexpected(FilterFailure(kWaiting, "node must wait for an earlier bind, which is in doubt"));
  }
  const CycleState state = cache_.PreFilter(pod);
  const NodeInfo& info = cache_.node(cache_.FindNode(node));
  if (const NodeStatus failure = NodeFilter(cache_, state).FilterExactly(info)) return tl::unexpected(*failure);
  std::string placement;
  if (pod.requires_cores()) placement = PlanPlacement(state.pod, info, devices);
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
  return unschedulable_.TakeRequeued(cache_);
}

}  // namespace assay::extender
