#pragma once

#include <optional>
#include <vector>

#include "kube/node.h"
#include "publisher/node_changes.h"
#include "publisher/node_patch.h"
#include "publisher/node_plan.h"

namespace assay {

// Brings one Node to a goal. Compares first, and sends nothing when there is no difference.
class NodePublisher {
 public:
  struct Outcome {
    bool wrote = false;
    std::vector<NodeChange> changes;
    std::vector<Problem> conflicts;
  };

  explicit NodePublisher(kube::Client& client) : client_(client) {}

  // `seen` is the Node as last read or watched; it may lag behind.
  Result<Outcome> Publish(const kube::Node& seen, const NodeGoal& goal);

 private:
  Result<kube::Node> Send(const std::string& name, NodePatch patch);
  Result<Outcome> TryOut(const kube::Node& node, const NodeGoal& goal);

  kube::Client& client_;
  std::string uid_;
  // Until the watch catches up: the Node after our last write, and the versions that it has replaced.
  std::optional<kube::Node> newer_;
  StringSet superseded_;
  Ownership remembered_;
  std::string remembered_instance_;
};

}  // namespace assay
