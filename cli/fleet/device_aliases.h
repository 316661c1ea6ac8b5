#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/fleet/fleet_node.h"

// Ties what drivers and plugins offer to the machine's hardware. A device is on the card that has the first of its
// aliases. An empty alias matches nothing.
namespace assay::cli {

// PCI addresses, UUIDs and names in a slice.
std::vector<std::string> AliasesOf(const Accelerator& card);
std::vector<std::string> AliasesOf(const NetworkAdapter& card);
std::vector<std::string> AliasesOf(const FleetDevice& device);

// The VendorPlugin::family of a resource or a DRA driver, such as "gpu.nvidia". Empty if it is no known vendor's.
std::string_view PluginFamily(std::string_view name);

}  // namespace assay::cli
