#include "labels/devices/catalog.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <tuple>

#include "labels/devices/attributes.h"
#include "lib/base/hardware_paths.h"
#include "lib/base/hash.h"
#include "lib/base/wildcard_list.h"
#include "names/keys.h"

namespace assay {
namespace {

using Role = DeviceNode::Role;

// A slice's worth. A network card can have a thousand functions, which no node has pods for.
constexpr size_t kMaxPartitionsOfDevice = 128;

constexpr std::array kSharedNodes = {"/dev/kfd", "/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/vfio/vfio"};
constexpr std::array kOptionalNodes = {"/dev/nvidia-uvm-tools", "/dev/nvidia-modeset", "/dev/infiniband/rdma_cm"};
constexpr std::array kControlNodes = {"/dev/dri/card*",       "/dev/dri/controlD*", "/dev/fb*",
                                      "/dev/i2c-*",           "/dev/drm_dp_aux*",   "/dev/infiniband/umad*",
                                      "/dev/infiniband/issm*"};

struct Candidate {
  Device device;
  // Null for an accelerator.
  const AttachedDevice* attached = nullptr;
  // It is not offered by its family, but a declaration may name it.
  bool partitioned = false;

  bool declared() const { return attached != nullptr && !attached->declaration.empty(); }
  bool is_part() const { return device.hardware_paths.front().find('/') != std::string::npos; }
};

bool IsExclusive(const DeviceNode& node) {
  const Role role = RoleOfNode(node.host_path);
  return role == Role::kOwn || role == Role::kControl;
}

void SetAccess(const DeviceAccess& access, Device& device) {
  for (const std::string& path : access.nodes) device.nodes.push_back({path, path, RoleOfNode(path)});
  device.uuid = access.uuid;
  device.module_id = access.module_id;
  device.withheld = access.withheld;
}

void AddAccelerator(const Accelerator& source, std::vector<Candidate>& candidates) {
  const std::string family = fmt::format("{}.{}", ToString(source.kind), source.vendor);
  const auto add = [&](kube::Device slice, std::vector<std::string> hardware_paths, const std::string& address,
                       const DeviceAccess& access) {
    Device device{std::move(slice), family, family, std::move(hardware_paths), {}, source.numa_node};
    if (!address.empty()) device.pci_addresses = {address};
    SetAccess(access, device);
    candidates.push_back({std::move(device)});
  };
  const std::string& card = source.identity();
  const bool usable = !source.access.unusable;
  if (usable) {
    add(DescribeWhole(source), {card}, source.pci_address, source.access);
    candidates.back().partitioned = !source.partitions.empty();
  }
  for (const Partition& part : source.partitions) {
    const std::string& function = part.pci_address;
    if (part.access.unusable) continue;
    // A virtual function has a driver of its own.
    if (!function.empty()) {
      add(DescribePart(source, part), {fmt::format("{}/{}", card, function), function}, function, part.access);
    } else if (usable) {
      add(DescribePart(source, part), {fmt::format("{}/{}", card, part.id)}, card, part.access);
    }
  }
}

Device FromAttached(const AttachedDevice& source) {
  const std::string family = source.declaration.empty() ? "vfio" : "declared." + source.declaration;
  Device device{.slice = DescribeAttached(source),
                .family = family,
                .hardware_family = family,
                .hardware_paths = source.pci_addresses,
                .pci_addresses = source.pci_addresses,
                .numa_node = source.numa_node,
                .path = source.path};
  if (!source.parent_address.empty()) {
    device.hardware_paths.insert(device.hardware_paths.begin(),
                                 fmt::format("{}/{}", source.parent_address, device.hardware_paths.front()));
  }
  if (!source.usb_port.empty()) device.hardware_paths.push_back("usb-" + source.usb_port);
  SetAccess(source.access, device);
  if (!source.path.empty()) {
    device.hardware_paths.push_back("path-" + StableHash(source.path));
    device.nodes = {{source.access.nodes.front(), source.container_path, Role::kOwn}};
  }
  return device;
}

// What the declaration says itself stays, such as its kind.
void InheritDescription(const kube::Device& hardware, kube::Device& declared) {
  declared.attributes.insert(hardware.attributes.begin(), hardware.attributes.end());
  declared.capacities = hardware.capacities;
}

// /dev/nvidiaN is of no use by itself.
void AddNvidiaCommonNodes(const Device& hardware, Device& declared) {
  if (!declared.nodes[0].host_path.starts_with("/dev/nvidia")) return;
  std::ranges::copy_if(hardware.nodes, std::back_inserter(declared.nodes), std::not_fn(IsExclusive));
}

// `same` overlaps the declared device, and may be only a part of it.
void LearnFromDevice(const Device& same, bool is_same_hardware, Candidate& declared) {
  Device& device = declared.device;
  device.hardware_family = same.family;
  device.numa_node = same.numa_node;
  if (is_same_hardware) InheritDescription(same.slice, device.slice);
  if (same.numa_node) SetNumaNode(*same.numa_node, device.slice);
  if (!declared.attached->path.empty()) {
    if (is_same_hardware) AddNvidiaCommonNodes(same, device);
    device.hardware_paths.insert(device.hardware_paths.end(), same.hardware_paths.begin(), same.hardware_paths.end());
    device.pci_addresses = same.pci_addresses;
  } else if (is_same_hardware) {
    device.nodes = same.nodes;
    device.uuid = same.uuid;
    device.module_id = same.module_id;
  }
}

// A declaration may name hardware that a family knows better.
void LearnFromFamilies(std::vector<Candidate>& candidates) {
  std::multimap<std::string_view, const Device*> known;
  for (const Candidate& candidate : candidates) {
    if (candidate.declared()) continue;
    for (const std::string& address : candidate.device.pci_addresses) known.emplace(address, &candidate.device);
    for (const DeviceNode& node : candidate.device.nodes) {
      if (IsExclusive(node)) known.emplace(node.host_path, &candidate.device);
    }
  }
  for (Candidate& candidate : candidates) {
    const Device& device = candidate.device;
    if (!candidate.declared() || !candidate.attached->usb_port.empty()) continue;
    const bool by_path = !candidate.attached->path.empty();
    const auto [first, last] = known.equal_range(by_path ? device.nodes[0].host_path : device.pci_addresses[0]);
    for (auto entry = first; entry != last; ++entry) {
      const Device& same = *entry->second;
      const bool is_same_hardware = by_path ? entry == first : same.hardware_paths == device.hardware_paths;
      LearnFromDevice(same, is_same_hardware, candidate);
    }
  }
}

// The chart's classes keep pods from a declared device whose kind the admin has left to vendors' plugins. An
// accelerator counts even while it lacks the right driver, since the vendor's operator may be about to load that.
void AddHardwareKind(const Inventory& inventory, Device& declared) {
  std::string kind;
  if (declared.hardware_family != declared.family) {
    kind = declared.hardware_family.substr(0, declared.hardware_family.find('.'));
  } else if (inventory.accelerators.value) {
    for (const Accelerator& accelerator : *inventory.accelerators.value) {
      if (std::ranges::count(declared.pci_addresses, accelerator.pci_address) > 0) kind = ToString(accelerator.kind);
    }
  }
  if (!kind.empty()) declared.slice.attributes["hardwareKind"] = kind;
}

// Which candidates are kept.
std::vector<bool> ChooseDisjoint(const std::vector<Candidate>& candidates) {
  std::vector<size_t> order(candidates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](size_t i) { return std::pair(!candidates[i].declared(), !candidates[i].is_part()); });
  std::vector<bool> kept(candidates.size());
  TakenHardware taken;
  // The partitions of one card can have a node in common, so only declared nodes stand in others' way.
  StringSet declared_nodes;
  std::map<std::string_view, size_t> parts;
  for (const size_t index : order) {
    const Candidate& candidate = candidates[index];
    const Device& device = candidate.device;
    const auto is_declared = [&](const DeviceNode& node) {
      return (candidate.declared() ? node.role == Role::kOwn : IsExclusive(node)) &&
             declared_nodes.contains(node.host_path);
    };
    if (candidate.partitioned || taken.Overlap(device.hardware_paths) || std::ranges::any_of(device.nodes, is_declared))
      continue;
    const std::string_view card =
        std::string_view(device.hardware_paths[0]).substr(0, device.hardware_paths[0].find('/'));
    if (!candidate.declared()) {
      if (parts[card] == kMaxPartitionsOfDevice) continue;
      ++parts[card];
    }
    kept[index] = true;
    taken.Add(device.hardware_paths);
    for (const DeviceNode& node : device.nodes) {
      if (candidate.declared() && (node.role == Role::kOwn || IsExclusive(node))) declared_nodes.insert(node.host_path);
    }
  }
  return kept;
}

void AddRepetitions(Device device, int count, std::vector<Device>& devices) {
  // So that a node which is held is known again under a rewritten declaration.
  for (const DeviceNode& node : device.nodes) {
    if (node.role == Role::kOwn) device.hardware_paths.push_back("node-" + StableHash(node.host_path));
  }
  for (int number = 0; number < count; ++number) {
    Device& copy = devices.emplace_back(device);
    copy.slice.name += fmt::format("-{}", number);
    if (count == 1) continue;
    for (std::string& path : copy.hardware_paths) path += fmt::format("/{}", number);
  }
}

std::vector<const Accelerator*> BestFirst(const Accelerators& accelerators) {
  std::vector<const Accelerator*> order;
  for (const Accelerator& accelerator : accelerators) order.push_back(&accelerator);
  std::ranges::stable_sort(order, {}, [](const Accelerator* it) {
    // In whole GiB, since cards of one model can differ by what their firmware takes.
    const auto gib = static_cast<int64_t>((it->memory_bytes.value_or(0) / kMiB + 512) / 1024);
    return std::tuple(it->integrated, it->class_id == kVgaClassId, -gib);
  });
  return order;
}

}  // namespace

DeviceNode::Role RoleOfNode(std::string_view path) {
  if (MatchesAnyWildcard(kSharedNodes, path)) return Role::kShared;
  if (MatchesAnyWildcard(kOptionalNodes, path)) return Role::kOptional;
  return MatchesAnyWildcard(kControlNodes, path) ? Role::kControl : Role::kOwn;
}

std::vector<Device> DeviceCatalog(const Inventory& inventory) {
  std::vector<Candidate> candidates;
  if (const auto& accelerators = inventory.accelerators.value) {
    for (const Accelerator* source : BestFirst(*accelerators)) AddAccelerator(*source, candidates);
  }
  if (const auto& attached = inventory.attached.value) {
    for (const AttachedDevice& source : *attached) {
      if (!source.access.unusable) candidates.push_back({FromAttached(source), &source});
    }
  }
  LearnFromFamilies(candidates);
  const std::vector<bool> kept = ChooseDisjoint(candidates);
  std::vector<Device> devices;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (!kept[i]) continue;
    if (candidates[i].declared()) {
      AddHardwareKind(inventory, candidates[i].device);
      AddRepetitions(std::move(candidates[i].device), candidates[i].attached->count, devices);
    } else {
      devices.push_back(std::move(candidates[i].device));
    }
  }
  // A declaration can be named so as to collide, and one repeated name makes the scheduler refuse the whole pool.
  StringSet names;
  std::erase_if(devices, [&names](const Device& device) {
    return device.slice.name.starts_with(kCoresDevicePrefix) || !names.insert(device.slice.name).second;
  });
  return devices;
}

}  // namespace assay
