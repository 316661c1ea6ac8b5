#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "extender/core/cache.h"
#include "extender/core/in_tree/in_tree_filter.h"

namespace assay::extender {

// The pods that the filter refused on every node, and which of them to requeue. The scheduler retries a pod when it
// sees a change, but it may see the change before the extender does, and some changes never.
class UnschedulablePods {
 public:
  size_t size() const { return pods_.size(); }
  // `offered` are the nodes of the filter call. Any other node has failed one of the scheduler's own filters.
  void Add(CycleState state, std::span<const NodeId> offered, SteadyClock::time_point now);
  // For a pod that was offered only a sample: the other nodes that pass this filter count too.
  void SetInTreeFilter(PodKey pod, const InTreeFilter& filter);
  void Remove(PodKey pod) { pods_.erase(pod); }
  void Expire(SteadyClock::time_point now);

  // These requeue pods whatever room the nodes have.
  void RequeueAll();
  void RequeueWithRuntimeClass(std::string_view runtime_class);

  // Filters these nodes for the first pod from the key `from` on, and gives the key of the next pod.
  std::optional<PodKey> FilterNext(PodKey from, const Cache& cache, const std::set<NodeId>& nodes);
  // Includes the most important of the pods that FilterNext found room for: a few times as many as that room holds.
  std::vector<PodName> TakeRequeued(const Cache& cache);

 private:
  struct Entry {
    CycleState state;
    // By NodeId.
    std::vector<bool> offered;
    SteadyClock::time_point since;
    std::unique_ptr<const InTreeFilter> in_tree;
  };
  struct Candidate {
    PodKey pod = 0;
    std::vector<NodeId> feasible_nodes;
  };

  void Requeue(PodKey pod);

  std::map<PodKey, Entry> pods_;
  std::vector<Candidate> candidates_;
  std::vector<PodName> requeued_;
};

}  // namespace assay::extender
