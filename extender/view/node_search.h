#pragma once

#include <span>

#include "extender/core/in_tree/in_tree_filter.h"
#include "extender/core/score.h"

namespace assay::extender {

// Looks for a pod's node among all those that the cache knows, whether or not the scheduler has offered them.
struct NodeSearch {
  const CycleState& state;
  const InTreeFilter& in_tree;
  Strategy strategy = Strategy::kPack;
  // Whether a node must have the pod's best-effort cores free.
  bool needs_idle_cores = false;
  // The nodes of the filter call, none of which will do.
  std::span<const NodeId> offered;

  // `preferred` if that will do, and otherwise the node with the best score. kUnknownNode if there is none.
  NodeId Run(const Cache& cache, std::span<const NodeId> excluded, NodeId preferred) const;
};

}  // namespace assay::extender
