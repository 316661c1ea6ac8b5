#include "agent/dra/container_edits.h"

#include <algorithm>

#include "agent/plan/device_files.h"
#include "allocator/cores/latch.h"
#include "labels/devices/sharing.h"
#include "names/keys.h"

namespace assay::agent {
namespace {

// A claim keeps a share that is no longer made, because the count was lowered.
const Device* FindHeldDevice(const std::vector<Device>& catalog, std::string_view name) {
  const Device* device = FindDevice(catalog, name);
  return device != nullptr ? device : FindDevice(catalog, NameWithoutShare(name));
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

Result<std::vector<ContainerEdits>> EditsFor(const HostFs& host, const std::vector<Device>& catalog,
                                             std::string_view uid, const ClaimGrant& claim, const DeviceGrant& grant) {
  ContainerEdits edits{.name = fmt::format("{}_{}_{}", uid, grant.request, grant.device),
                       .variables = VariablesOf(catalog, claim, grant)};
  if (grant.device.starts_with(kCoresDevicePrefix)) {
    // The kubelet prepares a claim once, so only this holds back a container that restarts while assay is away.
    edits.variables.push_back(fmt::format("{}={}", kClaimLatchVariable, ClaimLatch()));
    return std::vector{std::move(edits)};
  }
  const Device* device = FindHeldDevice(catalog, grant.device);
  if (device == nullptr) {
    return Unavailable("this node has no device {} that works; `assay topology` there shows what it has", grant.device);
  }
  ASSAY_ASSIGN(edits.nodes, NodesOf(host, *device, grant.control_nodes));
  if (!device->driver_files) return std::vector{std::move(edits)};
  ASSAY_ASSIGN(ContainerEdits driver, device->driver_files->edits);
  driver.name = fmt::format("{}_{}", uid, device->hardware_family);
  return std::vector{std::move(edits), std::move(driver)};
}

}  // namespace assay::agent
