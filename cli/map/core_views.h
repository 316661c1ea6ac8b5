#pragma once

#include <vector>

#include "cli/map/holder_table.h"

namespace assay::cli::fleet_map {

// The node's NUMA nodes by id, with their caches and cores. The inventory gives the hardware and the core report what
// is held, and either may be missing.
std::vector<NumaView> ViewCores(const FleetNode& node, HolderTable& holders);

}  // namespace assay::cli::fleet_map
