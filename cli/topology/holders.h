#pragma once

#include <string>
#include <vector>

#include "allocator/state/ledger.h"
#include "cli/fleet/fleet_node.h"
#include "cli/topology/outline.h"

// Puts each holder into the outline, beside what it holds.
namespace assay::cli {

// From the node's own ledger, which has the CPUs but only assay's devices.
void AddHolders(const Ledger& ledger, OutlinePart& machine);
// From the cluster's objects, which count cores but have the claims of all drivers.
void AddHolders(const FleetNode& node, OutlinePart& machine);

}  // namespace assay::cli
