#include "probes/accelerators/family.h"

namespace assay {
namespace {

DeviceAccess KfdAccess(const SysfsReader& facts, const KfdNode& node) {
  DeviceAccess access{.nodes = {"/dev/kfd"}};
  if (!node.render_minor) return access;
  access.nodes.push_back(fmt::format("/dev/dri/renderD{}", *node.render_minor));
  AddDeviceNodes(facts, fmt::format("/sys/class/drm/renderD{}/device/drm", *node.render_minor), "card*", "/dev/dri/",
                 access);
  return access;
}

// MI300 to MI355, and their virtual functions.
bool HasComputePartitions(uint16_t device_id) {
  return (device_id >= 0x74A0 && device_id < 0x74C0) || (device_id >= 0x75A0 && device_id < 0x75C0);
}

// An APU's VRAM is only what its firmware carves out of the machine's memory, and an MI300A has none.
std::optional<uint64_t> AmdMemory(const DeviceScan& scan, const PciFunction& function,
                                  const std::vector<KfdNode>& nodes, bool integrated) {
  const auto vram = scan.facts.Number<uint64_t>(function.Path("mem_info_vram_total"));
  constexpr uint16_t kMi300A = 0x74A0;
  const bool shares_memory = integrated || function.device_id == kMi300A;
  if (!shares_memory && vram > 0U) return vram;
  if (scan.kfd.hidden && (nodes.empty() || !integrated)) return std::nullopt;
  if (nodes.empty()) return vram;
  uint64_t bytes = 0;
  for (const KfdNode& node : nodes) {
    if (!node.size.memory_bytes) return vram;
    bytes += *node.size.memory_bytes;
  }
  return bytes;
}

AmdFacts ReadAmdFacts(const SysfsReader& facts, const PciFunction& function, const std::vector<KfdNode>& nodes,
                      std::string_view product_name, std::string_view compute_mode) {
  AmdFacts amd{.product_name = std::string(product_name),
               .driver_source_version = facts.Line(function.Path("driver/module/srcversion")),
               .partitions_compute = facts.host().Exists(function.Path("available_compute_partition")),
               .partitions_memory = facts.host().Exists(function.Path("available_memory_partition"))};
  const std::string memory_mode = compute_mode.empty() ? "" : facts.Line(function.Path("current_memory_partition"));
  if (!memory_mode.empty()) amd.partition_mode = fmt::format("{}_{}", compute_mode, Lower(memory_mode));
  for (const KfdNode& node : nodes) amd.nodes.push_back(node.size);
  return amd;
}

}  // namespace

void DescribeAmdGpu(const DeviceScan& scan, const PciFunction& function, Accelerator& device) {
  const SysfsReader& facts = scan.facts;
  const auto found = scan.kfd.gpus.find(function.address);
  const std::vector<KfdNode> nodes = found == scan.kfd.gpus.end() ? std::vector<KfdNode>() : found->second;
  device.product = facts.Line(function.Path("product_name"));
  device.memory_bytes = AmdMemory(scan, function, nodes, device.integrated);
  if (!nodes.empty()) device.architecture = nodes[0].architecture;
  if (const auto peers = scan.kfd.xgmi_peers.find(function.address); peers != scan.kfd.xgmi_peers.end()) {
    device.link_peers.assign(peers->second.begin(), peers->second.end());
  }

  std::string mode = Lower(facts.Line(function.Path("current_compute_partition")));
  if (device.driver == "amdgpu") device.amd = ReadAmdFacts(facts, function, nodes, device.product, mode);
  if (mode == "unknown") mode.clear();
  const bool mode_is_hidden = mode.empty() && scan.kfd.hidden && HasComputePartitions(device.device_id);
  const bool partitioned =
      nodes.size() > 1 || (!nodes.empty() && nodes[0].partition > 0) || (!mode.empty() && mode != "spx");
  const bool lacks_facts = nodes.empty() || partitioned || mode_is_hidden;
  if (scan.expects_privilege && scan.kfd.hidden && device.driver == "amdgpu" && lacks_facts) {
    facts.AddError(
        fmt::format("the kernel hides AMD GPUs in /sys/class/kfd, so their partitions are not offered and "
                    "their architecture is unknown; {}",
                    kNeedsPrivilege));
  }
  if (partitioned && nodes.empty()) {
    device.access.withheld =
        fmt::format("{} is partitioned ({}), and kfd does not show its partitions", function.address, mode);
    if (!scan.kfd.hidden) facts.AddError(*device.access.withheld + "; check that amdgpu has loaded in full");
  } else if (!partitioned && mode_is_hidden) {
    device.access.withheld =
        fmt::format("{} may be partitioned, and kfd does not show its partitions", function.address);
  }

  if (nodes.empty()) {
    AddDrmNodes(facts, function.Path(), device.access);
    if (device.driver == "amdgpu" && facts.host().Exists("/sys/class/kfd/kfd"))
      device.access.nodes.emplace_back("/dev/kfd");
  } else if (partitioned) {
    for (const KfdNode& node : nodes) {
      device.partitions.push_back({.kind = PartitionKind::kCompute,
                                   .id = fmt::format("part-{}", node.partition),
                                   .profile = mode,
                                   .driver = device.driver,
                                   .memory_bytes = node.size.memory_bytes,
                                   .access = KfdAccess(facts, node)});
    }
  } else {
    device.access.nodes = KfdAccess(facts, nodes[0]).nodes;
  }
}

}  // namespace assay
