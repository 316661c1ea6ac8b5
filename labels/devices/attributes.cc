#include "labels/devices/attributes.h"

#include <algorithm>

#include "probes/pci/pci.h"

namespace assay {
namespace {

constexpr size_t kMaxAttributeBytes = 64;

void SetText(kube::Device& device, std::string_view name, std::string_view text) {
  std::string ascii(text.substr(0, kMaxAttributeBytes));
  // A byte that is not UTF-8 would come back from the API server changed, and longer.
  std::ranges::replace_if(ascii, [](char c) { return c < ' ' || c > '~'; }, '?');
  if (!ascii.empty()) device.attributes.insert_or_assign(std::string(name), std::move(ascii));
}

// "550.107.02" is 550.107.2 and "5.8-3.0.7" is 5.8.0: the numbers that the text starts with.
void SetVersion(kube::Device& device, std::string_view name, std::string_view text) {
  std::vector<std::string> numbers;
  for (const std::string_view part : Split(text.substr(0, text.find_first_not_of("0123456789.")), '.')) {
    const auto number = ParseInteger<uint32_t>(part);
    if (!number) break;
    numbers.push_back(std::to_string(*number));
  }
  if (numbers.empty()) return;
  numbers.resize(3, "0");
  device.attributes.emplace(name, kube::SemanticVersion{Join(numbers, ".")});
}

void SetMemory(kube::Device& device, std::optional<uint64_t> bytes) {
  if (bytes >= kMiB && bytes < uint64_t{1} << 60U) device.capacities["memory"] = fmt::format("{}Mi", *bytes / kMiB);
}

void SetPciAddress(kube::Device& device, std::string_view address) {
  for (const char* name : {"pciAddress", "resource.kubernetes.io/pciBusID"}) SetText(device, name, address);
}

// What a device and its partitions have in common.
kube::Device SharedAttributes(const Accelerator& source) {
  kube::Device device{.name = NameOfWhole(source)};
  SetText(device, "kind", ToString(source.kind));
  SetText(device, "vendor", source.vendor);
  SetText(device, "product", source.product);
  if (source.kind == DeviceKind::kGpu) device.attributes.emplace("integrated", source.integrated);
  SetText(device, "vendorId", fmt::format("{:04x}", source.vendor_id));
  if (source.device_id != 0) SetText(device, "deviceId", fmt::format("{:04x}", source.device_id));
  SetPciAddress(device, source.pci_address);
  SetText(device, "resource.kubernetes.io/pcieRoot", source.pcie_root);
  if (source.numa_node) SetNumaNode(*source.numa_node, device);
  SetText(device, "driver", source.driver);
  SetVersion(device, "driverVersion", source.driver_version);
  if (const auto& compute = source.compute_capability) {
    SetVersion(device, "computeCapability", fmt::format("{}.{}", compute->major, compute->minor));
  }
  SetText(device, "architecture", source.architecture);
  SetText(device, "linkLayer", source.link_layer);
  return device;
}

}  // namespace

void SetNumaNode(int node, kube::Device& device) {
  // The SR-IOV driver has only the last.
  for (const char* name : {"numaNode", "resource.kubernetes.io/numaNode", "dra.net/numaNode"}) {
    device.attributes[name] = int64_t{node};
  }
}

std::string NameOfWhole(const Accelerator& source) {
  return fmt::format("{}-{}", ToString(source.kind), PciAddressAsLabel(source.identity()));
}

kube::Device DescribeWhole(const Accelerator& source) {
  kube::Device device = SharedAttributes(source);
  SetText(device, "partition", "none");
  SetText(device, "linkGroup", source.link_group);
  SetMemory(device, source.memory_bytes);
  return device;
}

kube::Device DescribePart(const Accelerator& source, const Partition& partition) {
  kube::Device device = SharedAttributes(source);
  device.name += "-" + partition.id;
  SetText(device, "partition", ToString(partition.kind));
  SetText(device, "profile", partition.profile);
  SetText(device, "parentAddress", source.pci_address);
  SetPciAddress(device, partition.pci_address);
  SetText(device, "driver", partition.driver);
  // MIG devices and virtual functions cannot use their GPU's links.
  if (partition.kind == PartitionKind::kCompute) SetText(device, "linkGroup", source.link_group);
  SetMemory(device, partition.memory_bytes);
  return device;
}

kube::Device DescribeAttached(const AttachedDevice& source) {
  const bool declared = !source.declaration.empty();
  kube::Device device{.name = (declared ? source.declaration : "vfio") + (source.id.empty() ? "" : "-" + source.id)};
  SetText(device, "kind", declared ? "declared" : "vfio");
  SetText(device, "name", source.declaration);
  SetText(device, "path", source.path);
  SetText(device, "vendorId", source.vendor_id);
  SetText(device, "deviceId", source.device_id);
  SetText(device, "class", source.class_id);
  if (!source.pci_addresses.empty()) SetPciAddress(device, source.pci_addresses.front());
  SetText(device, "parentAddress", source.parent_address);
  SetText(device, "resource.kubernetes.io/pcieRoot", source.pcie_root);
  if (source.numa_node) SetNumaNode(*source.numa_node, device);
  SetText(device, "driver", source.driver);
  return device;
}

}  // namespace assay
