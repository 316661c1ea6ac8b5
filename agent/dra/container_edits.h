#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "allocator/devices/claim_grant.h"
#include "labels/devices/catalog.h"

namespace assay::agent {

const Device* FindDevice(const std::vector<Device>& catalog, std::string_view name);

// As FindDevice, but a claim keeps a share that is no longer made, because the count was lowered.
const Device* FindHeldDevice(const std::vector<Device>& catalog, std::string_view name);

std::string CdiDeviceName(std::string_view uid, const DeviceGrant& grant);

// What becomes of a device that lacks NVIDIA's libraries or /dev/nvidia-uvm.
enum class MissingDriverFiles : uint8_t { kFail, kLeaveOut };

// What a container gets for one device of a claim, from the catalog as it is now. The variables speak of all devices of
// the request, and its first device of a driver brings that driver's files. The kubelet keeps a claim's CDI ids through
// upgrades and rollbacks, so a device has this one alone. An error if the device, or a file that it needs, is not
// there.
Result<ContainerEdits> EditsFor(const HostFs& host, const std::vector<Device>& catalog, std::string_view uid,
                                const ClaimGrant& claim, const DeviceGrant& grant,
                                MissingDriverFiles missing = MissingDriverFiles::kFail);

}  // namespace assay::agent
