#pragma once

#include <string>

#include "agent/config/config.h"
#include "lib/kube/informer.h"

// NFD's custom resources, from the API server to ClusterInputs.
namespace assay {

constexpr std::string_view kNfdApi = "/apis/nfd.k8s-sigs.io/v1alpha1";

// Every NodeFeatureRule; every NodeFeature that names a node; and those of one node alone.
kube::Collection RuleCollection();
kube::Collection AllNodeFeatures();
kube::Collection NodeFeaturesOf(const std::string& node);
RuleSet ParseRuleObject(const Value& object);
NodeFeature ParseNodeFeatureObject(const Value& object);

// How an Informer reads each kind, within the kind's limit on memory.
kube::InformerOptions<RuleSet> RuleInformerOptions();
kube::InformerOptions<NodeFeature> NodeFeatureInformerOptions();

// An object that was skipped for its size counts as invalid, so what it has published stays.
ClusterInputs MakeClusterInputs(const kube::Informer<RuleSet>::Snapshot& rules,
                                const kube::Informer<NodeFeature>::Snapshot& node_features);

// Nothing, and a warning, if they cannot be had.
std::optional<StringMap> FetchNamespaceLabels(kube::Client& client, const std::string& name);
// Fills in the labels of each object's namespace, if the policy asks for them. Where they cannot be had, what that
// object published stays as it is.
void AddNamespaceLabels(kube::Client& client, const PublishPolicy& policy, std::vector<NodeFeature>& objects);

// For a run that does not watch.
Result<ClusterInputs> ListClusterInputs(kube::Client& client, const std::string& node, const Config& config);

}  // namespace assay
