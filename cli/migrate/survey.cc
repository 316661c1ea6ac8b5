#include "cli/migrate/survey.h"

#include "agent/plan/cluster_inputs.h"
#include "publisher/ownership.h"

namespace assay::cli::migrate {

kube::Collection NfdCollection(std::string_view group, std::string resource) {
  return {fmt::format("/apis/{}/v1alpha1", group), std::move(resource)};
}

Status ListIfServed(kube::Client& client, const kube::Collection& collection,
                    const std::function<void(const Value&)>& visit) {
  Status listed = client.ListRestarting(collection, [] {}, visit);
  if (!listed && listed.error().not_found()) return {};
  return listed;
}

Result<Survey> SurveyCluster(kube::Client& client, const NfdSettings& settings, const WorkerPools& pools) {
  Survey survey;
  for (const std::string_view group : {kNfdGroup, kOpenShiftNfdGroup}) {
    const auto add = [&](const Value& object) {
      const kube::ManagedObject metadata = kube::ParseManagedObject(object);
      const auto rules = std::make_shared<const RuleSet>(ParseRuleObject(object));
      const bool is_openshifts = group == kOpenShiftNfdGroup;
      Survey::RuleObject& known =
          survey.rule_objects
              .try_emplace(metadata.name, Survey::RuleObject{InstallerOf(metadata), is_openshifts, rules})
              .first->second;
      if (is_openshifts && !known.must_be_copied) known.is_in_both_groups = true;
      if (is_openshifts && *known.rules != *rules) known.differs_between_groups = true;
    };
    ASSAY_TRY(ListIfServed(client, NfdCollection(group, "nodefeaturerules"), add));
  }

  Status in_right_pool;
  const auto add_node = [&](const Value& object) {
    const kube::Node node = kube::ParseNode(object);
    if (in_right_pool) in_right_pool = CheckPoolOfNode(pools, settings.workers, node);
    const Ownership owned = OwnedByNfd(node.annotations, settings.master.instance);
    for (const auto& [key, origin] : owned.labels) survey.labels.insert(key);
    for (const auto& [key, origin] : owned.resources) survey.resources.insert(key);
    for (const std::string& instance : NfdInstancesOn(node.annotations)) {
      if (instance != settings.master.instance) survey.other_instances[instance].insert(node.name);
    }
  };
  // Only the check of pools needs more than the metadata, namely the taints.
  const kube::Collection nodes = pools.pools.empty() ? kube::Nodes().MetadataOnly() : kube::Nodes();
  ASSAY_TRY(client.ListRestarting(nodes, [] {}, add_node));
  ASSAY_TRY(in_right_pool);
  return survey;
}

}  // namespace assay::cli::migrate
