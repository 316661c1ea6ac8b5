#include "agent/plan/device_files.h"

#include <algorithm>

#include "probes/accelerators/nvidia_cdi.h"
#include "probes/accelerators/nvidia_files.h"
#include "probes/devices/device_nodes.h"
#include "probes/snapshot_format.h"

namespace assay {
namespace {

constexpr std::string_view kNvidiaNodePrefix = "/dev/nvidia";
constexpr std::string_view kDrmNodePrefix = "/dev/dri/";

// What NVIDIA's driver has on a host.
struct NvidiaInstallation {
  std::shared_ptr<const DriverFiles> files;
  // Where to look for its nodes, best first. Empty for the host's own root.
  std::vector<std::string> node_roots;
  // As in NvidiaCdiSpec.
  std::vector<std::vector<CdiNode>> listed_devices;
};

bool ShowsItsDev(const HostFs& host, const std::vector<std::string>& driver_roots) {
  if (host.live()) return true;
  const auto has_dev = [&host](const std::string& root) { return host.Exists(root + "/dev"); };
  return !host.Exists(kSnapshotManifestPath) && (has_dev("") || std::ranges::any_of(driver_roots, has_dev));
}

// Not a render node that was declared by itself, which is for the image's own drivers.
bool UsesNvidiaDriver(const Device& device) {
  return device.hardware_family == "gpu.nvidia" &&
         std::ranges::count(device.nodes, "/dev/nvidiactl", &DeviceNode::host_path) > 0;
}

std::string NvidiaDriverVersion(const Inventory& inventory) {
  if (!inventory.accelerators.value) return "";
  const auto gpu = std::ranges::find(*inventory.accelerators.value, "nvidia", &Accelerator::driver);
  return gpu == inventory.accelerators.value->end() ? "" : gpu->driver_version;
}

void AddNodeRoots(const std::vector<CdiNode>& nodes, std::vector<std::string>& roots) {
  for (const CdiNode& node : nodes) {
    if (!node.container_path.starts_with(kNvidiaNodePrefix) || !node.host_path.ends_with(node.container_path)) continue;
    const std::string root = node.host_path.substr(0, node.host_path.size() - node.container_path.size());
    if (std::ranges::count(roots, root) == 0) roots.push_back(root);
  }
}

// NVIDIA's specification is preferred, since its hooks also update the container's ld.so.cache. Only its common part is
// used: its entries for devices go stale whenever MIG devices are made.
NvidiaInstallation FindNvidiaInstallation(const HostFs& host, const Inventory& inventory,
                                          const std::vector<std::string>& driver_roots) {
  const std::string version = NvidiaDriverVersion(inventory);
  NvidiaInstallation found;
  DriverFiles files;
  std::vector<std::string> roots;
  if (auto spec = FindNvidiaCdiSpec(host, CdiSpecDirectories(inventory), version, files.warnings)) {
    AddNodeRoots(std::exchange(spec->common.nodes, {}), roots);
    for (const std::vector<CdiNode>& nodes : spec->devices) AddNodeRoots(nodes, roots);
    files.edits = std::move(spec->common);
    found.listed_devices = std::move(spec->devices);
  } else if (auto own = FindNvidiaFiles(host, driver_roots, version)) {
    roots.push_back(own->root);
    files.edits = ContainerEdits{.mounts = std::move(own->mounts)};
  } else {
    files.edits = Failure(own.error());
  }
  roots.emplace_back();
  roots.insert(roots.end(), driver_roots.begin(), driver_roots.end());
  for (const std::string& root : roots) {
    const std::string resolved = host.Resolve(root).value_or("/");
    found.node_roots.push_back(resolved == "/" ? "" : resolved);
  }
  found.files = std::make_shared<const DriverFiles>(std::move(files));
  return found;
}

// An entry is known by its nodes, since indexes move.
bool IsEntryOf(const std::vector<CdiNode>& entry, const Device& device) {
  const auto own_nodes = [](const auto& nodes) {
    StringSet paths;
    for (const auto& node : nodes) {
      const std::string& path = node.container_path;
      if (path.starts_with(kNvidiaNodePrefix) && RoleOfNode(path) == DeviceNode::Role::kOwn) paths.insert(path);
    }
    return paths;
  };
  return own_nodes(entry) == own_nodes(device.nodes);
}

// NVIDIA's entry for a device that can do graphics has its GPU's DRM nodes. A stale one may name another GPU's.
void AddListedDrmNodes(const HostFs& host, const NvidiaInstallation& nvidia, Device& device) {
  const auto entry = std::ranges::find_if(nvidia.listed_devices, [&](const auto& it) { return IsEntryOf(it, device); });
  if (entry == nvidia.listed_devices.end() || device.pci_addresses.empty()) return;
  for (const CdiNode& listed : *entry) {
    const std::string& path = listed.container_path;
    if (!path.starts_with(kDrmNodePrefix) ||
        !host.Exists(fmt::format("/sys/bus/pci/devices/{}/drm/{}", device.pci_addresses[0], BaseName(path)))) {
      continue;
    }
    const auto known = std::ranges::find(device.nodes, path, &DeviceNode::host_path);
    if (known == device.nodes.end()) {
      device.nodes.push_back({path, path, DeviceNode::Role::kOptional});
    } else if (known->role == DeviceNode::Role::kControl) {
      known->role = DeviceNode::Role::kOptional;
    }
  }
}

// NVIDIA's nodes are made by programs and not by the kernel, so a driver in a container has them in its own /dev.
void LocateNvidiaNodes(const HostFs& host, const NvidiaInstallation& nvidia, Device& device) {
  for (DeviceNode& node : device.nodes) {
    if (!node.host_path.starts_with(kNvidiaNodePrefix)) continue;
    const auto root = std::ranges::find_if(nvidia.node_roots, [&](const std::string& it) {
      return ResolveDeviceNode(host, node.host_path, it).has_value();
    });
    if (root != nvidia.node_roots.end()) node.root = *root;
  }
}

std::string_view FixForMissingNode(std::string_view path) {
  if (path == "/dev/nvidia-uvm") return "load nvidia-uvm and make its nodes at boot, with `nvidia-modprobe -u -c 0`";
  if (path.starts_with(kNvidiaNodePrefix)) return "have `nvidia-smi -L` or nvidia-persistenced make it at boot";
  return "check its driver on the node";
}

Status CheckIsWhole(const HostFs& host, const Device& device) {
  ASSAY_TRY(NodesOf(host, device, false));
  if (device.driver_files) ASSAY_TRY(device.driver_files->edits);
  return {};
}

// The name that udev gives a DRM node, by which oneCCL, Level Zero and NVIDIA's EGL find a GPU. AMD's plugin gives
// none.
std::optional<std::string> ByPathName(const Device& device, const DeviceNode& node) {
  if (!device.hardware_family.starts_with("gpu.") || device.hardware_family == "gpu.amd" || !device.path.empty() ||
      device.pci_addresses.empty() || !node.host_path.starts_with(kDrmNodePrefix)) {
    return std::nullopt;
  }
  const bool renders = BaseName(node.host_path).starts_with("renderD");
  return fmt::format("/dev/dri/by-path/pci-{}-{}", device.pci_addresses[0], renders ? "render" : "card");
}

// The N of each node that is named PREFIXN.
std::vector<std::string> NodeNumbers(const Device& device, std::string_view prefix) {
  std::vector<std::string> numbers;
  for (const DeviceNode& node : device.nodes) {
    const std::string number = node.host_path.starts_with(prefix) ? node.host_path.substr(prefix.size()) : "";
    if (ParseInteger<int>(number)) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

std::vector<std::string> CdiSpecDirectories(const Inventory& inventory) {
  std::vector<std::string> directories = {"/etc/cdi", std::string(kCdiDirectory)};
  const std::optional<Runtime>& runtime = inventory.runtimes.value;
  if (runtime && runtime->cdi_directories) {
    directories.insert(directories.end(), runtime->cdi_directories->begin(), runtime->cdi_directories->end());
  }
  return directories;
}

void FindDeviceFiles(const HostFs& host, const Inventory& inventory, const std::vector<std::string>& driver_roots,
                     std::vector<Device>& catalog) {
  if (catalog.empty() || !ShowsItsDev(host, driver_roots)) return;
  std::optional<NvidiaInstallation> nvidia;
  for (Device& device : catalog) {
    if (UsesNvidiaDriver(device)) {
      if (!nvidia) nvidia = FindNvidiaInstallation(host, inventory, driver_roots);
      device.driver_files = nvidia->files;
      LocateNvidiaNodes(host, *nvidia, device);
      AddListedDrmNodes(host, *nvidia, device);
    }
    if (device.withheld) continue;
    const Status whole = CheckIsWhole(host, device);
    if (!whole) device.withheld = whole.error().message;
    device.lacks_files = !whole;
  }
}

Result<std::vector<CdiNode>> NodesOf(const HostFs& host, const Device& device, bool control_nodes) {
  // A declared function may be wanted for its address alone.
  if (device.nodes.empty() && device.kind() != ToString(DeviceKind::kDeclared)) {
    return Unavailable("no node is known for device {}; name one in devices.declared", device.slice.name);
  }
  std::vector<CdiNode> nodes;
  for (const DeviceNode& node : device.nodes) {
    if (node.role == DeviceNode::Role::kControl && !control_nodes) continue;
    const bool is_declared_path = !device.path.empty() && &node == device.nodes.data();
    const auto resolved =
        is_declared_path ? ResolveDeviceNode(host, device.path) : ResolveDeviceNode(host, node.host_path, node.root);
    if (!resolved && node.role == DeviceNode::Role::kOptional) continue;
    if (!resolved) {
      return Unavailable("device {} lacks its node {}; {}", device.slice.name, node.host_path,
                         FixForMissingNode(node.host_path));
    }
    nodes.push_back({*resolved, node.container_path});
    // A second node serves as the link would, and unlike a mount it belongs to the container's user.
    if (const auto link = ByPathName(device, node)) nodes.push_back({*resolved, *link});
  }
  return nodes;
}

void AddVendorVariables(const Device& device, ListVariables& variables) {
  if (device.hardware_family == "gpu.nvidia") {
    // NVIDIA's specification sets it to "void", so that its runtime does not add the same files again.
    const auto sets_it = [](const std::string& variable) { return variable.starts_with("NVIDIA_VISIBLE_DEVICES="); };
    const DriverFiles* driver = device.driver_files.get();
    if (driver != nullptr && driver->edits && std::ranges::any_of(driver->edits->variables, sets_it)) return;
    // CUDA's images set this to "all", which NVIDIA's runtime would obey.
    variables["NVIDIA_VISIBLE_DEVICES"].push_back(device.uuid.empty() ? "void" : device.uuid);
  } else if (device.hardware_family == "npu.amazon") {
    // Neuron's images do the same for its hook.
    for (const std::string& number : NodeNumbers(device, "/dev/neuron")) {
      variables["AWS_NEURON_VISIBLE_DEVICES"].push_back(number);
    }
  } else if (device.hardware_family == "npu.habana") {
    for (const std::string& number : NodeNumbers(device, "/dev/accel/accel")) {
      variables["HABANA_VISIBLE_DEVICES"].push_back(number);
      variables["HL_VISIBLE_DEVICES"].push_back("/dev/accel/accel" + number);
    }
    if (!device.module_id.empty()) variables["HABANA_VISIBLE_MODULES"].push_back(device.module_id);
  }
}

std::vector<std::string> FormatVariables(const ListVariables& variables) {
  std::vector<std::string> lines;
  for (const auto& [name, items] : variables) {
    std::vector<std::string_view> distinct;
    for (const std::string& item : items) {
      if (std::ranges::count(distinct, item) == 0) distinct.emplace_back(item);
    }
    lines.push_back(fmt::format("{}={}", name, Join(distinct, ",")));
  }
  return lines;
}

}  // namespace assay
