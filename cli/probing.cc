#include "cli/probing.h"

#include "base/log.h"

namespace assay::cli {

Result<Inventory> ProbeWithWarnings(const Invocation& invocation, const StringSet& only) {
  ASSAY_TRY(RequireMachine(invocation.host));
  Inventory inventory;
  for (const ProbeReport& report : ProbeMachine(invocation.host, {.nvml = invocation.config.nvml}, inventory, only)) {
    if (!report.failure.empty()) LogWarning("the {} probe failed: {}", report.name, report.failure);
    for (const std::string& gap : report.gaps) LogWarning("{}: {}", report.name, gap);
  }
  return inventory;
}

}  // namespace assay::cli
