#pragma once

#include <vector>

#include "agent/plan/health_record.h"
#include "cli/map/holder_table.h"

namespace assay::cli::fleet_map {

constexpr const char* kAdapterKind = "NIC";

// The cards of the inventory, and after them what slices, claims and the health annotation name on no known card.
std::vector<DeviceView> ViewDevices(const FleetNode& node, const HealthSummary& health, HolderTable& holders);

std::vector<PluginView> ViewPlugins(const FleetNode& node, HolderTable& holders);

}  // namespace assay::cli::fleet_map
