#include "agent/dra/container_edits.h"

#include <algorithm>

#include "agent/plan/device_files.h"
#include "allocator/cores/latch.h"
#include "labels/devices/sharing.h"
#include "names/keys.h"

namespace assay::agent {
namespace {

// A container has all devices of a request or none, so it needs their driver's files from only one.
bool BringsDriverFiles(const std::vector<Device>& catalog, const ClaimGrant& claim, const DeviceGrant& grant) {
  const auto first = std::ranges::find_if(claim.devices, [&](const DeviceGrant& other) {
    const Device* device = other.request == grant.request ? FindHeldDevice(catalog, other.device) : nullptr;
    return device != nullptr && device->driver_files;
  });
  return first != claim.devices.end() && first->device == grant.device;
}

Device WithOptionalUvm(Device device) {
  for (DeviceNode& node : device.nodes) {
    if (node.host_path == "/dev/nvidia-uvm") node.role = DeviceNode::Role::kOptional;
  }
  return device;
}

std::vector<std::string> VariablesOf(const std::vector<Device>& catalog, const ClaimGrant& claim,
                                     const DeviceGrant& of_request) {
  std::string stem = fmt::format("{}_{}_", of_request.variable_prefix, Upper(of_request.request));
  std::ranges::replace(stem, '-', '_');
  ListVariables variables;
  CpuSet cpus;
  for (const DeviceGrant& grant : claim.devices) {
    if (grant.request != of_request.request) continue;
    variables[stem + "DEVICES"].push_back(grant.device);
    cpus |= grant.cpus;
    const Device* device = FindHeldDevice(catalog, grant.device);
    if (device == nullptr) continue;
    for (const std::string& address : device->pci_addresses) variables[stem + "PCI_ADDRESSES"].push_back(address);
    for (const DeviceNode& node : device->nodes) {
      if (node.role == DeviceNode::Role::kOwn) variables[stem + "NODES"].push_back(node.container_path);
    }
    AddVendorVariables(*device, variables);
  }
  if (!cpus.empty()) variables[stem + "CPUS"] = variables[std::string(kReservedCpusVariable)] = {cpus.ToString()};
  return FormatVariables(variables);
}

}  // namespace

const Device* FindDevice(const std::vector<Device>& catalog, std::string_view name) {
  const auto found =
      std::ranges::find(catalog, name, [](const Device& it) -> std::string_view { return it.slice.name; });
  return found == catalog.end() ? nullptr : &*found;
}

const Device* FindHeldDevice(const std::vector<Device>& catalog, std::string_view name) {
  const Device* device = FindDevice(catalog, name);
  return device != nullptr ? device : FindDevice(catalog, NameWithoutShare(name));
}

std::string CdiDeviceName(std::string_view uid, const DeviceGrant& grant) {
  return fmt::format("{}_{}_{}", uid, grant.request, grant.device);
}

Result<ContainerEdits> EditsFor(const HostFs& host, const std::vector<Device>& catalog, std::string_view uid,
                                const ClaimGrant& claim, const DeviceGrant& grant, MissingDriverFiles missing) {
  ContainerEdits edits{.name = CdiDeviceName(uid, grant), .variables = VariablesOf(catalog, claim, grant)};
  if (grant.device.starts_with(kCoresDevicePrefix)) {
    // The kubelet prepares a claim once, so only this holds back a container that restarts while assay is away.
    edits.variables.push_back(fmt::format("{}={}", kClaimLatchVariable, ClaimLatch()));
    return edits;
  }
  const Device* device = FindHeldDevice(catalog, grant.device);
  if (device == nullptr) {
    return Unavailable("this node has no device {} that works; `assay topology` there shows what it has", grant.device);
  }
  const bool may_lack = missing == MissingDriverFiles::kLeaveOut;
  ASSAY_ASSIGN(edits.nodes, NodesOf(host, may_lack ? WithOptionalUvm(*device) : *device, grant.control_nodes));
  if (!device->driver_files) return edits;
  const Result<ContainerEdits>& driver = device->driver_files->edits;
  if (!driver && !may_lack) return Failure(driver.error());
  if (!driver || !BringsDriverFiles(catalog, claim, grant)) return edits;
  edits.variables.insert(edits.variables.end(), driver->variables.begin(), driver->variables.end());
  edits.mounts = driver->mounts;
  edits.hooks = driver->hooks;
  return edits;
}

}  // namespace assay::agent
