#include "agent/inventory/record_checks.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "allocator/cores/core_map.h"
#include "lib/base/file.h"
#include "probes/devices/declaration.h"

namespace assay {
namespace {

constexpr size_t kMaxRecordedCores = 2048;
constexpr size_t kMaxRecordedNumaNodes = 256;
constexpr size_t kMaxCoreDesigns = 64;
// A package and its levels of cache.
constexpr int kMaxPartsAroundCpu = 8;
constexpr size_t kMaxRecordedPartitions = 4096;
// The rules of each file have a budget of steps of their own.
constexpr size_t kMaxRecordedRuleFiles = 128;
constexpr size_t kMaxRecordedHandlers = 1024;
constexpr size_t kMaxRecordedEvidenceLines = 8192;
// These texts are copied for each partition of a device, each repetition, and each key or rule of a file.
constexpr size_t kMaxRecordedNameBytes = 512;
constexpr size_t kMaxDeviceDetailBytes = 2 * kKiB;
constexpr size_t kMaxDevicePathBytes = 16 * kKiB;

bool IsIndexInto(std::optional<int> index, size_t size) {
  return !index || (*index >= 0 && std::cmp_less(*index, size));
}

bool IsNumaNodeId(std::optional<int> id) { return IsIndexInto(id, kMaxCores); }

// Counts, for each CPU, the parts that it is in.
template <class Part>
bool CountCpus(const std::vector<Part>& parts, int most, std::vector<int>& counts) {
  for (const Part& part : parts) {
    if (part.cpus.empty()) return false;
    for (const int cpu : part.cpus.Members()) {
      if (cpu >= kMaxCores || ++counts[static_cast<size_t>(cpu)] > most) return false;
    }
  }
  return true;
}

size_t BytesOfPaths(const std::vector<std::string>& paths) {
  constexpr size_t kBytesForEach = 64;
  size_t bytes = 0;
  for (const std::string& path : paths) bytes += kBytesForEach + path.size();
  return bytes;
}

bool IsSmallAccess(const DeviceAccess& access) {
  const size_t names = access.uuid.size() + access.module_id.size() + access.withheld.value_or("").size();
  return BytesOfPaths(access.nodes) + names <= kMaxDevicePathBytes;
}

bool HasShortTexts(const Accelerator& device) {
  size_t details = device.product.size() + device.driver.size() + device.driver_version.size() +
                   device.pcie_root.size() + device.architecture.size() + device.link_layer.size() +
                   device.link_group.size();
  if (const auto& nvidia = device.nvidia) details += nvidia->name.size() + nvidia->clique.size();
  return device.pci_address.size() + device.id.size() + device.vendor.size() <= kMaxRecordedNameBytes &&
         details <= kMaxDeviceDetailBytes;
}

bool IsWholeAttachment(const AttachedDevice& device) {
  const bool on_pci = !device.pci_addresses.empty();
  if (!device.parent_address.empty() && !on_pci) return false;
  if (!device.path.empty()) return !device.access.nodes.empty();
  return on_pci || !device.usb_port.empty();
}

}  // namespace

Status CheckRecorded(const Topology& topology) {
  const std::vector<NumaNode>& nodes = topology.numa_nodes;
  if (nodes.size() > kMaxRecordedNumaNodes || topology.core_kinds.size() > kMaxCoreDesigns) {
    return Invalid("section topology: more than the limit of {} NUMA nodes or {} kinds of core", kMaxRecordedNumaNodes,
                   kMaxCoreDesigns);
  }
  int last_id = -1;
  for (const NumaNode& node : nodes) {
    const bool has_distances = node.distances.empty() || node.distances.size() == nodes.size();
    const auto in_range = [](int distance) { return distance >= 0 && distance <= UINT16_MAX; };
    if (node.id <= last_id || !IsNumaNodeId(node.id) || !has_distances ||
        !std::ranges::all_of(node.distances, in_range)) {
      return Invalid("section topology: NUMA node {} is out of order, or its distances are", node.id);
    }
    last_id = node.id;
  }
  return {};
}

Status CheckRecorded(const Accelerators& devices) {
  size_t partitions = 0;
  for (const Accelerator& device : devices) {
    partitions += device.partitions.size();
    const auto is_small = [](const Partition& part) { return IsSmallAccess(part.access); };
    if (!HasShortTexts(device) || !IsNumaNodeId(device.numa_node) || partitions > kMaxRecordedPartitions ||
        !IsSmallAccess(device.access) || !std::ranges::all_of(device.partitions, is_small)) {
      return Invalid("section accelerators: device {} is over a limit", Quoted(device.identity()));
    }
  }
  return {};
}

Status CheckRecorded(const AttachedDevices& devices) {
  int declared = 0;
  for (const AttachedDevice& device : devices) {
    const size_t names = device.declaration.size() + device.id.size() + device.usb_port.size() +
                         device.parent_address.size() + device.path.size() + device.container_path.size() +
                         device.driver.size() + device.pcie_root.size();
    const bool counted = device.count >= 1 && device.count <= kMaxDeclaredDevices - declared;
    if (!IsWholeAttachment(device) || (!device.declaration.empty() && !counted) || !IsNumaNodeId(device.numa_node) ||
        names + BytesOfPaths(device.pci_addresses) > kMaxDevicePathBytes || !IsSmallAccess(device.access)) {
      return Invalid("section attached: device {} is incomplete or over a limit", Quoted(device.id));
    }
    if (!device.declaration.empty()) declared += device.count;
  }
  return {};
}

Status CheckRecorded(const Runtime& runtime) {
  size_t lines = 0;
  for (const RuntimeHandler& handler : runtime.handlers) {
    lines += handler.evidence.size();
    if (handler.name.size() + handler.version.size() > kMaxRecordedNameBytes) {
      return Invalid("section runtimes: handler {} is over a limit", Quoted(handler.name));
    }
  }
  if (runtime.handlers.size() > kMaxRecordedHandlers || lines > kMaxRecordedEvidenceLines) {
    return Invalid("section runtimes: more than the limit of {} handlers or {} lines of evidence", kMaxRecordedHandlers,
                   kMaxRecordedEvidenceLines);
  }
  return {};
}

Status CheckRecorded(const LocalFiles& local) {
  for (const auto& [name, file] : local.files) {
    if (name.size() > kMaxRecordedNameBytes) {
      return Invalid("section features.d: the name {} is over the limit of {} bytes", Quoted(name),
                     kMaxRecordedNameBytes);
    }
  }
  return {};
}

Status CheckRecorded(const std::vector<RuleFileText>& files) {
  size_t bytes = 0;
  for (const RuleFileText& file : files) {
    if (file.path.size() > kMaxRecordedNameBytes) {
      return Invalid("section rules: the path {} is over the limit of {} bytes", Quoted(file.path),
                     kMaxRecordedNameBytes);
    }
    bytes += file.text.size();
  }
  if (files.size() > kMaxRecordedRuleFiles || bytes > kMaxRecordedRuleBytes) {
    return Invalid("section rules: more than the limit of {} files or {} bytes", kMaxRecordedRuleFiles,
                   kMaxRecordedRuleBytes);
  }
  return {};
}

Status CheckRecordedLayout(const Topology& topology) {
  std::vector<int> cores_of_cpu(kMaxCores);
  std::vector<int> parts_of_cpu(kMaxCores);
  if (topology.cores.size() > kMaxRecordedCores) {
    return Invalid("section layout: more than the limit of {} cores", kMaxRecordedCores);
  }
  if (!CountCpus(topology.cores, 1, cores_of_cpu) || !CountCpus(topology.packages, kMaxPartsAroundCpu, parts_of_cpu) ||
      !CountCpus(topology.caches, kMaxPartsAroundCpu, parts_of_cpu)) {
    return Invalid("section layout: cores, packages or caches are empty or overlap");
  }
  for (const Core& core : topology.cores) {
    if (!IsIndexInto(core.package, topology.packages.size()) || !IsIndexInto(core.last_cache, topology.caches.size()) ||
        !IsNumaNodeId(core.numa_node)) {
      return Invalid("section layout: the core of CPU {} is in a part that is not there", core.cpus.First());
    }
  }
  return {};
}

}  // namespace assay
