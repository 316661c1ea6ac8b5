#pragma once

#include <string>

#include "agent/nri/allocation_store.h"
#include "lib/rpc/nri.pb.h"

namespace assay::agent {

// RDMA and VFIO pin the memory that a device can reach, and the usual limit of a few MiB fails the first large buffer.
// This lifts the limit for a container that has claimed such a device, from any driver. Its cgroup still bounds it.
void LiftLockedMemoryLimit(const HostFs& host, const AllocationStore& store, const std::string& pod_uid,
                           const nri::Container& container, nri::ContainerAdjustment& adjust);

}  // namespace assay::agent
