#include "cli/cluster.h"
#include "cli/doctor/check.h"
#include "publisher/cluster_inputs.h"
#include "publisher/ownership.h"

namespace assay::cli::doctor {

Result<Findings> CheckRules(const Cluster& cluster) {
  const auto sets = cluster.client.ListAll(RuleCollection(), ParseRuleObject);
  if (!sets && sets.error().not_found()) {
    return Findings{
        {false, "the cluster has no NodeFeatureRule CRD, so only rule files apply", "set crds.install in the chart"}};
  }
  ASSAY_TRY(sets);
  Findings findings;
  for (const RuleSet& set : *sets) {
    for (const Problem& error : set.Errors()) {
      findings.push_back({true, error.message, "correct it, and try it with assay rules test -f FILE"});
    }
  }
  return findings;
}

Result<Findings> CheckNfd(const Cluster& cluster) {
  std::vector<std::string> shared;
  for (const kube::Node& node : cluster.nodes) {
    if (OwnedByNfd(node.annotations, cluster.instance) != Ownership() &&
        node.annotations.contains(OwnershipKey(cluster.instance))) {
      shared.push_back(node.name);
    }
  }
  if (shared.empty()) return Findings();
  return Findings{
      {false, "Node Feature Discovery also writes to " + SomeOf(shared),
       "to finish the move, stop its master and uninstall it with --no-hooks; to keep both, set nfd.labels: false"}};
}

}  // namespace assay::cli::doctor
