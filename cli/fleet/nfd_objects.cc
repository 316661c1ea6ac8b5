#include "cli/fleet/nfd_objects.h"

#include "lib/base/names.h"
#include "publisher/ownership.h"

namespace assay::cli {
namespace {

// More would make the request's URL too long.
constexpr size_t kMaxNamesInSelector = 50;

// Nothing for all nodes.
Result<std::optional<StringSet>> NamesOfSelection(kube::Client& client, const NodeSelection& nodes) {
  if (nodes.label_selector.empty()) return nodes.names.empty() ? std::nullopt : std::optional(nodes.names);
  StringSet names;
  const auto add = [&names](const Value& node) { names.insert(kube::KeyOf(node)); };
  ASSAY_TRY(client.ListRestarting(kube::Nodes().WithLabels(nodes.label_selector).MetadataOnly(), [] {}, add));
  return std::optional(std::move(names));
}

// May have those of other nodes too.
kube::Collection NodeFeaturesCovering(StringSet names) {
  std::erase_if(names, [](const std::string& name) { return !IsLabelValue(name); });
  if (names.empty() || names.size() > kMaxNamesInSelector) return AllNodeFeatures();
  return AllNodeFeatures().WithLabels(fmt::format("{} in ({})", kNodeFeatureNodeLabel, Join(names, ",")));
}

}  // namespace

Result<FleetNfdObjects> FleetNfdObjects::List(kube::Client& client, const NodeSelection& nodes,
                                              const std::function<bool(const Value&)>& take) {
  FleetNfdObjects objects(client);
  ASSAY_ASSIGN(objects.rules_, kube::Informer<RuleSet>::ListOnce(client, RuleCollection(), RuleInformerOptions()));
  ASSAY_ASSIGN(const std::optional<StringSet> names, NamesOfSelection(client, nodes));
  const kube::Collection collection = names ? NodeFeaturesCovering(*names) : AllNodeFeatures();
  const auto add = [&](const Value& object) {
    if (names && !names->contains(kube::ValueOf(kube::ParseObjectMeta(object).labels, kNodeFeatureNodeLabel))) return;
    if (take && take(object)) return;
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
  if (!config.labels.policy.NeedsNamespaceLabels()) return inputs;
  for (NodeFeature& object : inputs.node_features) {
    const auto [known, is_new] = namespace_labels_.try_emplace(object.namespace_name);
    if (is_new) known->second = FetchNamespaceLabels(*client_, object.namespace_name);
    object.namespace_labels = known->second;
  }
  return inputs;
}

ClusterFacts FleetNfdObjects::FactsFor(const kube::Node& node, const Config& config) const {
  return {.objects = For(node.name, config), .history = RuleHistoryOf(node, config.instance).value_or(RuleHistory())};
}

}  // namespace assay::cli
