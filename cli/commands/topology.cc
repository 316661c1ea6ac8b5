#include "cli/fleet/on_nodes.h"
#include "cli/probing.h"
#include "cli/topology/holders.h"
#include "lib/base/log.h"
#include "probes/fact_values.h"

namespace assay::cli {
namespace {

void AddLedgerValues(const Ledger& ledger, Value& document) {
  for (const auto& [owner, grant] : ledger.cores) document.At("reservedCores").Append(ToValue(owner, grant));
  for (const auto& [uid, claim] : ledger.claims) document.At("claims").Append(ToValue(uid, claim));
}

void AddHolderValues(const FleetNode& node, Value& document) {
  for (const CoreHolder& holder : node.core_holders) {
    document.At("coreHolders")
        .Append(Value::Map({{holder.is_claim ? "claim" : "pod", holder.name},
                            {"numaNode", holder.numa_node},
                            {"cores", holder.cores},
                            {"required", holder.required}}));
  }
  for (const FleetDevice& device : node.devices) {
    for (const DeviceHolder& holder : device.holders) {
      document.At("deviceHolders")
          .Append(MapOfKnown({{"driver", device.driver},
                              {"device", device.name},
                              {"pciAddress", device.pci_address},
                              {"claim", holder.claim},
                              {"pods", holder.pods}}));
    }
  }
  for (const PluginResource& resource : node.plugin_resources) {
    for (const auto& [pod, amount] : resource.holders) {
      document.At("resourceHolders")
          .Append(Value::Map({{"resource", resource.name}, {"pod", pod}, {"amount", amount}}));
    }
  }
}

Ledger LedgerWithWarning(const HostFs& host) {
  auto ledger = ReadLedger(host);
  if (!ledger) LogWarning("who holds which core or device is unknown: {}", ledger.error().message);
  return std::move(ledger).value_or(Ledger());
}

Result<std::string> ShowTopology(const Invocation& invocation) {
  ASSAY_ASSIGN(const Inventory inventory,
               ProbeWithWarnings(invocation, {ProbeId::kCpu, ProbeId::kTopology, ProbeId::kMemory, ProbeId::kPci}));
  const NetworkAdapters adapters = ProbeNetworkWithWarnings(invocation, inventory);
  const FleetNode* node = invocation.node;
  if (node != nullptr && !node->cores_problem.empty()) {
    LogWarning("which pods hold cores is unknown: {}", node->cores_problem);
  }
  if (invocation.format == Format::kText || invocation.format == Format::kSvg) {
    OutlinePart outline = OutlineOf(inventory, adapters);
    if (node != nullptr) {
      AddHolders(*node, outline);
    } else {
      AddHolders(LedgerWithWarning(invocation.host), outline);
    }
    return invocation.format == Format::kText ? OutlineAsText(outline) : OutlineAsSvg(outline);
  }
  Value document = ToValue(inventory);
  document.At("network") = ListValue(adapters, [](const NetworkAdapter& adapter) { return ToValue(adapter); });
  if (node != nullptr) {
    AddHolderValues(*node, document);
  } else {
    AddLedgerValues(LedgerWithWarning(invocation.host), document);
  }
  return Serialize(document, invocation.format);
}

Result<std::string> RunTopology(const Invocation& invocation) {
  return ShowOnMachines(invocation, {.detail = RecordDetail::kEverything, .holders = true, .pod_names = true},
                        ShowTopology);
}

}  // namespace

Command TopologyCommand() {
  return {
      .name = "topology",
      .summary = "show packages, NUMA nodes, caches, cores, devices and interfaces, and who holds what",
      .run = RunTopology,
      .flags = WithNodeFlags(),
      .draws_svg = true,
      .uses = {.root = true, .config = true, .cluster = true, .long_lists = true},
      .examples = {{"This machine", "assay topology"}, {"A drawing of a node", "assay topology node/gpu-1 -o svg"}}};
}

}  // namespace assay::cli
