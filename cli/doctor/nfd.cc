#include "agent/plan/cluster_inputs.h"
#include "cli/cluster.h"
#include "cli/doctor/check.h"
#include "publisher/ownership.h"

namespace assay::cli::doctor {

Result<Findings> CheckRules(const Cluster& cluster) {
  const auto sets = cluster.client.ListAll(RuleCollection(), ParseRuleObject);
  if (!sets && sets.error().not_found()) {
    return Findings{{Severity::kWarning, "the cluster has no NodeFeatureRule CRD, so only rule files apply",
                     "set crds.install in the chart"}};
  }
  ASSAY_TRY(sets);
  Findings findings;
  for (const RuleSet& set : *sets) {
    for (const Problem& error : set.Errors()) {
      findings.push_back({Severity::kError, error.message, "correct it, and try it with assay rules test -f FILE"});
    }
  }
  return findings;
}

Result<Findings> CheckNfd(const Cluster& cluster) {
  std::map<std::string, std::vector<std::string>> by_instance;
  for (const kube::Node& node : cluster.nodes) {
    if (!node.annotations.contains(OwnershipKey(cluster.instance))) continue;
    for (const std::string& instance : NfdInstancesOn(node.annotations)) by_instance[instance].push_back(node.name);
  }
  Findings findings;
  for (const auto& [instance, nodes] : by_instance) {
    const std::string setting = instance.empty() ? "" : fmt::format("set nfd.instance: {}, ", instance);
    findings.push_back({Severity::kWarning, "Node Feature Discovery also writes to " + SomeOf(nodes),
                        fmt::format("to finish the move, {}stop its master and remove it as assay migrate says; to "
                                    "keep both, set nfd.labels: false",
                                    setting)});
  }
  return findings;
}

}  // namespace assay::cli::doctor
