#include <algorithm>
#include <map>

#include "agent/plan/health_record.h"
#include "cli/cluster.h"
#include "cli/doctor/check.h"
#include "lib/kube/api/resource_claim.h"
#include "names/immediate_claims.h"

namespace assay::cli::doctor {

Result<Findings> CheckDeviceHealth(const Cluster& cluster) {
  // By reason, "WHAT on NODE" and the first message.
  using Groups = std::map<FaultReason, std::pair<std::vector<std::string>, std::string>>;
  Groups faults;
  Groups warnings;
  Findings findings;
  for (const kube::Node& node : cluster.nodes) {
    const auto annotation = node.annotations.find(kHealthAnnotation);
    if (annotation == node.annotations.end()) continue;
    const auto summary = ParseHealthAnnotation(annotation->second);
    if (!summary) {
      findings.push_back({Severity::kWarning, fmt::format("{}: {}", node.name, summary.error().message),
                          "use the assay command of the daemons' release"});
      continue;
    }
    const auto add = [&node](const DeviceFaults& listed, Groups& groups) {
      for (const auto& [name, fault] : listed) {
        auto& [places, message] = groups[fault.reason];
        if (places.empty()) message = fault.message;
        places.push_back(fmt::format("{} on {}", name, node.name));
      }
    };
    add(summary->faults, faults);
    add(summary->warnings, warnings);
  }
  for (const auto& [state, groups] : {std::pair("unhealthy", &faults), std::pair("degraded", &warnings)}) {
    for (const auto& [reason, group] : *groups) {
      findings.push_back({Severity::kWarning, fmt::format("{} ({}): {}", state, ToString(reason), SomeOf(group.first)),
                          "for the first of them, " + Printable(group.second)});
    }
  }
  return findings;
}

Result<Findings> CheckImmediateClaims(const Cluster& cluster) {
  std::vector<std::string> unheld;
  const Status listed =
      cluster.client.ForEach(kube::ResourceClaims(), kube::ParseResourceClaim, [&](const kube::ResourceClaim& claim) {
        const bool held =
            std::ranges::count(claim.reserved_for, HolderName(claim.uid), &kube::ResourceClaimConsumer::name) > 0;
        if (claim.annotations.contains(kAllocateAnnotation) && !claim.terminating && !held)
          unheld.push_back(claim.key());
      });
  if (!listed && !listed.error().not_found()) return Failure(listed.error());
  if (unheld.empty()) return Findings();
  return Findings{{Severity::kWarning, "claims that ask for immediate allocation are not held: " + SomeOf(unheld),
                   "see their events; if they have none, set the chart value immediateAllocation.enabled"}};
}

}  // namespace assay::cli::doctor
