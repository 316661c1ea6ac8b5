#pragma once

#include <functional>
#include <span>

#include "extender/core/node_filter.h"
#include "extender/core/preemption.h"
#include "extender/core/score.h"
#include "extender/view/nominations.h"
#include "extender/view/unschedulable_pods.h"
#include "lib/base/mutex.h"

namespace assay::extender {

struct Policy {
  Strategy strategy = Strategy::kPack;
  // The handlers that a node is taken to have until it reports its own.
  StringSet usual_handlers = {"runc"};
};

// By container, the NUMA nodes of the devices that it was allocated.
using DeviceNumaNodes = std::map<std::string, CpuSet, std::less<>>;

// The cache, the unschedulable pods and the nominations behind one lock, with the scheduler's extension points on top.
// It does no I/O and reads no clock. Usable from any thread; no call waits for more than another's work in memory.
class ClusterView {
 public:
  using NodeNames = std::span<const std::string_view>;
  using Time = SteadyClock::time_point;
  struct Size {
    size_t nodes = 0;
    size_t pods = 0;
    size_t unschedulable_pods = 0;
  };

  explicit ClusterView(const Policy& policy) : strategy_(policy.strategy), cache_(policy.usual_handlers) {}

  // For the changes that concern the cache alone. Those below also concern the unschedulable pods.
  void UpdateCache(const std::function<void(Cache&)>& update);
  void UpsertPod(const PodInfo& pod, const MilliResources& requests);
  void RemovePod(const PodInfo& pod);
  void UpsertRuntimeClass(const kube::RuntimeClass& runtime_class);
  void MarkSynced(SyncedResource resource);

  bool synced() const;
  Size size() const;
  std::optional<PodInfo> FindPendingPod(std::string_view uid) const;

  // One status for each node. A pod that fits nowhere is remembered for TakePodsToRequeue. A pod with cores
  // passes on about a hundred nodes at most, those with the best scores. One of a gang that requires cores passes on
  // one node only, where they are held for it.
  std::vector<NodeStatus> Filter(const PodInfo& pod, NodeNames nodes, Time now);
  // After Filter, if the nodes may be a sample and none of them suits the pod: nominates one that does. Nodes that
  // passed without having the pod's best-effort cores free then fail.
  void LookBeyondSample(const PodInfo& pod, const kube::Pod& object, NodeNames nodes, std::vector<NodeStatus>& statuses,
                        Time now);
  // One score for each node, or none if nothing sets the nodes apart.
  std::vector<uint8_t> Score(const PodInfo& pod, NodeNames nodes, Time now);
  // The victims for each node; nothing for a node where no eviction would help.
  std::vector<std::optional<Victims>> Preempt(const PodInfo& pod, NodeNames nodes, std::vector<Victims> proposed,
                                              Time now);

  // Filters the node again and assumes the pod there, in one step. Gives the text of kPlacementAnnotation.
  tl::expected<std::string, FilterFailure> Reserve(const PodInfo& pod, std::string_view node,
                                                   const DeviceNumaNodes& devices, Time now);
  // The outcome of the binding. With neither, the pod stays assumed until it is seen bound, or for a minute.
  void FinishBinding(PodKey pod);
  void Unreserve(PodKey pod);

  // Forgets what has expired, and gives the unschedulable pods that are worth another try.
  std::vector<PodName> TakePodsToRequeue(Time now);

  Nomination FindNomination(PodKey pod) const;
  std::vector<PodName> TakeChangedNominations();

 private:
  void ExpectOnBestNode(const CycleState& state, std::span<const NodeId> ids, std::vector<NodeStatus>& statuses,
                        Time now) ASSAY_REQUIRES(mutex_);

  const Strategy strategy_;
  mutable Mutex mutex_;
  Cache cache_ ASSAY_GUARDED_BY(mutex_);
  UnschedulablePods unschedulable_ ASSAY_GUARDED_BY(mutex_);
  Nominations nominations_ ASSAY_GUARDED_BY(mutex_);
};

}  // namespace assay::extender
