#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/inventory/machine_record.h"
#include "allocator/cores/core_report.h"
#include "lib/kube/api/node.h"
#include "lib/kube/api/resource_slice.h"

// One node as the cluster's objects show it. Its texts come from the node and may hold anything: print them through
// Printable or FormatTable.
namespace assay::cli {

// Reserved cores of one holder on one NUMA node. Which CPUs they are, only the node's ledger says.
struct CoreHolder {
  // "NAMESPACE/NAME" of a pod or a claim. For a pod whose name is not known, its UID.
  std::string name;
  bool is_claim = false;
  int numa_node = kNoNumaNode;
  int cores = 0;
  // Otherwise they are taken back when a required request needs them.
  bool required = true;
  // For a pod, its key in CoreReport::pods.
  std::string pod_uid;
  // For a claim, as in DeviceHolder.
  std::vector<std::string> pods;
};

struct DeviceHolder {
  // "NAMESPACE/NAME"
  std::string claim;
  // The first few that it is reserved for, in the same namespace.
  std::vector<std::string> pods;
};

// A device of any DRA driver, which a slice of the node offers or a claim still holds. Text is empty when unknown.
struct FleetDevice {
  std::string driver;
  std::string name;
  // For assay's devices "gpu", "rdma" and so on, and otherwise the driver.
  std::string kind;
  // For a partition or a virtual function, that of its card where the slice tells it.
  std::string pci_address;
  std::string uuid;
  std::optional<int> numa_node;
  bool offered = true;
  // "KEY=VALUE" of a taint that keeps new claims away, as that of an unhealthy device does.
  std::string taint;
  // Without the claims that only watch it.
  std::vector<DeviceHolder> holders;

  bool free() const { return offered && taint.empty() && holders.empty(); }
};

// What a vendor's device plugin offers, such as nvidia.com/gpu. The cluster does not know which pod has which device.
struct PluginResource {
  std::string name;
  int64_t allocatable = 0;
  // By "NAMESPACE/NAME", how many each pod has.
  std::map<std::string, int64_t> holders;

  int64_t Free() const;
};

struct DeviceCount {
  int64_t free = 0;
  int64_t total = 0;
};
// By FleetDevice::kind or PluginResource::name.
using DeviceCounts = std::map<std::string, DeviceCount>;

struct FleetNode {
  kube::Node node;

  InventoryState state = InventoryState::kMissing;
  // For any state but kPresent: what is wrong, and the fix.
  std::string problem;
  // As in NodeInventory. These four are empty unless it is present.
  StringMap facts;
  StringSet incomplete_sources;
  std::vector<FactChange> changes;
  MachineRecord machine;

  // Nothing where no cores can be reserved, or where `cores_problem` says why that is unknown.
  std::optional<CoreReport> cores;
  std::string cores_problem;

  // What ForEachMachine has read from --rules, to stand in for the daemon's. Null without that flag.
  const LocalInputs* own_rules = nullptr;

  // The rest is as FleetQuery asks. `holders_known` is false if something could not be read, and then no device can be
  // called free.
  bool holders_known = false;
  std::vector<CoreHolder> core_holders;
  std::vector<FleetDevice> devices;
  std::vector<PluginResource> plugin_resources;
  std::vector<kube::ResourceSlice> slices;

  // Empty if there is no such fact.
  const std::string& Fact(std::string_view name) const { return kube::ValueOf(facts, name); }
  std::optional<int> FreeCores() const { return cores ? std::optional(Total(cores->free)) : std::nullopt; }
  DeviceCounts CountDevices() const;
};

}  // namespace assay::cli
