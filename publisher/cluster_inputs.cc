#include "publisher/cluster_inputs.h"

#include "base/log.h"
#include "base/names.h"
#include "labels/rules/read_rules.h"

namespace assay {
namespace {

constexpr std::string_view kNfdApi = "/apis/nfd.k8s-sigs.io/v1alpha1";

template <class T>
Result<Listing> ListInto(kube::Client& client, const kube::Collection& collection, T (*parse)(const Value&),
                         std::vector<T>& objects) {
  auto listed = client.ListAll(collection, parse);
  if (!listed && listed.error().not_found()) return Listing::kNotServed;
  ASSAY_ASSIGN(objects, std::move(listed));
  return Listing::kComplete;
}

}  // namespace

kube::Collection RuleCollection() { return {.api = std::string(kNfdApi), .resource = "nodefeaturerules"}; }

kube::Collection NodeFeaturesOf(const std::string& node) {
  // No object can carry a name that is too long for a label, and the server would refuse to look for one.
  const std::string selector = IsLabelValue(node) ? fmt::format("{}={}", kNodeFeatureNodeLabel, node)
                                                  : fmt::format("{0},!{0}", kNodeFeatureNodeLabel);
  return {.api = std::string(kNfdApi), .resource = "nodefeatures", .label_selector = selector};
}

RuleSet ParseRuleObject(const Value& object) {
  return ReadRuleObject(Field(object, "NodeFeatureRule " + object["metadata"]["name"].text()));
}

NodeFeature ParseNodeFeatureObject(const Value& object) {
  const Value& metadata = object["metadata"];
  NodeFeature read = ReadNodeFeature(
      Field(object, fmt::format("NodeFeature {}/{}", metadata["namespace"].text(), metadata["name"].text())));
  if (read.from_nfd_worker) DropWorkerContent(read);
  return read;
}

void AddNamespaceLabels(kube::Client& client, const PublishPolicy& policy, std::vector<NodeFeature>& objects) {
  if (!policy.node_feature_namespaces.NeedsLabels()) return;
  for (NodeFeature& object : objects) {
    const auto space = client.Get({.api = "/api/v1", .resource = "namespaces"}, object.namespace_name);
    if (!space) LogWarning("{}", space.error().message);
    if (space) object.namespace_labels = (*space)["metadata"]["labels"].ToStringMap();
  }
}

Result<ClusterInputs> ListClusterInputs(kube::Client& client, const std::string& node, ClusterInputChoice choice,
                                        const PublishPolicy& policy) {
  ClusterInputs inputs;
  if (choice.rules) {
    ASSAY_ASSIGN(inputs.rule_listing, ListInto(client, RuleCollection(), ParseRuleObject, inputs.rules));
  }
  if (choice.node_features) {
    ASSAY_ASSIGN(inputs.node_feature_listing,
                 ListInto(client, NodeFeaturesOf(node), ParseNodeFeatureObject, inputs.node_features));
    AddNamespaceLabels(client, policy, inputs.node_features);
  }
  return inputs;
}

}  // namespace assay
