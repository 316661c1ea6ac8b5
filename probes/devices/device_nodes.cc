#include "probes/devices/device_nodes.h"

namespace assay {
namespace {

// The deepest that is usual is a disk's partition behind a USB interface, at 7.
constexpr int kMaxSysfsDepth = 8;
constexpr size_t kMaxNodesOfDevice = 256;

void CollectNodes(const SysfsReader& facts, const std::string& directory, int depth, std::vector<std::string>& nodes) {
  const HostFs& host = facts.host();
  // Most entries are files, which cannot be listed.
  for (const std::string& name : host.List(directory).value_or(std::vector<std::string>())) {
    const std::string path = fmt::format("{}/{}", directory, name);
    if (nodes.size() >= kMaxNodesOfDevice) return;
    if (name == "dev") {
      const StringMap event = ParseKeyedLines(facts.Text(directory + "/uevent").value_or(""), '=');
      if (const std::string_view node = ValueAt(event, "DEVNAME"); !node.empty()) {
        nodes.push_back(fmt::format("/dev/{}", node));
      }
    } else if (depth < kMaxSysfsDepth && !IsPciAddress(name) && !IsUsbPort(name) && !host.ReadLink(path)) {
      CollectNodes(facts, path, depth + 1, nodes);
    }
  }
}

}  // namespace

std::optional<std::string> ResolveDeviceNode(const HostFs& host, std::string_view path, std::string_view root) {
  const auto node = host.Resolve(fmt::format("{}{}", root, path));
  const auto status = node.and_then([&host](const std::string& resolved) { return host.Stat(resolved); });
  if (!status || !node->starts_with(fmt::format("{}/dev/", root))) return std::nullopt;
  const mode_t mode = status->st_mode;
  return S_ISCHR(mode) || S_ISBLK(mode) || (S_ISREG(mode) && !host.live()) ? std::optional(*node) : std::nullopt;
}

std::vector<std::string> NodesBelow(const SysfsReader& facts, const std::string& directory) {
  std::vector<std::string> nodes;
  CollectNodes(facts, directory, 0, nodes);
  return nodes;
}

bool IsUsbPort(std::string_view name) {
  return name.find('-') != std::string_view::npos && Trim(name, "0123456789-.").empty();
}

bool IsVfioDriver(std::string_view driver) { return MatchesWildcard("*vfio*pci", driver); }

bool HasVfio(const HostFs& host) { return host.Exists("/sys/bus/pci/drivers/vfio-pci") || host.Exists("/dev/vfio"); }

std::vector<std::string> VfioNodes(const SysfsReader& facts, const PciFunction& function) {
  const std::string group = facts.LinkName(function.Path("iommu_group"));
  if (group.empty()) return {};
  const bool unprotected = facts.Line(function.Path("iommu_group/name")) == "vfio-noiommu";
  return {"/dev/vfio/vfio", fmt::format("/dev/vfio/{}{}", unprotected ? "noiommu-" : "", group)};
}

void DescribeVfioGroup(const SysfsReader& facts, const PciFunction& function, AttachedDevice& device) {
  device.access.nodes = VfioNodes(facts, function);
  if (device.access.nodes.empty()) device.access.unusable = "it is in no IOMMU group";
  for (const std::string& member : facts.Entries(function.Path("iommu_group/devices"))) {
    if (member == function.address || !IsPciAddress(member)) continue;
    const std::string driver = facts.LinkName(PciFunction{member}.Path("driver"));
    if (IsVfioDriver(driver)) {
      device.pci_addresses.push_back(member);
    } else if (!driver.empty() && driver != "pcieport" && driver != "pci-stub") {
      device.access.unusable = fmt::format("{} shares its IOMMU group, and is bound to {}", member, driver);
    }
  }
}

}  // namespace assay
