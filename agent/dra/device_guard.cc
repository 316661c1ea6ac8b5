#include "agent/dra/device_guard.h"

#include <sys/sysmacros.h>

#include <algorithm>

#include "agent/dra/container_edits.h"
#include "lib/base/json.h"
#include "lib/base/log.h"

namespace assay::agent {
namespace {

// The kubelet keeps it here whatever its root directory, and writes it before it creates the container.
constexpr std::string_view kDeviceCheckpointPath = "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint";

// A list with commas of ids, or of CDI names that end in "=ID". Says whether one of them is "all".
bool AddIds(std::string_view list, StringSet& ids) {
  bool all = false;
  for (const std::string_view item : Split(list, ',')) {
    const std::string_view id = Trim(item.substr(item.rfind('=') + 1));
    if (id == "all") all = true;
    ids.emplace(id);
  }
  return all;
}

// It also covers what the container's spec hides: an index in place of a UUID, a mount, or a privileged container.
void AddAllocatedIds(const HostFs& host, std::string_view pod_uid, std::string_view container, StringSet& ids) {
  const std::string text = host.Read(kDeviceCheckpointPath, DocumentLimits().bytes).value_or("");
  if (text.find(pod_uid) == std::string::npos) return;
  const Value checkpoint = ParseJson(text, kDeviceCheckpointPath).value_or(Value());
  for (const Value& entry : checkpoint["Data"]["PodDeviceEntries"].items()) {
    if (entry["PodUID"].text() != pod_uid || entry["ContainerName"].text() != container) continue;
    for (const auto& [numa_node, allocated] : entry["DeviceIDs"].members()) {
      // A plugin that shares a device numbers its replicas: "ID::3".
      for (const Value& id : allocated.items()) ids.insert(id.text().substr(0, id.text().find("::")));
    }
  }
}

// What the ledger and the pod's spec say.
struct ClaimFacts {
  // By device, the "NAMESPACE/NAME" of its claim.
  StringMap held;
  // The devices that the container has claimed. Nothing while its pod is unknown.
  std::optional<StringSet> claimed;
  bool privileged = false;
};

ClaimFacts ReadClaimFacts(const CpusetManager& manager, const PodName& pod, const std::string& container) {
  ClaimFacts facts;
  for (const auto& [uid, claim] : manager.allocator().ledger().claims) {
    for (const DeviceGrant& grant : claim.devices) {
      if (grant.admin_access || grant.cores > 0) continue;
      facts.held.emplace(grant.device, fmt::format("{}/{}", claim.in_namespace, claim.name));
    }
  }
  if (const ApiPod* spec = manager.SpecOf(pod.uid)) {
    facts.privileged = spec->privileged_containers.contains(container);
    StringSet& claimed = facts.claimed.emplace();
    for (const DeviceGrant* grant : manager.DevicesOf(pod.uid, container)) claimed.insert(grant->device);
  }
  return facts;
}

// By the variables of assay's CDI files, so that a holder can restart while the API server is away.
StringSet DevicesInVariables(const nri::Container& container) {
  StringSet names;
  for (const std::string_view variable : container.env()) {
    const auto parts = Cut(variable, '=');
    if (!parts || !parts->first.ends_with("_DEVICES")) continue;
    for (const std::string_view name : Split(parts->second, ',')) names.emplace(name);
  }
  return names;
}

// A share, or a declaration with a count, offers one piece of hardware under several names.
bool IsSameHardware(const Device& a, const Device& b) {
  return a.nodes == b.nodes && a.pci_addresses == b.pci_addresses;
}

// Such as /dev/kvm, which KubeVirt's plugin gives to every virtual machine and which takes nothing from its holders.
bool IsMeantForMany(const Device& device, const std::vector<Device>& catalog) {
  if (device.kind() != ToString(DeviceKind::kDeclared) || device.hardware_family != device.family) return false;
  return std::ranges::count_if(catalog, [&](const Device& other) { return IsSameHardware(device, other); }) > 1;
}

// The partitions of a card have its address and some of its nodes in common, so those name none of them.
bool IsInjected(const HostFs& host, const Device& device, const std::vector<Device>& catalog,
                const InjectedDevices& injected) {
  const auto no_other_has = [&](const auto& has) {
    return std::ranges::none_of(catalog,
                                [&](const Device& other) { return has(other) && !IsSameHardware(device, other); });
  };
  if (!device.uuid.empty() && injected.ids.contains(device.uuid)) return true;
  for (const std::string& address : device.pci_addresses) {
    const auto has_address = [&](const Device& other) { return std::ranges::count(other.pci_addresses, address) > 0; };
    if (injected.ids.contains(address) && no_other_has(has_address)) return true;
  }
  if (injected.sees_all || (injected.sees_all_nvidia_gpus && device.hardware_family == "gpu.nvidia")) return false;
  return std::ranges::any_of(device.nodes, [&](const DeviceNode& node) {
    const auto has_node = [&](const Device& other) {
      return std::ranges::count(other.nodes, node.host_path, &DeviceNode::host_path) > 0;
    };
    return RoleOfNode(node.host_path) == DeviceNode::Role::kOwn && injected.HasNode(host, node) &&
           no_other_has(has_node);
  });
}

}  // namespace

bool InjectedDevices::HasNode(const HostFs& host, const DeviceNode& wanted) const {
  if (nodes.empty()) return false;
  const auto status = host.Stat(wanted.root + wanted.host_path);
  const bool has_numbers = status && (S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode));
  return std::ranges::any_of(nodes, [&](const nri::LinuxDevice& node) {
    if (!has_numbers) return node.path() == wanted.host_path;
    return (node.type() == "b") == S_ISBLK(status->st_mode) && node.major_number() == major(status->st_rdev) &&
           node.minor_number() == minor(status->st_rdev);
  });
}

InjectedDevices ReadInjectedDevices(const HostFs& host, std::string_view pod_uid, const nri::Container& container) {
  InjectedDevices injected{.nodes = {container.os().devices().begin(), container.os().devices().end()}};
  for (const nri::LinuxDeviceRule& rule : container.os().resources().devices()) {
    if (rule.allow() && (rule.type().empty() || rule.type() == "a")) injected.sees_all = true;
  }
  for (const nri::CdiDevice& device : container.cdi_devices()) AddIds(device.name(), injected.ids);
  for (const nri::KeyValue& annotation : container.annotations()) {
    if (annotation.key().starts_with("cdi.k8s.io/")) AddIds(annotation.value(), injected.ids);
  }
  if (injected.ids.contains("all")) injected.sees_all = true;
  for (const std::string_view variable : container.env()) {
    const auto parts = Cut(variable, '=');
    if (parts && parts->first == "NVIDIA_VISIBLE_DEVICES")
      injected.sees_all_nvidia_gpus = AddIds(parts->second, injected.ids);
  }
  AddAllocatedIds(host, pod_uid, container.name(), injected.ids);
  return injected;
}

void DeviceGuard::SetCatalog(std::shared_ptr<const std::vector<Device>> catalog) {
  const MutexLock lock(mutex_);
  catalog_ = std::move(catalog);
}

Status DeviceGuard::Admit(const PodName& pod, const nri::Container& container) const {
  std::shared_ptr<const std::vector<Device>> catalog;
  {
    const MutexLock lock(mutex_);
    catalog = catalog_;
  }
  const ClaimFacts facts =
      store_.Read([&](const CpusetManager& manager) { return ReadClaimFacts(manager, pod, container.name()); });
  if (!catalog || facts.held.empty()) return {};
  InjectedDevices injected = ReadInjectedDevices(host_, pod.uid, container);
  if (facts.privileged) injected.sees_all = true;
  const StringSet claimed = facts.claimed ? *facts.claimed : DevicesInVariables(container);

  for (const auto& [name, claim] : facts.held) {
    const Device* device = FindHeldDevice(*catalog, name);
    if (device == nullptr || !IsInjected(host_, *device, *catalog, injected)) continue;
    const bool is_its_own = std::ranges::any_of(claimed, [&](const std::string& claimed_name) {
      const Device* own = FindHeldDevice(*catalog, claimed_name);
      return own != nullptr && IsSameHardware(*device, *own);
    });
    if (is_its_own || IsMeantForMany(*device, *catalog)) continue;
    const std::string message = fmt::format(
        "container {} was handed device {}, which the ResourceClaim {} holds through assay; it can start once that "
        "claim is released, or delete the pod to have it scheduled again",
        container.name(), name, claim);
    LogInfo("pod {}/{}: {}", pod.in_namespace, pod.name, message);
    record_({{"Pod", pod.in_namespace, pod.name, pod.uid}, kube::EventType::kWarning, "DeviceRefused", message});
    return Invalid("{}", message);
  }
  return {};
}

}  // namespace assay::agent
