#include "probes/accelerators/describe.h"

#include <algorithm>

#include "probes/devices/device_nodes.h"
#include "probes/devices/vfio.h"

namespace assay {
namespace {

DeviceAccess KfdAccess(const FactReader& facts, const KfdNode& node) {
  DeviceAccess access{.nodes = {"/dev/kfd"}};
  if (!node.render_minor) return access;
  access.nodes.push_back(fmt::format("/dev/dri/renderD{}", *node.render_minor));
  AddDeviceNodes(facts, fmt::format("/sys/class/drm/renderD{}/device/drm", *node.render_minor), "card*", "/dev/dri/",
                 access);
  return access;
}

struct ProductName {
  uint16_t device_id;
  std::string_view name;
};

// pci.ids lacks most of these.
constexpr auto kTpuNames = std::to_array<ProductName>({{0x0027, "TPU v2/v3"},
                                                       {0x005E, "TPU v4"},
                                                       {0x0062, "TPU v5p"},
                                                       {0x0063, "TPU v5e"},
                                                       {0x006F, "TPU v6e"},
                                                       {0x0076, "TPU 7x"}});

std::string_view NeuronName(uint16_t device_id) {
  constexpr auto kByHighByte = std::to_array<ProductName>(
      {{0x70, "Inferentia"}, {0x71, "Trainium"}, {0x72, "Inferentia2"}, {0x73, "Trainium2"}, {0x75, "Trainium3"}});
  const auto* product = std::ranges::find(kByHighByte, device_id / 256, &ProductName::device_id);
  return product == kByHighByte.end() ? "" : product->name;
}

}  // namespace

void DescribeAmdGpu(const DeviceScan& scan, const PciFunction& function, Accelerator& device) {
  const FactReader& facts = scan.facts;
  device.product = facts.Line(function.Path("product_name"));
  device.memory_bytes = facts.Number<uint64_t>(function.Path("mem_info_vram_total"));
  const auto found = scan.kfd.find(function.address);
  if (found == scan.kfd.end()) {
    AddDrmNodes(facts, function.Path(), device.access);
    if (device.driver == "amdgpu" && facts.host().Exists("/sys/class/kfd/kfd")) {
      device.access.nodes.emplace_back("/dev/kfd");
    }
    return;
  }
  const std::vector<KfdNode>& nodes = found->second;
  device.architecture = nodes[0].architecture;
  const std::string mode = Lower(facts.Line(function.Path("current_compute_partition")));
  if (nodes.size() == 1 && nodes[0].partition == 0 && (mode.empty() || mode == "spx" || mode == "unknown")) {
    device.access.nodes = KfdAccess(facts, nodes[0]).nodes;
    if (!device.memory_bytes) device.memory_bytes = nodes[0].memory_bytes;
    return;
  }
  for (const KfdNode& node : nodes) {
    device.partitions.push_back({.kind = PartitionKind::kCompute,
                                 .id = fmt::format("part-{}", node.partition),
                                 .profile = mode,
                                 .driver = device.driver,
                                 .memory_bytes = node.memory_bytes,
                                 .access = KfdAccess(facts, node)});
  }
}

void DescribeDrmGpu(const DeviceScan& scan, const PciFunction& function, Accelerator& device) {
  AddDrmNodes(scan.facts, function.Path(), device.access);
  // Only Intel's out-of-tree driver has this file; the others tell the size through an ioctl.
  for (const int card : scan.facts.Numbered(function.Path("drm"), "card")) {
    device.memory_bytes = scan.facts.Number<uint64_t>(function.Path(fmt::format("drm/card{}/lmem_total_bytes", card)));
  }
}

void DescribeNeuron(const DeviceScan& scan, const PciFunction& function, Accelerator& device) {
  constexpr std::string_view kClass = "/sys/class/neuron_device";
  device.product = NeuronName(device.device_id);
  std::vector<int> unlinked;
  for (const int number : scan.facts.Numbered(kClass, "neuron")) {
    const std::string address = scan.facts.LinkName(fmt::format("{}/neuron{}/device", kClass, number));
    if (address.empty()) unlinked.push_back(number);
    if (address == function.address) device.access.nodes = {fmt::format("/dev/neuron{}", number)};
  }
  // The driver's devices usually have no link to their function. The chips of a machine are alike, so pair them in
  // order.
  const auto alike = [&function](const PciFunction& other) {
    return other.vendor_id == function.vendor_id && other.device_id == function.device_id;
  };
  const std::vector<PciFunction>& all = scan.bus.functions;
  if (std::ranges::count_if(all, alike) != std::ssize(unlinked)) return;
  const auto position = std::count_if(all.begin(), std::ranges::find(all, function), alike);
  device.access.nodes = {fmt::format("/dev/neuron{}", unlinked[static_cast<size_t>(position)])};
}

void DescribeTpu(const DeviceScan& scan, const PciFunction& function, Accelerator& device) {
  const auto* product = std::ranges::find(kTpuNames, device.device_id, &ProductName::device_id);
  if (product != kTpuNames.end()) device.product = product->name;
  if (device.driver == "vfio-pci") {
    device.access.nodes = VfioNodes(scan.facts, function);
  } else {
    AddDeviceNodes(scan.facts, function.Path("accel"), "accel*", "/dev/", device.access);
  }
}

void DescribeNpu(const DeviceScan& scan, const PciFunction& function, Accelerator& device) {
  AddDeviceNodes(scan.facts, function.Path("accel"), "accel*", "/dev/accel/", device.access);
  if (device.access.nodes.empty()) {
    // Some Gaudi drivers register virtual devices, which name their function in a file.
    for (const std::string& name : scan.facts.Entries("/sys/class/accel")) {
      if (scan.facts.Line(fmt::format("/sys/class/accel/{}/device/pci_addr", name)) == function.address) {
        device.access.nodes.push_back("/dev/accel/" + name);
      }
    }
  }
  // Drivers outside the accel subsystem have nodes of their own, such as /dev/hailo0.
  if (device.access.nodes.empty()) device.access.nodes = NodesBelow(scan.facts, function.Path());
  for (const std::string& node : device.access.nodes) {
    if (device.driver != "habanalabs" || node.find("control") != std::string::npos) continue;
    device.access.module_id = scan.facts.Line(fmt::format("/sys/class/accel/{}/device/module_id", BaseName(node)));
  }
  AddDeviceNodes(scan.facts, function.Path("infiniband_verbs"), "uverbs*", "/dev/infiniband/", device.access);
}

void DescribeDflFpga(const DeviceScan& scan, const PciFunction& function, Accelerator& device) {
  for (const auto& [directory, port] :
       {std::pair("fpga_region", "dfl-port.*"), std::pair("fpga", "intel-fpga-port.*")}) {
    for (const std::string& region : scan.facts.Entries(function.Path(directory))) {
      AddDeviceNodes(scan.facts, function.Path(fmt::format("{}/{}", directory, region)), port, "/dev/", device.access);
    }
  }
}

void DescribeXrtFpga(const DeviceScan& scan, const PciFunction& function, Accelerator& device) {
  AddDeviceNodes(scan.facts, function.Path("drm"), "renderD*", "/dev/dri/", device.access);
}

void DescribeRdma(const DeviceScan& scan, const PciFunction& function, Accelerator& device) {
  const FactReader& facts = scan.facts;
  for (const std::string& name : facts.Entries(function.Path("infiniband"))) {
    device.link_layer = facts.Line(function.Path(fmt::format("infiniband/{}/ports/1/link_layer", name)));
  }
  AddDeviceNodes(facts, function.Path("infiniband_verbs"), "uverbs*", "/dev/infiniband/", device.access);
  if (device.access.nodes.empty()) {
    if (!device.driver.empty()) device.access.unusable = "it has no verbs device; load ib_uverbs and its RDMA driver";
    return;
  }
  // Not issm, which makes its holder the subnet manager.
  AddDeviceNodes(facts, function.Path("infiniband_mad"), "umad*", "/dev/infiniband/", device.access);
  if (facts.host().Exists("/sys/class/misc/rdma_cm")) device.access.nodes.emplace_back("/dev/infiniband/rdma_cm");
}

}  // namespace assay
