#include "cli/cluster.h"
#include "cli/doctor/check.h"
#include "labels/devices/offer.h"

namespace assay::cli::doctor {

Result<Findings> CheckDevices(const Cluster& cluster) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> by_reason;
  for (const kube::Node& node : cluster.nodes) {
    const auto annotation = node.annotations.find(kDevicesAnnotation);
    if (annotation == node.annotations.end()) continue;
    const auto skipped = ParseSkippedFamilies(annotation->second);
    for (const auto& [family, reason] : skipped ? *skipped : StringMap{{"some", skipped.error().message}}) {
      by_reason[{family, reason}].push_back(node.name);
    }
  }
  Findings findings;
  for (const auto& [cause, nodes] : by_reason) {
    findings.push_back({false,
                        fmt::format("{} devices are skipped on {}: {}", cause.first, SomeOf(nodes), cause.second),
                        "if that is as it should be, set the family to never in devices.offer"});
  }
  return findings;
}

}  // namespace assay::cli::doctor
