#pragma once

#include <cstdint>
#include <string_view>

#include "lib/base/cpu_set.h"
#include "lib/base/host_fs.h"

// Where devices are attached. Each function gives no node for a device that is missing, is virtual, or whose node the
// firmware does not name.
namespace assay {

// The domain may have further zeros in front, and the digits may be capitals, as NVIDIA's tools write them.
CpuSet NumaNodesOfPciFunction(const HostFs& host, std::string_view address);
// "pci0000:00"
CpuSet NumaNodesOfPcieRoot(const HostFs& host, std::string_view root);
// For a bond, bridge or VLAN, those of the interfaces below it.
CpuSet NumaNodesOfInterface(const HostFs& host, std::string_view name);
CpuSet NumaNodesOfCharacterDevice(const HostFs& host, int64_t major_number, int64_t minor_number);

}  // namespace assay
