#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/host_fs.h"
#include "lib/base/value.h"
#include "probes/pci/pci.h"
#include "probes/probed.h"

// A machine's network adapters. No label depends on them, so they are no part of Inventory, and only `assay topology`
// and the NodeInventory pay for reading them.
namespace assay {

// Its interface is not listed, since pods take that with them.
struct NetworkVirtualFunction {
  std::string pci_address;
  // Empty when none is bound.
  std::string driver;

  bool operator==(const NetworkVirtualFunction&) const = default;
};

// Text is empty when unknown.
struct NetworkAdapter {
  // Empty for an adapter on another bus, which has exactly one interface.
  std::string pci_address;
  // "8086:1592"
  std::string ids;
  std::optional<int> numa_node;
  std::string driver;
  std::string driver_version;
  // In the host's network namespace.
  std::vector<std::string> interfaces;
  std::vector<NetworkVirtualFunction> virtual_functions;

  bool operator==(const NetworkAdapter&) const = default;
};

// By PCI address, and then those of other buses by name.
using NetworkAdapters = std::vector<NetworkAdapter>;

Probed<NetworkAdapters> ProbeNetwork(const HostFs& host, const Probed<PciBus>& pci);

// For `assay topology -o json`.
Value ToValue(const NetworkAdapter& adapter);

}  // namespace assay
