#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "extender/core/cache.h"
#include "extender/core/core_fit.h"

namespace assay::extender {

// The outcome of filtering one node. Null if the pod fits.
using NodeStatus = std::shared_ptr<const FilterFailure>;

// Filters any number of nodes for one pod: the list of filters once for each NodeProfile, and then each node's free
// cores. The cache and the state must not change while it lives.
class NodeFilter {
 public:
  NodeFilter(const Cache& cache, const CycleState& state);

  // Leaves room for the expected pods of no gang. A pod of a gang always leaves room for those of its own.
  void RespectExpectedPods() { respects_expected_pods_ = true; }

  NodeStatus Filter(NodeId id);
  std::vector<NodeStatus> FilterAll(std::span<const NodeId> ids);
  // Asks the daemon's own planner, with none of CoreFit's shortcuts.
  NodeStatus FilterExactly(const NodeInfo& node);
  // Only the failures that no preemption could fix.
  NodeStatus FilterVacant(const NodeInfo& node) { return ResultFor(*node.profile).failure; }
  // The node's report with the room that is open to the pod, which must ask for cores.
  CoreReport RoomOn(const NodeInfo& node) const;

 private:
  struct ProfileResult {
    NodeStatus failure;
    CoreFit::MapState fit;
  };

  ProfileResult& ResultFor(const NodeProfile& profile);

  const Cache& cache_;
  const CycleState& state_;
  // Where the pod has cores already, from a bind whose outcome is in doubt.
  const NodeId assigned_node_;
  bool respects_expected_pods_;
  CoreFit required_;
  NodeStatus no_room_;
  std::unordered_map<const NodeProfile*, ProfileResult> by_profile_;
};

}  // namespace assay::extender
