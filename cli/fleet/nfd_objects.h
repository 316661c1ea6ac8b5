#pragma once

#include <functional>
#include <map>
#include <string>

#include "agent/plan/cluster_inputs.h"
#include "agent/plan/discover.h"
#include "cli/fleet/reader.h"
#include "lib/base/size_budget.h"

namespace assay::cli {

// ListClusterInputs for many nodes, with one list of the rules and one of the NodeFeature objects.
class FleetNfdObjects {
 public:
  // The client must outlive the result. A NodeFeature for which `take` returns true is the caller's, and is left out.
  static Result<FleetNfdObjects> List(kube::Client& client, const NodeSelection& nodes,
                                      const std::function<bool(const Value&)>& take = nullptr);

  ClusterInputs For(const std::string& node, const Config& config) const;
  // With what the Node records of the rules' earlier runs.
  ClusterFacts FactsFor(const kube::Node& node, const Config& config) const;

 private:
  explicit FleetNfdObjects(kube::Client& client) : client_(&client) {}

  kube::Client* client_;
  kube::Informer<RuleSet>::Snapshot rules_;
  kube::SyncState node_feature_state_ = kube::SyncState::kSynced;
  std::map<std::string, SizeBudget<NodeFeature>> node_features_;
  // Of the namespaces that have been asked for.
  mutable std::map<std::string, std::optional<StringMap>> namespace_labels_;
};

}  // namespace assay::cli
