#pragma once

#include <string_view>
#include <vector>

#include "agent/config/config.h"
#include "allocator/devices/claim_grant.h"
#include "labels/devices/catalog.h"

// Devices that claims hold under names which a change of the configuration has taken out of the catalog.
namespace assay::agent {

// By name, the devices whose hardware is held under such a name, each with the reason why no claim can have it.
StringMap FindHeldUnderOtherNames(const std::vector<Device>& catalog, const ClaimGrants& claims);

// Whether a device of that name may come from an invalid entry of `devices.declared`.
bool IsOfInvalidDeclaration(const Config& config, std::string_view device);

}  // namespace assay::agent
