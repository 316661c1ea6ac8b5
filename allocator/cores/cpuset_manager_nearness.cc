// What draws a container's cores to some NUMA nodes: its devices, its pod's cores-near, and its huge pages.
#include <algorithm>

#include "allocator/cores/cpuset_manager.h"
#include "allocator/cores/pod_packing.h"

namespace assay {
namespace {

Remoteness RemotenessOfPacking(const CoreMap& map, Containers containers, const Packing& packing) {
  Remoteness sum;
  for (size_t i = 0; i < containers.size(); ++i) {
    sum += RemotenessOf(map, map.NumaNodes(packing[i]), containers[i]->core_request);
  }
  return sum;
}

}  // namespace

bool CpusetManager::MayGetCores(const RuntimeSandbox& sandbox, const RuntimeContainer& container) const {
  const CorePolicy& policy = allocator_.policy();
  if (policy.unavailable && !policy.provisional) return false;
  if (allocator_.Find({sandbox.pod.uid, container.name}) != nullptr) return false;
  const Pod pod{.name = sandbox.pod, .annotations = sandbox.annotations, .is_static = sandbox.is_static};
  if (AwaitsSpec(pod) && container.cpu_millis >= 1000) return true;
  return RequestOf(pod, container).Find(container.name) != nullptr || GuaranteedRequest(pod, container);
}

std::vector<RuntimeSandbox> CpusetManager::Sandboxes() const {
  std::vector<RuntimeSandbox> sandboxes;
  sandboxes.reserve(pods_.size());
  for (const auto& [uid, pod] : pods_) {
    sandboxes.push_back(
        {.pod = pod.name, .annotations = pod.annotations, .is_static = pod.is_static, .handler = pod.handler});
  }
  return sandboxes;
}

void CpusetManager::AddNearness(const RuntimeSandbox& sandbox, const PodNearness& found) {
  PodNearness& known = UpsertPod(sandbox).nearness;
  known.named |= found.named;
  for (const auto& [container, nodes] : found.devices) known.devices[container] |= nodes;
  known.problem = found.problem;
}

// The pages that are left for these `owners` by all others.
HugePageRoom CpusetManager::HugePageRoomFor(const std::set<Owner>& owners) const {
  // The NUMA nodes that each holder's memory is bound to, or will be when it starts.
  std::map<Owner, CpuSet> bound;
  for (const auto& [owner, grant] : allocator_.ledger().cores) {
    const ApiPod* spec = SpecOf(owner.uid);
    const ContainerRequest* requested = spec != nullptr ? spec->request.Find(owner.container) : nullptr;
    const bool is_init = requested != nullptr && !requested->is_long_running();
    if (grant.bind_memory && !is_init) bound[owner] = allocator_.policy().layout.MemoryNodesFor(grant.cpus);
  }
  for (const auto& [id, container] : containers_) bound[container.owner()] = container.runtime.cpuset.memory_nodes;
  std::vector<HugePageRoom::Promise> promises;
  for (const auto& [owner, nodes] : bound) {
    const HugePages* pages = HugePagesOf(owner);
    if (pages != nullptr && !owners.contains(owner)) promises.emplace_back(*pages, nodes);
  }
  return {huge_page_pools_, promises};
}

// Null unless the container binds its memory and asks for some.
const HugePages* CpusetManager::HugePagesOf(const Owner& owner) const {
  const ApiPod* spec = SpecOf(owner.uid);
  if (spec == nullptr) return nullptr;
  const auto found = spec->request.huge_pages.find(owner.container);
  return found == spec->request.huge_pages.end() ? nullptr : &found->second;
}

void CpusetManager::AddDeviceNodes(const Pod& pod, PodRequest& request) const {
  CpuSet of_pod;
  for (ContainerRequest& container : request.containers) {
    CpuSet& near = container.core_request.near;
    near |= pod.nearness.named;
    if (const auto found = pod.nearness.devices.find(container.name); found != pod.nearness.devices.end()) {
      near |= found->second;
    }
    for (const DeviceGrant* device : DevicesOf(pod.name.uid, container.name)) {
      if (device->numa_node) near.Add(*device->numa_node);
    }
    of_pod |= near;
  }
  // The containers that follow an init container take over its cores.
  for (ContainerRequest& container : request.containers) {
    if (!container.is_long_running()) container.core_request.near = of_pod;
  }
}

// Containers of one pod compete for the pages, so each is tried out in turn, and then kept to the nodes that it got.
void CpusetManager::AddHugePageNodes(const Pod& pod, PodRequest& request) const {
  std::set<Owner> planned;
  for (const ContainerRequest& container : request.containers) {
    const Owner owner{pod.name.uid, container.name};
    if (HugePagesOf(owner) != nullptr && allocator_.Find(owner) == nullptr) planned.insert(owner);
  }
  if (planned.empty()) return;
  HugePageRoom room = HugePageRoomFor(planned);
  CoreReport report = Report();
  for (ContainerRequest& container : request.containers) {
    if (!planned.contains({pod.name.uid, container.name})) continue;
    const HugePages& pages = *HugePagesOf({pod.name.uid, container.name});
    CpuSet& nodes = container.core_request.huge_page_nodes;
    nodes = room.NodesWith(pages);
    if (planned.size() == 1 || !container.is_long_running()) continue;
    const auto cores = PlaceContainer(report.map, report.free, container);
    if (!cores || !nodes.Intersects(report.map.NumaNodes(*cores))) continue;
    nodes &= report.map.NumaNodes(*cores);
    room.Take(nodes, pages);
    SubtractCounts(report.free, *cores);
  }
}

// The extender places cores before the kubelet has picked a plugin's devices, and sees neither interfaces nor huge
// pages. A nearer placement replaces its hint, if that leaves the other pods what it has promised to them.
void CpusetManager::ImproveHint(const Pod& pod, PodRequest& request) const {
  const std::vector<const ContainerRequest*> required = request.Select(true);
  const auto is_drawn = [](const ContainerRequest* it) { return it->core_request.is_drawn_to_nodes(); };
  if (request.hint.empty() || !api_pods_ || std::ranges::none_of(required, is_drawn)) return;
  CoreReport report = allocator_.Report(PossiblyReservedCpus());
  const auto hinted = FollowHint(report.map, request.hint, required);
  if (!hinted) return;
  for (const auto& [uid, other] : *api_pods_) {
    if (uid == pod.name.uid || other.finished || other.request.hint.empty()) continue;
    if (report.pods.contains(uid) && Total(report.pods.at(uid).required) > 0) continue;
    const std::vector<const ContainerRequest*> waiting = other.request.Select(true);
    if (const auto promised = FollowHint(report.map, other.request.hint, waiting)) {
      SubtractCounts(report.free, PeakUsage(report.map, waiting, *promised));
    }
  }
  for (int& free : report.free) free = std::max(free, 0);
  const auto own = PackContainers(report.map, report.free, required);
  if (!own || RemotenessOfPacking(report.map, required, *own) >= RemotenessOfPacking(report.map, required, *hinted)) {
    return;
  }
  PodPlan plan{.containers = std::vector<CoreCounts>(request.containers.size())};
  for (size_t i = 0; i < required.size(); ++i) plan.containers[required[i] - request.containers.data()] = (*own)[i];
  request.hint = ToPlacementHint(plan, report.map, request);
}

PodRequest CpusetManager::Localize(const Pod& pod, PodRequest request) const {
  AddDeviceNodes(pod, request);
  AddHugePageNodes(pod, request);
  ImproveHint(pod, request);
  return request;
}

void CpusetManager::WarnIfDistant(Pod& pod, const ContainerRequest& container, const CpuSet& cpus) {
  if (pod.nearness.problem) EmitEvent(pod, CoreEvent::Kind::kIgnored, *pod.nearness.problem);
  const CoreLayout& layout = allocator_.policy().layout;
  // A device on a NUMA node without cores cannot be had any closer.
  const CpuSet near = container.core_request.near & layout.NumaNodes(layout.online());
  const CpuSet nodes = layout.NumaNodes(cpus);
  if (near.empty() || near.Intersects(nodes)) return;
  EmitEvent(pod, CoreEvent::Kind::kDistant,
            fmt::format("container {} has its CPUs on NUMA node {}, and its devices or cores-near on node {}, which "
                        "lacks the free cores or huge pages for it; delete the pod to have it scheduled again",
                        container.name, nodes.ToString(), near.ToString()));
}

// A container that is bound to nodes without its huge pages dies of SIGBUS, so it is better left unbound.
void CpusetManager::CheckHugePages(Container& created) {
  const HugePages* pages = HugePagesOf(created.owner());
  if (pages == nullptr) return;
  created.has_huge_pages = true;
  const CpuSet nodes = DesiredCpuset(created).memory_nodes;
  if (nodes.empty() || nodes.Contains(allocator_.policy().layout.memory_nodes())) return;
  Pod& pod = pods_.at(created.pod_uid);
  // After a restart, the pages that look taken may be in the container's own volume.
  const auto earlier = pod.huge_page_nodes.find(created.runtime.name);
  if (earlier != pod.huge_page_nodes.end() && earlier->second == nodes) return;
  if (HugePageRoomFor({created.owner()}).Holds(nodes, *pages)) {
    pod.huge_page_nodes[created.runtime.name] = nodes;
    return;
  }
  created.has_huge_pages = false;
  EmitEvent(pod, CoreEvent::Kind::kMemoryNotBound,
            fmt::format("container {} has its CPUs on NUMA node {}, which lacks the huge pages that it asks for, so "
                        "its memory is not bound; add pages to that node, or ask for fewer",
                        created.runtime.name, nodes.ToString()));
}

// A container that runs unbound may have its huge pages anywhere, and is bound only at its next start.
bool CpusetManager::MayBindMemory(const Container& container) const {
  if (container.has_huge_pages || !container.runtime.cpuset.memory_nodes.empty()) return true;
  if (AwaitsSpec(pods_.at(container.pod_uid))) return !container.started();
  return HugePagesOf(container.owner()) == nullptr;
}

}  // namespace assay
