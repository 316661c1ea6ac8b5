#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/kube/api/resource_slice.h"
#include "probes/devices/cdi.h"
#include "probes/inventory.h"

namespace assay {

struct DeviceNode {
  enum class Role : uint8_t {
    kOwn,
    // The driver has one for all its devices.
    kShared,
    // Made on demand, and not every workload needs it.
    kOptional,
    // Manages the device or its displays, so only a DeviceClass can grant the node.
    kControl,
  };

  std::string host_path;
  std::string container_path;
  Role role = Role::kOwn;
  // The driver container's tree that `host_path` is in; empty for the host's own.
  std::string root;

  bool operator==(const DeviceNode&) const = default;
};

DeviceNode::Role RoleOfNode(std::string_view path);

// What a driver puts into the containers of all its devices.
struct DriverFiles {
  // An error names the fix.
  Result<ContainerEdits> edits;
  // Files of the vendor's that are stale or damaged, and were passed over.
  std::vector<std::string> warnings;
};

// Something that a claim can be given.
struct Device {
  kube::Device slice;
  // As `devices.offer` names it: "gpu.nvidia", "vfio", "declared.NAME".
  std::string family;
  // Equals `family`, except that a declared device has the family that its hardware is in, if any.
  std::string hardware_family;
  // The hardware that it takes up; see lib/base/hardware_paths.h.
  std::vector<std::string> hardware_paths;
  std::vector<std::string> pci_addresses;
  std::optional<int> numa_node;
  // The declared path that led to its first node, and may since lead to another.
  std::string path;
  std::vector<DeviceNode> nodes;
  // As in DeviceAccess.
  std::string uuid;
  std::string module_id;
  // Why the device is not offered, although it works.
  std::optional<std::string> withheld;
  // That is for want of a file, which may come without any event.
  bool lacks_files = false;
  // Null where the container's image brings the libraries.
  std::shared_ptr<const DriverFiles> driver_files;

  std::string_view kind() const { return std::string_view(family).substr(0, family.find('.')); }
  bool operator==(const Device&) const = default;
};

// The devices that work, with no hardware in it twice: a declaration goes before a later one and before a family, and
// otherwise parts go before their whole. The scheduler takes the first that fits, so accelerators come first and
// of those the best: compute cards before display cards before built-in graphics, and then by memory and PCI address.
std::vector<Device> DeviceCatalog(const Inventory& inventory);

}  // namespace assay
