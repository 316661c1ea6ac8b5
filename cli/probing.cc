#include "cli/probing.h"

#include "base/log.h"

namespace assay::cli {

ProbeSettings ProbeSettingsOf(const Invocation& invocation) { return {.nvml = invocation.config.nvml}; }

void WarnOfProblems(const std::vector<ProbeReport>& reports) {
  for (const ProbeReport& report : reports) {
    if (!report.failure.empty()) LogWarning("the {} probe failed: {}", report.name, report.failure);
    for (const std::string& gap : report.gaps) LogWarning("{}: {}", report.name, gap);
  }
}

Result<Inventory> ProbeWithWarnings(const Invocation& invocation, const StringSet& only) {
  ASSAY_TRY(RequireMachine(invocation.host));
  Inventory inventory;
  WarnOfProblems(ProbeMachine(invocation.host, ProbeSettingsOf(invocation), inventory, only));
  return inventory;
}

}  // namespace assay::cli
