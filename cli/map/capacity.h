#pragma once

#include "cli/map/node_view.h"

namespace assay::cli::fleet_map {

// Sets the largest request of a node that offers cores and takes pods, and marks its stranded accelerators. `view` has
// its NUMA nodes, devices and plugins.
void AssessCapacity(const CoreReport& report, NodeView& view);

}  // namespace assay::cli::fleet_map
