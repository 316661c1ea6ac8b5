#pragma once

#include <string>
#include <vector>

#include "labels/devices/catalog.h"
#include "lib/base/host_fs.h"

// The files of the host that a container needs with a device: its nodes and, for NVIDIA's, the driver's libraries.
namespace assay {

// The directories in which a vendor's CDI specification may be, in the runtime's order.
std::vector<std::string> CdiSpecDirectories(const Inventory& inventory);

// Fills in where each device's files are, and withholds those that lack one. A copy of a machine that says nothing of
// its /dev, such as a snapshot, keeps all its devices.
void FindDeviceFiles(const HostFs& host, const Inventory& inventory, const std::vector<std::string>& driver_roots,
                     std::vector<Device>& catalog);

// The device's nodes as they are now. An error names the fix for one that is needed and is not there.
Result<std::vector<CdiNode>> NodesOf(const HostFs& host, const Device& device, bool control_nodes);

// By name, the items of a list with commas.
using ListVariables = std::map<std::string, std::vector<std::string>>;

// Adds the device to the variables that its vendor's libraries and container runtimes read.
void AddVendorVariables(const Device& device, ListVariables& variables);
// "NAME=a,b", each item once.
std::vector<std::string> FormatVariables(const ListVariables& variables);

}  // namespace assay
