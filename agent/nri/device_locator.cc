#include "agent/nri/device_locator.h"

#include <algorithm>

#include "agent/dra/device_guard.h"
#include "agent/huge_page_pools.h"
#include "agent/plan/near_nodes.h"
#include "lib/base/log.h"
#include "probes/devices/numa_nodes.h"
#include "probes/kubelet.h"
#include "probes/sysfs_reader.h"

namespace assay::agent {
namespace {

using LocatorSources = DeviceLocator::Sources;

// `id` is a UUID or a PCI address. A plugin that shares a device numbers its replicas: "ID::3".
CpuSet NumaNodesOfId(const HostFs& host, const LocatorSources& sources, std::string_view id) {
  id = id.substr(0, id.find("::"));
  if (sources.catalog && !id.empty()) {
    const auto device = std::ranges::find(*sources.catalog, id, &Device::uuid);
    if (device != sources.catalog->end() && device->numa_node) return {*device->numa_node};
  }
  return NumaNodesOfPciFunction(host, id);
}

// Each driver has its own names for attributes, and only pcieRoot is a standard in all versions.
CpuSet NumaNodesOfAttributes(const HostFs& host, const LocatorSources& sources, const kube::Device& device) {
  CpuSet by_id;
  CpuSet by_root;
  for (const auto& [key, attribute] : device.attributes) {
    const std::string name = Lower(BaseName(key));
    const auto* number = std::get_if<int64_t>(&attribute);
    const auto* word = std::get_if<std::string>(&attribute);
    if (number == nullptr && word == nullptr) continue;
    const std::string text = number != nullptr ? std::to_string(*number) : *word;
    if (name == "numanode" || name == "numanodeid" || name == "numa") {
      if (const auto node = ParseInteger<uint16_t>(text)) return {*node};
    } else if (name == "pcibusid" || name == "pciebusid" || name == "pciaddress" || name == "uuid") {
      by_id |= NumaNodesOfId(host, sources, text);
    } else if (name == "pcieroot") {
      by_root = NumaNodesOfPcieRoot(host, text);
    }
  }
  return by_id.empty() ? by_root : by_id;
}

CpuSet NumaNodesOfClaimed(const HostFs& host, const LocatorSources& sources, const rpc::ClaimedDevice& claimed) {
  for (const auto& slice : sources.slices) {
    if (slice->driver != claimed.driver || slice->pool.name != claimed.pool) continue;
    const auto device = std::ranges::find(slice->devices, claimed.device, &kube::Device::name);
    if (device != slice->devices.end()) return NumaNodesOfAttributes(host, sources, *device);
  }
  return {};
}

CpuSet NumaNodesOfResources(const HostFs& host, const LocatorSources& sources,
                            const rpc::ContainerResources& container) {
  CpuSet nodes;
  for (const rpc::PluginDevices& devices : container.devices) {
    nodes |= devices.numa_nodes;
    if (!devices.numa_nodes.empty()) continue;
    for (const std::string& id : devices.ids) nodes |= NumaNodesOfId(host, sources, id);
  }
  for (const rpc::ClaimedDevice& claimed : container.claimed) nodes |= NumaNodesOfClaimed(host, sources, claimed);
  return nodes;
}

// By what the runtime is about to put into the container, for devices of which the kubelet says nothing.
CpuSet NumaNodesOfInjected(const HostFs& host, const LocatorSources& sources, const InjectedDevices& injected) {
  CpuSet nodes;
  for (const std::string& id : injected.ids) nodes |= NumaNodesOfId(host, sources, id);
  if (injected.sees_all) return nodes;
  for (const nri::LinuxDevice& node : injected.nodes) {
    if (node.type() == "c") nodes |= NumaNodesOfCharacterDevice(host, node.major_number(), node.minor_number());
  }
  if (!sources.catalog) return nodes;
  // NVIDIA's nodes are not in sysfs.
  for (const Device& device : *sources.catalog) {
    if (!device.numa_node || nodes.Contains(*device.numa_node)) continue;
    const auto is_injected = [&](const DeviceNode& node) {
      return node.role == DeviceNode::Role::kOwn && injected.HasNode(host, node);
    };
    if (std::ranges::any_of(device.nodes, is_injected)) nodes.Add(*device.numa_node);
  }
  return nodes;
}

}  // namespace

void DeviceLocator::SetSources(Sources sources) {
  const MutexLock lock(mutex_);
  if (!sources.catalog) sources.catalog = sources_.catalog;
  sources_ = std::move(sources);
}

DeviceLocator::Sources DeviceLocator::sources() const {
  const MutexLock lock(mutex_);
  return sources_;
}

void DeviceLocator::RefreshHugePages() {
  std::vector<HugePagePool> pools = ReadHugePagePools(host_);
  store_.Update([&](CpusetManager& manager) { manager.SetHugePagePools(std::move(pools)); });
}

std::vector<rpc::PodResources> DeviceLocator::AskKubelet(const Sources& sources, const PodName* only_pod,
                                                         SteadyClock::time_point deadline) {
  constexpr std::chrono::seconds kPauseAfterSilence(5);
  const bool has_choice = store_.Read([](const CpusetManager& manager) {
    const CoreLayout& layout = manager.allocator().policy().layout;
    return layout.NumaNodes(layout.reservable()).size() > 1;
  });
  if (!has_choice) return {};
  {
    const MutexLock lock(mutex_);
    if (SteadyClock::now() < kubelet_skipped_until_) return {};
  }
  const auto ask = [&](std::string socket) -> Result<std::vector<rpc::PodResources>> {
    rpc::PodResourcesClient kubelet(std::move(socket));
    if (only_pod == nullptr) return kubelet.List(deadline);
    ASSAY_ASSIGN(rpc::PodResources pod, kubelet.Get(only_pod->in_namespace, only_pod->name, deadline));
    return std::vector{std::move(pod)};
  };
  const std::string directory = FindKubeletDirectory(host_, sources.kubelet_directory);
  auto pods = host_.LocalPath(fmt::format("{}/{}", directory, rpc::kPodResourcesSocket)).and_then(ask);

  const MutexLock lock(mutex_);
  if (pods || pods.error().not_found()) {
    logged_error_.reset();
    return std::move(pods).value_or(std::vector<rpc::PodResources>());
  }
  if (SteadyClock::now() >= deadline) kubelet_skipped_until_ = SteadyClock::now() + kPauseAfterSilence;
  if (!logged_error_) {
    LogWarning("cores may be placed far from other plugins' devices, as the kubelet does not say where those are: {}",
               pods.error().message);
  }
  logged_error_ = pods.error();
  return {};
}

PodNearness DeviceLocator::NearnessOf(const Sources& sources, const RuntimeSandbox& sandbox,
                                      const std::vector<rpc::PodResources>& pods) const {
  PodNearness nearness;
  if (const auto targets = ParseNearTargets(kube::ValueOf(sandbox.annotations, kNearAnnotation))) {
    const NearNodes near = LocateNearTargets(host_, *targets);
    nearness.named = near.numa_nodes;
    if (!near.problems.empty()) {
      nearness.problem = fmt::format("in the annotation {}, {}", kNearAnnotation, Join(near.problems, ", and "));
    }
  }
  for (const rpc::PodResources& pod : pods) {
    if (pod.in_namespace != sandbox.pod.in_namespace || pod.name != sandbox.pod.name) continue;
    for (const rpc::ContainerResources& container : pod.containers) {
      const CpuSet nodes = NumaNodesOfResources(host_, sources, container);
      if (!nodes.empty()) nearness.devices[container.name] = nodes;
    }
  }
  return nearness;
}

void DeviceLocator::BeforeCreate(const RuntimeSandbox& sandbox, const RuntimeContainer& container,
                                 const nri::Container& details, SteadyClock::time_point deadline) {
  if (sandbox.annotations.contains(kBindMemoryAnnotation)) RefreshHugePages();
  if (!store_.Read([&](const CpusetManager& manager) { return manager.MayGetCores(sandbox, container); })) return;
  const Sources known = sources();
  PodNearness nearness = NearnessOf(known, sandbox, AskKubelet(known, &sandbox.pod, deadline));
  const CpuSet injected = NumaNodesOfInjected(host_, known, ReadInjectedDevices(host_, sandbox.pod.uid, details));
  if (!injected.empty()) nearness.devices[container.name] |= injected;
  store_.Update([&](CpusetManager& manager) {
    manager.SandboxStarted(sandbox);
    manager.AddNearness(sandbox, nearness);
  });
}

void DeviceLocator::LocateRunning(const std::vector<RuntimeSandbox>& sandboxes) {
  // Containers start unpinned until Synchronize has been answered.
  constexpr Milliseconds kListWait(200);
  if (sandboxes.empty()) return;
  RefreshHugePages();
  const Sources known = sources();
  const std::vector<rpc::PodResources> pods = AskKubelet(known, nullptr, SteadyClock::now() + kListWait);
  std::vector<PodNearness> found;
  found.reserve(sandboxes.size());
  for (const RuntimeSandbox& sandbox : sandboxes) found.push_back(NearnessOf(known, sandbox, pods));
  store_.Update([&](CpusetManager& manager) {
    for (size_t i = 0; i < sandboxes.size(); ++i) manager.AddNearness(sandboxes[i], found[i]);
  });
}

void DeviceLocator::BeforeSynchronize(const std::vector<RuntimeSandbox>& sandboxes,
                                      const std::vector<RuntimeContainer>& containers) {
  LocateRunning(store_.Read([&](const CpusetManager& manager) {
    // A Guaranteed container that holds CPUs may have to be given others.
    const bool pins = manager.allocator().policy().settings.pin_guaranteed;
    std::vector<RuntimeSandbox> waiting;
    for (const RuntimeContainer& container : containers) {
      const auto sandbox = std::ranges::find(sandboxes, container.sandbox_id, &RuntimeSandbox::id);
      if (sandbox == sandboxes.end()) continue;
      if ((pins && container.guaranteed) || manager.MayGetCores(*sandbox, container)) waiting.push_back(*sandbox);
    }
    return waiting;
  }));
}

void DeviceLocator::BeforePinning() {
  LocateRunning(store_.Read([](const CpusetManager& manager) { return manager.Sandboxes(); }));
}

}  // namespace assay::agent
