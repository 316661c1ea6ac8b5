#include "publisher/slices.h"

#include <algorithm>

#include "agent/inventory/replay.h"
#include "agent/plan/device_files.h"
#include "agent/plan/discover.h"
#include "cli/fleet/on_nodes.h"
#include "cli/probing.h"
#include "labels/devices/attributes.h"
#include "lib/base/log.h"

namespace assay::cli {
namespace {

std::string Attribute(const kube::Device& device, std::string_view name) {
  const auto found = device.attributes.find(name);
  if (found == device.attributes.end()) return "-";
  if (const auto* number = std::get_if<int64_t>(&found->second)) return std::to_string(*number);
  const auto* text = std::get_if<std::string>(&found->second);
  return text != nullptr ? *text : "-";
}

std::string DeviceTable(const std::vector<kube::ResourceSlice>& slices) {
  if (slices.empty()) return "no devices to offer\n";
  std::vector<std::vector<std::string>> rows = {{"DEVICE", "KIND", "VENDOR", "PRODUCT", "DRIVER", "NUMA", "MEMORY"}};
  for (const kube::ResourceSlice& slice : slices) {
    for (const kube::Device& device : slice.devices) {
      std::vector<std::string>& row = rows.emplace_back(1, device.name);
      for (const char* name : {"kind", "vendor", "product", "driver", "numaNode"})
        row.push_back(Attribute(device, name));
      const auto memory = device.capacities.find("memory");
      row.push_back(memory == device.capacities.end() ? "-" : memory->second);
    }
  }
  return FormatTable(rows);
}

std::string FaultTable(const char* heading, const DeviceFaults& faults) {
  std::vector<std::vector<std::string>> rows = {{heading, "REASON", "MESSAGE"}};
  for (const auto& [name, fault] : faults) {
    rows.push_back({Printable(name), std::string(ToString(fault.reason)), Printable(fault.message)});
  }
  return faults.empty() ? "" : "\n" + FormatTable(rows);
}

// Each device that is not offered, with the reason and the fix.
std::string WithheldTable(const Inventory& inventory, const std::vector<Device>& catalog) {
  std::vector<std::vector<std::string>> rows = {{"NOT OFFERED", "REASON"}};
  for (const Device& device : catalog) {
    if (device.withheld && NameWithoutShare(device.slice.name) == device.slice.name) {
      rows.push_back({device.slice.name, *device.withheld});
    }
  }
  for (const Accelerator& device : inventory.accelerators.value.value_or(Accelerators())) {
    if (device.access.unusable) rows.push_back({DescribeWhole(device).name, *device.access.unusable});
  }
  return rows.size() > 1 ? "\n" + FormatTable(rows) : "";
}

// As a claim's CDI file would have them, but for the variables that name the claim's request.
Result<Value> EditsOfDevice(const HostFs& host, const std::vector<Device>& catalog, const std::string& name) {
  const auto device = std::ranges::find_if(catalog, [&name](const Device& it) { return it.slice.name == name; });
  if (device == catalog.end()) return Invalid("there is no device {}; `assay slices` lists them", Quoted(name));
  ContainerEdits edits;
  if (device->driver_files) {
    ASSAY_ASSIGN(edits, device->driver_files->edits);
  }
  edits.name = name;
  ASSAY_ASSIGN(edits.nodes, NodesOf(host, *device, false));
  ListVariables variables;
  AddVendorVariables(*device, variables);
  std::ranges::move(FormatVariables(variables), std::back_inserter(edits.variables));
  return ToValue(edits);
}

Result<std::string> ShowSlices(const Invocation& invocation) {
  ASSAY_ASSIGN(PlanInputs inputs, DiscoverWithWarnings(invocation));
  const FleetNode* node = invocation.node;
  inputs.devices = node != nullptr ? ReplayDevices(node->machine, invocation.config, &node->node, node->slices)
                                   : DiscoverDevices(invocation.host, inputs);
  if (node != nullptr && !inputs.devices && invocation.config.owns_node_resources()) {
    return Invalid("its devices are unknown, since its inventory lacks a probe or is for other settings");
  }
  const HealthSummary health = node != nullptr ? PublishedHealth(invocation.config, node->node, node->slices)
                                               : DiscoverHealth(invocation.host, inputs);
  inputs.faults = std::make_shared<const DeviceFaults>(health.faults);
  const std::vector<Device> no_devices;
  const std::vector<Device>& catalog = inputs.devices ? *inputs.devices : no_devices;
  const DesiredState state = PlanDesiredState(inputs);
  for (const Problem& problem : state.node.desired.problems) {
    if (problem.origin == "devices" || problem.origin == "config")
      LogWarning("{}: {}", problem.origin, problem.message);
  }
  if (const auto name = invocation.arguments.Get("edits")) {
    ASSAY_ASSIGN(const Value edits, EditsOfDevice(invocation.host, catalog, *name));
    return Serialize(edits, invocation.format);
  }
  for (const auto& [family, reason] : SkippedFamilies(catalog, invocation.config.offer)) {
    LogWarning("{} devices are skipped: {}", family, reason);
  }
  const std::vector<kube::ResourceSlice> slices =
      MakeSlices(invocation.NodeName(), "", state.devices.value_or(std::vector<kube::Device>()));
  if (invocation.format == Format::kText) {
    return DeviceTable(slices) + FaultTable("UNHEALTHY", health.faults) + FaultTable("DEGRADED", health.warnings) +
           WithheldTable(*inputs.inventory, catalog);
  }
  Value items = Value::List();
  for (const kube::ResourceSlice& slice : slices) items.Append(ToValue(slice));
  return Serialize(Value::Map({{"apiVersion", "v1"}, {"kind", "List"}, {"items", items}}), invocation.format);
}

Result<std::string> RunSlices(const Invocation& invocation) {
  ASSAY_ASSIGN(const auto selection, ReadNodeSelection(invocation.arguments));
  if (selection && invocation.arguments.Has("edits")) {
    return Fail(Error::Kind::kUsage, "--edits reads the driver's files, which no inventory has; run it on the node");
  }
  return ShowOnMachines(invocation, {.detail = RecordDetail::kEverything, .slices = true}, ShowSlices);
}

}  // namespace

Command SlicesCommand() {
  return {.name = "slices",
          .summary = "show the ResourceSlices that would be published",
          .run = RunSlices,
          .flags = WithNodeFlags({{"edits", "DEVICE", "show instead what a container would get with this device"}}),
          .uses = kAllCommonFlags,
          .examples = {{"The devices that a node offers, and why it does not offer others", "assay slices node/gpu-1"},
                       {"This machine's ResourceSlices", "assay slices -o yaml"}}};
}

}  // namespace assay::cli
