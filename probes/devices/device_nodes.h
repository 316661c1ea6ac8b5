#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/devices/attached.h"
#include "probes/pci/pci.h"
#include "probes/sysfs_reader.h"

namespace assay {

// Where a path leads, if that is a device node below /dev. In a copy of a machine, a plain file stands for one.
// `root` is a directory, without links, that has a /dev of its own.
std::optional<std::string> ResolveDeviceNode(const HostFs& host, std::string_view path, std::string_view root = "");

// The nodes of a device's directory in sysfs and of all in it, but not of the devices behind a bridge or hub.
std::vector<std::string> NodesBelow(const SysfsReader& facts, const std::string& directory);

// "1-2.3", which is a device; not "usb1", which is a bus, or "1-2.3:1.0", which is an interface.
bool IsUsbPort(std::string_view name);

// vfio-pci, or a vendor's variant of it.
bool IsVfioDriver(std::string_view driver);

// Cheap, and false on most machines.
bool HasVfio(const HostFs& host);

// Empty for a function outside any IOMMU group.
std::vector<std::string> VfioNodes(const SysfsReader& facts, const PciFunction& function);

// Whoever has a group's node has all its functions, so they become part of the device.
void DescribeVfioGroup(const SysfsReader& facts, const PciFunction& function, AttachedDevice& device);

}  // namespace assay
