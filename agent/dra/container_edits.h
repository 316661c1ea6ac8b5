#pragma once

#include <string>
#include <vector>

#include "allocator/devices/claim_grant.h"
#include "labels/devices/catalog.h"

namespace assay::agent {

const Device* FindDevice(const std::vector<Device>& catalog, std::string_view name);

// What a container gets for one device of a claim, from the catalog as it is now: the device's own CDI device, whose
// variables speak of all devices of the request, and then that of its driver's files if it has any. An error if the
// device, or a file that it needs, is not there.
Result<std::vector<ContainerEdits>> EditsFor(const HostFs& host, const std::vector<Device>& catalog,
                                             std::string_view uid, const ClaimGrant& claim, const DeviceGrant& grant);

}  // namespace assay::agent
