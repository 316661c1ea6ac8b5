#pragma once

#include "cli/command.h"
#include "probes/machine.h"

namespace assay::cli {

ProbeSettings ProbeSettingsOf(const Invocation& invocation);

// One warning for each failure and gap.
void WarnOfProblems(const std::vector<ProbeReport>& reports);

// Probes the machine under --root. A root that holds none is an error.
Result<Inventory> ProbeWithWarnings(const Invocation& invocation, const StringSet& only = {});

}  // namespace assay::cli
