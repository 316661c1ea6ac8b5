#include "cli/fleet/nfd_objects.h"

namespace assay::cli {

Result<FleetNfdObjects> FleetNfdObjects::List(kube::Client& client, const NodeSelection& nodes) {
  FleetNfdObjects objects(client);
  ASSAY_ASSIGN(objects.rules_, kube::Informer<RuleSet>::ListOnce(client, RuleCollection(), RuleInformerOptions()));
  const kube::Collection collection =
      nodes.names.size() == 1 ? NodeFeaturesOf(*nodes.names.begin()) : AllNodeFeatures();
  const auto add = [&objects](const Value& object) {
    const auto feature = std::make_shared<const NodeFeature>(ParseNodeFeatureObject(object));
    const auto budget = objects.node_features_.try_emplace(feature->node, kMaxNodeFeatureBytes).first;
    budget->second.Put(kube::KeyOf(object), feature, feature->Size());
  };
  const Status listed = client.ListRestarting(collection, [&objects] { objects.node_features_.clear(); }, add);
  if (!listed && !listed.error().not_found()) return Failure(listed.error());
  if (!listed) objects.node_feature_state_ = kube::SyncState::kMissing;
  return objects;
}

ClusterInputs FleetNfdObjects::For(const std::string& node, const Config& config) const {
  kube::Informer<NodeFeature>::Snapshot features{config.nfd.node_features ? node_feature_state_
                                                                          : kube::SyncState::kSynced};
  if (const auto own = node_features_.find(node); config.nfd.node_features && own != node_features_.end()) {
    features.objects = own->second.kept();
    for (const auto& [key, size] : own->second.skipped()) features.skipped.insert(key);
    features.skipped_unnamed = own->second.skipped_unnamed();
  }
  const kube::Informer<RuleSet>::Snapshot no_rules{kube::SyncState::kSynced};
  ClusterInputs inputs = MakeClusterInputs(config.nfd.rules ? rules_ : no_rules, features);
  AddNamespaceLabels(*client_, config.labels.policy, inputs.node_features);
  return inputs;
}

}  // namespace assay::cli
