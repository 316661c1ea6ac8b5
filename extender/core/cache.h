#pragma once

#include <deque>
#include <memory_resource>
#include <set>
#include <span>
#include <unordered_map>

#include "extender/core/filters.h"
#include "extender/core/in_tree/node_requests.h"
#include "extender/core/node_info.h"
#include "lib/base/timestamp.h"
#include "lib/kube/api/small_kinds.h"

namespace assay::extender {

// Small and dense, so that a set of nodes is a bitmap. The id of a deleted node is used again.
using NodeId = uint32_t;
// Stands for every name that is not known, and reads as a node without assay.
constexpr NodeId kUnknownNode = 0;

// The resources that must be listed before any filter can decide.
enum class SyncedResource : uint8_t { kNodes, kPods, kRuntimeClasses };

// The counterpart of kube-scheduler's cache: each node, the pods with cores that are bound, assumed, expected or
// nominated there, and the objects that pods refer to. Of a pod without cores, only its requests are kept. For one
// thread at a time.
class Cache {
 public:
  using Time = SteadyClock::time_point;

  // `usual_handlers` are those that a node is taken to have until it reports its own.
  explicit Cache(StringSet usual_handlers = {"runc"});

  void MarkSynced(SyncedResource resource) { synced_.set(static_cast<size_t>(resource)); }
  bool synced() const { return synced_.all(); }
  CycleState PreFilter(const PodInfo& pod) const;

  // Nodes.
  void UpsertNode(std::shared_ptr<const NodeReport> report);
  void RemoveNode(std::string_view name);
  NodeId FindNode(std::string_view name) const;
  std::vector<NodeId> FindNodes(std::span<const std::string_view> names) const;
  const NodeInfo& node(NodeId id) const { return nodes_[id]; }
  // For step `i` of a loop over these nodes, which otherwise spends most of its time waiting for memory. GCC would drop
  // a call, as having no effect.
  [[gnu::always_inline]] void PrefetchAhead(std::span<const NodeId> ids, size_t i) const {
    constexpr size_t kDistance = 8;
    constexpr size_t kCacheLineBytes = 64;
    if (i + kDistance >= ids.size()) return;
    const auto* bytes = reinterpret_cast<const char*>(&nodes_[ids[i + kDistance]]);
    for (size_t offset = 0; offset < sizeof(NodeInfo); offset += kCacheLineBytes) __builtin_prefetch(bytes + offset);
  }
  size_t node_count() const;
  // Every id is below this. An unused one reads as kUnknownNode does.
  size_t id_limit() const { return nodes_.size(); }
  // The nodes that may now take a pod that they refused before the last call.
  std::set<NodeId> TakeImprovedNodes();

  // Pods, as the API server has them. EndPodList removes those that were not upserted since BeginPodList.
  void UpsertPod(const PodInfo& pod);
  void RemovePod(const PodInfo& pod);
  void BeginPodList();
  void EndPodList();
  size_t pod_count() const { return pods_.size(); }
  // Null unless the pod is known to be unbound.
  const PodInfo* FindPendingPod(PodKey pod) const;
  // Where the pod is bound or assumed.
  NodeId AssignedNode(PodKey pod) const;
  // UpsertPod leaves these to the caller, since a PodInfo lacks them.
  NodeRequests& requests() { return requests_; }
  const NodeRequests& requests() const { return requests_; }

  // Expected and assumed pods are counted on a node until the API server says where they are, or until `expiry`.
  void ExpectPod(const PodInfo& pod, std::string_view node, Time expiry, std::string placement = "");
  void ForgetExpectedPod(PodKey pod) { ReturnToPending(pod, PodState::kExpected); }
  void AssumePod(const PodInfo& pod, std::string_view node, std::string placement, Time expiry);
  void FinishBinding(PodKey pod);
  void ForgetAssumedPod(PodKey pod) { ReturnToPending(pod, PodState::kAssumed); }
  void ExpirePods(Time now);

  // The objects that pods refer to. A key is "NAMESPACE/NAME".
  void UpsertRuntimeClass(const kube::RuntimeClass& object) { handlers_[object.name] = object.handler; }
  void RemoveRuntimeClass(const std::string& name) { handlers_.erase(name); }
  void UpsertClaim(const std::string& key, DeviceKinds kinds) { claims_[key] = kinds; }
  void RemoveClaim(const std::string& key) { claims_.erase(key); }
  void UpsertDisruptionBudget(const std::shared_ptr<const kube::PodDisruptionBudget>& budget);
  void RemoveDisruptionBudget(const std::string& key) { budgets_.erase(key); }
  // Whether evicting all of these pods would violate a PodDisruptionBudget.
  bool ViolatesDisruptionBudget(const std::vector<const NodePod*>& victims) const;

 private:
  // A node that does not exist has an entry while pods are counted on it.
  enum class PodState : uint8_t { kPending, kExpected, kAssumed, kBound };
  struct PodEntry {
    // Set while the API server has the pod as unbound.
    std::unique_ptr<PodInfo> pending;
    NodeId node = kUnknownNode;
    NodeId nominated_node = kUnknownNode;
    uint32_t pod_list = 0;
    PodState state = PodState::kPending;
  };

  NodeId FindOrAddNode(std::string_view name);
  void NodeChanged(NodeId id);
  // A pod is on a node at most once as nominated, and once in another state.
  void AddToNode(std::string_view node, const PodInfo& pod, NodePod::State state, std::string placement);
  void RemoveFromNode(NodeId& id, PodKey pod, bool nominated);
  // Stops counting what the node's report says of the pod.
  void MarkEnded(NodeId id, PodKey pod);
  void ReturnToPending(PodKey pod, PodState from);
  void ErasePod(PodKey pod);

  const StringSet usual_handlers_;
  std::bitset<3> synced_;

  const std::shared_ptr<const NodeReport> no_report_;
  // Each call looks up thousands of nodes. Scattered among the pods' memory, they took twice as long to find.
  std::pmr::unsynchronized_pool_resource node_memory_;
  // By NodeId. The keys of `node_ids_` point into the names, which a deque never moves.
  std::pmr::deque<NodeInfo> nodes_{&node_memory_};
  std::pmr::deque<std::pmr::string> node_names_{&node_memory_};
  std::pmr::unordered_map<std::string_view, NodeId> node_ids_{&node_memory_};
  std::vector<NodeId> unused_ids_;
  std::set<NodeId> improved_nodes_;

  Interner<PodProfile> pod_profiles_;
  std::unordered_map<PodKey, PodEntry> pods_;
  // Of the expected and assumed pods.
  std::unordered_map<PodKey, Time> expiries_;
  uint32_t pod_list_ = 0;
  NodeRequests requests_;

  StringMap handlers_;
  std::map<std::string, DeviceKinds> claims_;
  std::map<std::string, std::shared_ptr<const kube::PodDisruptionBudget>> budgets_;
};

}  // namespace assay::extender
