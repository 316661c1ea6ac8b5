#include "probes/devices/numa_nodes.h"

#include "probes/pci/pci.h"

namespace assay {
namespace {

// The nearest ancestor that has the attribute decides, since virtio and USB devices have none of their own.
CpuSet NumaNodesOfSysfsPath(const HostFs& host, std::string_view path) {
  const std::string resolved = host.Resolve(path).value_or("");
  for (std::string_view directory = resolved; directory.starts_with("/sys/"); directory = DirName(directory)) {
    const auto text = host.Attribute(fmt::format("{}/numa_node", directory));
    if (!text) continue;
    if (const auto node = ParseInteger<uint16_t>(*text)) return {*node};
  }
  return {};
}

std::vector<std::string> EntriesOrNone(const HostFs& host, std::string_view directory) {
  return host.List(directory).value_or(std::vector<std::string>());
}

void AddInterfaceNodes(const HostFs& host, const std::string& name, StringSet& visited, CpuSet& nodes) {
  constexpr std::string_view kLowerPrefix = "lower_";
  constexpr size_t kMaxInterfaces = 1024;
  if (visited.size() >= kMaxInterfaces || !visited.insert(name).second) return;
  const std::string directory = "/sys/class/net/" + name;
  nodes |= NumaNodesOfSysfsPath(host, directory + "/device");
  for (const std::string& entry : EntriesOrNone(host, directory)) {
    if (entry.starts_with(kLowerPrefix)) AddInterfaceNodes(host, entry.substr(kLowerPrefix.size()), visited, nodes);
  }
}

}  // namespace

CpuSet NumaNodesOfPciFunction(const HostFs& host, std::string_view address) {
  while (address.starts_with('0') && address.find(':') > 4) address.remove_prefix(1);
  const PciFunction function{Lower(address)};
  return IsPciAddress(function.address) ? NumaNodesOfSysfsPath(host, function.Path()) : CpuSet();
}

CpuSet NumaNodesOfPcieRoot(const HostFs& host, std::string_view root) {
  if (!root.starts_with("pci") || root.find('/') != std::string_view::npos) return {};
  for (const std::string& entry : EntriesOrNone(host, fmt::format("/sys/devices/{}", root))) {
    if (IsPciAddress(entry)) return NumaNodesOfPciFunction(host, entry);
  }
  return {};
}

CpuSet NumaNodesOfInterface(const HostFs& host, std::string_view name) {
  StringSet visited;
  CpuSet nodes;
  AddInterfaceNodes(host, std::string(name), visited, nodes);
  return nodes;
}

CpuSet NumaNodesOfCharacterDevice(const HostFs& host, int64_t major_number, int64_t minor_number) {
  const std::string path = host.Resolve(fmt::format("/sys/dev/char/{}:{}", major_number, minor_number)).value_or("");
  if (DirName(path) != "/sys/devices/virtual/vfio") return NumaNodesOfSysfsPath(host, path);
  // A VFIO node stands for an IOMMU group.
  CpuSet nodes;
  for (const std::string& member :
       EntriesOrNone(host, fmt::format("/sys/kernel/iommu_groups/{}/devices", BaseName(path)))) {
    nodes |= NumaNodesOfPciFunction(host, member);
  }
  return nodes;
}

}  // namespace assay
