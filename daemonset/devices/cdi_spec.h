#pragma once

#include <string>
#include <vector>

#include "allocator/claim_grant.h"
#include "base/host_fs.h"
#include "daemonset/devices/container_edits.h"

// A claim's devices as the container runtime reads them.
namespace assay::daemon {

// What the kubelet passes to the runtime.
std::string CdiId(const ContainerEdits& edits);

// With no edits, there is no file.
Status WriteCdiFile(const HostFs& host, const std::string& uid, const ClaimGrant& claim,
                    const std::vector<ContainerEdits>& edits);

}  // namespace assay::daemon
