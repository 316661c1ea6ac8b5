#include "agent/plan/cluster_inputs.h"

#include "labels/rules/read_rules.h"
#include "lib/base/log.h"
#include "lib/base/names.h"
#include "lib/base/size_budget.h"

namespace assay {
namespace {

Listing ToListing(kube::SyncState state) {
  if (state == kube::SyncState::kSynced) return Listing::kComplete;
  return state == kube::SyncState::kMissing ? Listing::kNotServed : Listing::kPending;
}

void AddUnnamedFault(OriginKind kind, Desired& faults) {
  faults.problems.push_back(
      {Origin(kind).text(), "more objects are skipped for their size than can be listed; delete some"});
  faults.incomplete_sources.AddAll(kind);
}

}  // namespace

kube::Collection RuleCollection() { return {.api = std::string(kNfdApi), .resource = "nodefeaturerules"}; }

kube::Collection AllNodeFeatures() {
  return {
      .api = std::string(kNfdApi), .resource = "nodefeatures", .label_selector = std::string(kNodeFeatureNodeLabel)};
}

kube::Collection NodeFeaturesOf(const std::string& node) {
  // No object can carry a name that is too long for a label, and the server would refuse to look for one.
  const std::string selector = IsLabelValue(node) ? fmt::format("{}={}", kNodeFeatureNodeLabel, node)
                                                  : fmt::format("{0},!{0}", kNodeFeatureNodeLabel);
  kube::Collection collection = AllNodeFeatures();
  collection.label_selector = selector;
  return collection;
}

RuleSet ParseRuleObject(const Value& object) {
  return ReadRuleObject(Field(object, "NodeFeatureRule " + kube::KeyOf(object)));
}

NodeFeature ParseNodeFeatureObject(const Value& object) {
  NodeFeature read = ReadNodeFeature(Field(object, "NodeFeature " + kube::KeyOf(object)));
  if (read.from_nfd_worker) DropWorkerContent(read);
  return read;
}

kube::InformerOptions<RuleSet> RuleInformerOptions() {
  return {.transform = ParseRuleObject, .merge = NextVersion, .size_of = &RuleSet::Size, .max_bytes = kMaxRuleBytes};
}

kube::InformerOptions<NodeFeature> NodeFeatureInformerOptions() {
  return {.transform = ParseNodeFeatureObject, .size_of = &NodeFeature::Size, .max_bytes = kMaxNodeFeatureBytes};
}

ClusterInputs MakeClusterInputs(const kube::Informer<RuleSet>::Snapshot& rules,
                                const kube::Informer<NodeFeature>::Snapshot& node_features) {
  ClusterInputs inputs{.rule_listing = ToListing(rules.state), .node_feature_listing = ToListing(node_features.state)};
  for (const auto& [name, set] : rules.objects) inputs.rules.push_back(set);
  for (const std::string& name : rules.skipped) {
    inputs.rules.push_back(std::make_shared<const RuleSet>(RuleSet{
        .name = name,
        .error = Invalid("NodeFeatureRule {}: {}", name, SkippedForSize("NodeFeatureRules", kMaxRuleBytes)).value()}));
  }
  if (rules.skipped_unnamed) AddUnnamedFault(OriginKind::kRule, inputs.faults);

  for (const auto& [key, object] : node_features.objects) inputs.node_features.push_back(*object);
  for (const std::string& key : node_features.skipped) {
    const auto [space, name] = *Cut(key, '/');
    inputs.node_features.push_back(
        {.namespace_name = std::string(space),
         .name = std::string(name),
         .error = Invalid("NodeFeature {}: {}", key, SkippedForSize("NodeFeatures of the node", kMaxNodeFeatureBytes))
                      .value()});
  }
  if (node_features.skipped_unnamed) AddUnnamedFault(OriginKind::kNodeFeature, inputs.faults);
  return inputs;
}

std::optional<StringMap> FetchNamespaceLabels(kube::Client& client, const std::string& name) {
  const auto space = client.Get(kube::Namespaces(), name, kube::ParseObjectMeta);
  if (space) return space->labels;
  LogWarning("{}", space.error().message);
  return std::nullopt;
}

void AddNamespaceLabels(kube::Client& client, const PublishPolicy& policy, std::vector<NodeFeature>& objects) {
  if (!policy.NeedsNamespaceLabels()) return;
  for (NodeFeature& object : objects) {
    if (auto labels = FetchNamespaceLabels(client, object.namespace_name)) object.namespace_labels = std::move(labels);
  }
}

Result<ClusterInputs> ListClusterInputs(kube::Client& client, const std::string& node, const Config& config) {
  kube::Informer<RuleSet>::Snapshot rules{kube::SyncState::kSynced};
  kube::Informer<NodeFeature>::Snapshot node_features{kube::SyncState::kSynced};
  if (config.nfd.rules) {
    ASSAY_ASSIGN(rules, kube::Informer<RuleSet>::ListOnce(client, RuleCollection(), RuleInformerOptions()));
  }
  if (config.nfd.node_features) {
    ASSAY_ASSIGN(node_features,
                 kube::Informer<NodeFeature>::ListOnce(client, NodeFeaturesOf(node), NodeFeatureInformerOptions()));
  }
  ClusterInputs inputs = MakeClusterInputs(rules, node_features);
  AddNamespaceLabels(client, config.labels.policy, inputs.node_features);
  return inputs;
}

}  // namespace assay
