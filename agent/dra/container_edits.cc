#include "agent/dra/container_edits.h"

#include <algorithm>

#include "allocator/cores/latch.h"
#include "names/keys.h"
#include "probes/devices/device_nodes.h"

namespace assay::agent {
namespace {

using Role = DeviceNode::Role;
// By name, the items of a list with commas.
using Variables = std::map<std::string, std::vector<std::string>>;

void AddVendorVariables(const Device& device, Variables& variables) {
  if (device.hardware_family == "gpu.nvidia") {
    // CUDA's images set this to "all", which NVIDIA's runtime would obey.
    variables["NVIDIA_VISIBLE_DEVICES"].push_back(device.uuid.empty() ? "void" : device.uuid);
  }
  if (device.hardware_family != "npu.habana") return;
  constexpr std::string_view kAccelNode = "/dev/accel/accel";
  for (const DeviceNode& node : device.nodes) {
    const std::string number = node.host_path.starts_with(kAccelNode) ? node.host_path.substr(kAccelNode.size()) : "";
    if (!ParseInteger<int>(number)) continue;
    variables["HABANA_VISIBLE_DEVICES"].push_back(number);
    variables["HL_VISIBLE_DEVICES"].push_back(node.host_path);
  }
  if (!device.module_id.empty()) variables["HABANA_VISIBLE_MODULES"].push_back(device.module_id);
}

std::vector<std::string> VariablesOf(const std::vector<Device>& catalog, const ClaimGrant& claim,
                                     const DeviceGrant& of_request) {
  std::string stem = fmt::format("{}_{}_", of_request.variable_prefix, Upper(of_request.request));
  std::ranges::replace(stem, '-', '_');
  Variables variables;
  CpuSet cpus;
  for (const DeviceGrant& grant : claim.devices) {
    if (grant.request != of_request.request) continue;
    variables[stem + "DEVICES"].push_back(grant.device);
    cpus |= grant.cpus;
    const Device* device = FindDevice(catalog, grant.device);
    if (device == nullptr) continue;
    for (const std::string& address : device->pci_addresses) variables[stem + "PCI_ADDRESSES"].push_back(address);
    for (const DeviceNode& node : device->nodes) {
      if (node.role == Role::kOwn) variables[stem + "NODES"].push_back(node.container_path);
    }
    AddVendorVariables(*device, variables);
  }
  if (!cpus.empty()) variables[stem + "CPUS"] = variables[std::string(kReservedCpusVariable)] = {cpus.ToString()};
  std::vector<std::string> lines;
  for (const auto& [name, items] : variables) lines.push_back(fmt::format("{}={}", name, Join(items, ",")));
  return lines;
}

}  // namespace

const Device* FindDevice(const std::vector<Device>& catalog, std::string_view name) {
  const auto found =
      std::ranges::find(catalog, name, [](const Device& it) -> std::string_view { return it.slice.name; });
  return found == catalog.end() ? nullptr : &*found;
}

Result<ContainerEdits> EditsFor(const HostFs& host, const std::vector<Device>& catalog, std::string_view uid,
                                const ClaimGrant& claim, const DeviceGrant& grant) {
  ContainerEdits edits{.name = fmt::format("{}_{}_{}", uid, grant.request, grant.device),
                       .variables = VariablesOf(catalog, claim, grant)};
  if (grant.device.starts_with(kCoresDevicePrefix)) {
    // The kubelet prepares a claim once, so only this holds back a container that restarts while assay is away.
    edits.variables.push_back(fmt::format("{}={}", kClaimLatchVariable, ClaimLatch()));
    return edits;
  }
  const Device* device = FindDevice(catalog, grant.device);
  if (device == nullptr) {
    return Unavailable("this node has no device {} that works; `assay topology` there shows what it has", grant.device);
  }
  // A declared function may be wanted for its address alone.
  if (device->nodes.empty() && device->kind() != ToString(DeviceKind::kDeclared)) {
    return Unavailable("no node is known for device {}; name one in devices.declared", grant.device);
  }
  for (const DeviceNode& node : device->nodes) {
    if (node.role == Role::kControl && !grant.control_nodes) continue;
    if (const auto resolved = ResolveDeviceNode(host, device->path.empty() ? node.host_path : device->path)) {
      edits.nodes.push_back({*resolved, node.container_path, node.role});
    } else if (node.role != Role::kOptional) {
      return Unavailable("device {} lacks its node {}; check its driver on the node", grant.device, node.host_path);
    }
  }
  return edits;
}

}  // namespace assay::agent
