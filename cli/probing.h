#pragma once

#include "cli/command.h"
#include "probes/machine.h"

namespace assay::cli {

// Probes the machine under --root, with a warning for each failure and gap.
Result<Inventory> ProbeWithWarnings(const Invocation& invocation, const StringSet& only = {});

}  // namespace assay::cli
