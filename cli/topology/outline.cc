#include "cli/topology/outline.h"

#include <algorithm>

#include "cli/fleet/device_aliases.h"
#include "cli/topology/wording.h"

namespace assay::cli {
namespace {

using PartType = OutlinePart::Type;

// The smallest part that has all of `cpus`.
OutlinePart& ParentOf(OutlinePart& root, const CpuSet& cpus, PartType type = PartType::kCores) {
  for (OutlinePart& child : root.children) {
    // NUMA nodes that list the same CPUs stand side by side.
    if (type == PartType::kNumaNode && child.type == type) continue;
    if (child.type < PartType::kCores && child.cpus.Contains(cpus)) return ParentOf(child, cpus, type);
  }
  return root;
}

void AddContainers(const Topology& topology, OutlinePart& machine) {
  std::vector<OutlinePart> parts;
  parts.reserve(topology.packages.size() + topology.numa_nodes.size());
  for (const Package& package : topology.packages) {
    parts.push_back({PartType::kPackage, fmt::format("Package {}", package.id), {}, package.cpus});
  }
  for (const NumaNode& node : topology.numa_nodes) {
    OutlinePart& part = parts.emplace_back(OutlinePart{PartType::kNumaNode, NumaNodeTitle(node.id), {}, node.cpus});
    if (node.memory_bytes) part.details.push_back(DescribeSize(*node.memory_bytes));
    if (!node.device.empty()) {
      part.details.push_back("memory of GPU " + node.device);
    } else if (node.cpus.empty()) {
      part.details.emplace_back("no CPUs");
    }
  }
  // Inner caches are listed with their cores.
  for (const Cache& cache : topology.caches) {
    const auto is_private = [&cache](const Core& core) { return core.cpus == cache.cpus; };
    if (cache.level < 3 || std::ranges::any_of(topology.cores, is_private)) continue;
    OutlinePart& part =
        parts.emplace_back(OutlinePart{PartType::kCache, fmt::format("L{}", cache.level), {}, cache.cpus});
    if (cache.bytes > 0) part.details.push_back(DescribeSize(cache.bytes));
  }
  std::ranges::stable_sort(parts, std::greater<>(), [](const OutlinePart& part) { return part.cpus.size(); });
  for (OutlinePart& part : parts) {
    OutlinePart& parent = part.cpus.empty() ? machine : ParentOf(machine, part.cpus, part.type);
    parent.children.push_back(std::move(part));
  }
}

std::vector<std::string> CoreDetails(const Topology& topology, const Core& core) {
  std::vector<std::string> details = {Counted(static_cast<size_t>(core.cpus.size()), "thread")};
  std::map<int, std::string> by_level;
  for (const Cache& cache : topology.caches) {
    if (cache.bytes == 0 || !cache.cpus.Contains(core.cpus) || (cache.level >= 3 && cache.cpus != core.cpus)) continue;
    const std::string sharing = cache.cpus == core.cpus ? "" : fmt::format(" for {} CPUs", cache.cpus.size());
    by_level[cache.level] = fmt::format("L{} {}{}", cache.level, DescribeSize(cache.bytes), sharing);
  }
  for (const auto& [level, text] : by_level) details.push_back(text);
  return details;
}

void AddCores(const Topology& topology, OutlinePart& machine) {
  for (const Core& core : topology.cores) {
    OutlinePart group{PartType::kCores, "core", CoreDetails(topology, core)};
    if (topology.core_kinds.size() > 1) {
      group.title = core.kind == CoreKind::kEfficiency ? "efficiency core" : "performance core";
    }
    const auto design =
        std::ranges::find_if(topology.core_kinds, [&](const CpuSet& cpus) { return cpus.Contains(core.cpus); });
    std::vector<OutlinePart>& siblings = ParentOf(machine, core.cpus).children;
    auto like = std::ranges::find_if(siblings, [&](const OutlinePart& other) {
      return other.type == PartType::kCores && other.details == group.details &&
             (design == topology.core_kinds.end() || design->Contains(other.cpus));
    });
    if (like == siblings.end()) like = siblings.insert(like, std::move(group));
    like->cpus |= core.cpus;
    like->cores.push_back(core);
  }
}

// Orders the parts, and titles the groups of cores now that they are complete.
void Finish(OutlinePart& part) {
  if (part.type == PartType::kCores) {
    part.title = Counted(part.cores.size(), part.title);
    if (part.cores.size() > 1) part.details[0] += " each";
    part.details.insert(part.details.begin(), CpuList(part.cpus));
  }
  std::ranges::stable_sort(part.children, {}, [](const OutlinePart& child) {
    return child.cpus.empty() ? CpuSet::kLimit : child.cpus.First();
  });
  for (OutlinePart& child : part.children) Finish(child);
}

OutlinePart DevicePart(const Accelerator& device) {
  OutlinePart part{PartType::kDevice,
                   std::string(Trim(fmt::format("{} {}", Upper(ToString(device.kind)), device.pci_address)))};
  part.details.emplace_back(Trim(fmt::format("{} {}", device.vendor, device.product)));
  if (device.integrated) part.details.emplace_back("built in");
  if (device.pci_address.empty() && !device.access.nodes.empty()) part.details.push_back(device.access.nodes.front());
  if (device.memory_bytes) part.details.push_back(DescribeSize(*device.memory_bytes));
  if (!device.driver.empty()) part.details.push_back(DescribeDriver(device.driver, device.driver_version));
  part.aliases = AliasesOf(device);
  std::map<std::string, size_t> partitions;
  for (const Partition& partition : device.partitions) {
    const bool is_function = partition.kind == PartitionKind::kVirtualFunction;
    ++partitions[is_function ? "virtual function" : std::string(Trim(partition.profile + " partition"))];
  }
  for (const auto& [name, count] : partitions) part.details.push_back(Counted(count, name));
  if (device.access.unusable) part.details.push_back("unusable: " + *device.access.unusable);
  if (device.access.withheld) part.details.push_back("not offered: " + *device.access.withheld);
  return part;
}

// "0000:3b:01.0 to 0000:3b:01.7"
std::string AddressRange(const std::vector<std::string_view>& addresses) {
  return addresses.size() <= 2 ? Join(addresses, " and ")
                               : fmt::format("{} to {}", addresses.front(), addresses.back());
}

OutlinePart AdapterPart(const NetworkAdapter& adapter) {
  OutlinePart part{PartType::kDevice, std::string(Trim("NIC " + adapter.pci_address)), adapter.interfaces};
  part.aliases = AliasesOf(adapter);
  if (!adapter.ids.empty()) part.details.push_back(adapter.ids);
  if (!adapter.driver.empty()) part.details.push_back(DescribeDriver(adapter.driver, adapter.driver_version));
  std::map<std::string_view, std::vector<std::string_view>> by_driver;
  for (const NetworkVirtualFunction& function : adapter.virtual_functions) {
    by_driver[function.driver].push_back(function.pci_address);
  }
  for (const auto& [driver, addresses] : by_driver) {
    OutlinePart& functions = part.children.emplace_back(
        OutlinePart{PartType::kDevice, Counted(addresses.size(), "virtual function"), {AddressRange(addresses)}});
    if (!driver.empty()) functions.details.push_back(DescribeDriver(driver, ""));
  }
  return part;
}

// By the title of their NUMA node.
using DeviceParts = std::map<std::string, std::vector<OutlinePart>>;

// Takes out of `devices` those that it places.
void PlaceDeviceParts(DeviceParts& devices, OutlinePart& part) {
  for (OutlinePart& child : part.children) PlaceDeviceParts(devices, child);
  if (auto here = devices.extract(part.title)) std::ranges::move(here.mapped(), std::back_inserter(part.children));
}

std::vector<std::string> MachineDetails(const Inventory& inventory) {
  std::vector<std::string> details;
  if (const auto& cpu = inventory.cpu.value) {
    if (!cpu->model.empty()) details.push_back(cpu->model);
    details.push_back(cpu->variant.empty() ? cpu->arch : fmt::format("{}/{}", cpu->arch, cpu->variant));
  }
  if (const auto& topology = inventory.topology.value) {
    if (!topology->cores.empty()) details.push_back(Counted(topology->cores.size(), "core"));
    details.push_back(Counted(static_cast<size_t>(topology->online.size()), "thread"));
    if (!topology->offline.empty()) details.push_back(CpuList(topology->offline) + " offline");
    if (!topology->isolated.empty()) details.push_back(CpuList(topology->isolated) + " isolated");
    if (!topology->nohz_full.empty()) details.push_back(CpuList(topology->nohz_full) + " nohz_full");
    if (!topology->disallowed.empty()) details.push_back(CpuList(topology->disallowed) + " outside the pods' cpuset");
    const CpuSet& reserved = topology->kubelet.reserved_cpus;
    if (!reserved.empty()) details.push_back(CpuList(reserved) + " reserved by the kubelet");
  }
  if (inventory.memory.value) details.push_back(fmt::format("{} GiB", inventory.memory.value->gib));
  return details;
}

void Print(const OutlinePart& part, const std::string& indent, std::string& text) {
  text += fmt::format("{}{}{}\n", Printable(part.title), part.details.empty() ? "" : ": ", part.Summary());
  for (const OutlinePart& child : part.children) {
    const bool last = &child == &part.children.back();
    text += indent + (last ? "└─ " : "├─ ");
    Print(child, indent + (last ? "   " : "│  "), text);
  }
}

}  // namespace

std::string OutlinePart::Summary() const { return Printable(Join(details, ", ")); }

std::string NumaNodeTitle(int id) { return fmt::format("NUMA node {}", id); }

OutlinePart OutlineOf(const Inventory& inventory, const NetworkAdapters& adapters) {
  OutlinePart machine{PartType::kMachine, "Machine", MachineDetails(inventory)};
  if (const auto& topology = inventory.topology.value) {
    AddContainers(*topology, machine);
    AddCores(*topology, machine);
    Finish(machine);
  }
  DeviceParts devices;
  const auto place_of = [](std::optional<int> numa_node) { return numa_node ? NumaNodeTitle(*numa_node) : ""; };
  for (const Accelerator& device : inventory.accelerators.value.value_or(Accelerators())) {
    devices[place_of(device.numa_node)].push_back(DevicePart(device));
  }
  for (const NetworkAdapter& adapter : adapters) devices[place_of(adapter.numa_node)].push_back(AdapterPart(adapter));
  PlaceDeviceParts(devices, machine);
  for (auto& [place, parts] : devices) std::ranges::move(parts, std::back_inserter(machine.children));
  return machine;
}

std::string OutlineAsText(const OutlinePart& machine) {
  std::string text;
  Print(machine, "", text);
  return text;
}

}  // namespace assay::cli
