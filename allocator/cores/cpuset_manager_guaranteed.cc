// Under cores.pinGuaranteed, containers get CPUs as they would from the kubelet's static policy. They have not asked
// for any, so nothing here fails a container, and their grants make way for required ones.
#include "allocator/cores/cpuset_manager.h"
#include "lib/base/wildcard_list.h"

namespace assay {
namespace {

// Only a static pod's mirror says which of its containers are init containers. In doubt, the answer is yes.
bool MayRestart(const CpusetManager& manager, const Owner& owner) {
  const ApiPod* spec = manager.SpecOf(owner.uid);
  if (spec == nullptr && manager.api_pods()) {
    for (const auto& [uid, pod] : *manager.api_pods()) {
      if (pod.mirror_of == owner.uid) spec = &pod;
    }
  }
  if (spec == nullptr) return true;
  const ContainerRequest* requested = spec->request.FindGuaranteed(owner.container);
  return requested != nullptr && requested->is_long_running();
}

}  // namespace

// Nothing unless the container should have CPUs. The one container of the result has the cpu request that is in force,
// which differs from the spec's during a resize.
std::optional<PodRequest> CpusetManager::GuaranteedRequest(const Pod& pod, const RuntimeContainer& container) const {
  const CoreSettings& settings = allocator_.policy().settings;
  const bool beyond_shares = container.cpu_millis == kUnknownLargeCpuMillis;
  const bool whole_cpus = container.cpu_millis > 0 && container.cpu_millis % 1000 == 0;
  if (!settings.pin_guaranteed || (!whole_cpus && !beyond_shares)) return std::nullopt;
  if (!settings.namespaces.empty() && !MatchesAnyWildcard(settings.namespaces, pod.name.in_namespace)) {
    return std::nullopt;
  }
  PodRequest request = RequestOf(pod, container);
  const ContainerRequest* found = request.FindGuaranteed(container.name);
  if (found == nullptr || request.malformed) return std::nullopt;
  request.containers = {*found};
  if (!beyond_shares) request.containers.front().cpu_millis = container.cpu_millis;
  return request;
}

bool CpusetManager::WantsGuaranteedCpus(const Container& container) const {
  const CorePolicy& policy = allocator_.policy();
  if (!policy.settings.pin_guaranteed || policy.unavailable || container.blocked()) return false;
  const Pod& pod = pods_.at(container.pod_uid);
  return !IsProvisional(pod) && !IsSandboxed(pod) && !HoldsCores(container) && CpusOfClaims(container).empty();
}

// For a container that was pinned by the kubelet before its policy was changed, or whose grant was lost with the
// ledger.
void CpusetManager::AdoptGuaranteed(Container& container) {
  const CpuSet& cpus = container.runtime.cpuset.cpus;
  if (!WantsGuaranteedCpus(container) || !allocator_.policy().layout.reservable().Contains(cpus)) return;
  const Pod& pod = pods_.at(container.pod_uid);
  const auto request = GuaranteedRequest(pod, container.runtime);
  if (!request || cpus.size() != request->containers.front().cpu_millis / 1000) return;
  const CoreGrant grant{.in_namespace = pod.name.in_namespace,
                        .name = pod.name.name,
                        .cpus = cpus,
                        .bind_memory = request->bind_memory,
                        .by_thread = true};
  if (allocator_.Adopt(container.owner(), grant)) container.was_pinned = true;
}

void CpusetManager::PinGuaranteed(const Container& container) {
  if (!WantsGuaranteedCpus(container)) return;
  Pod& pod = pods_.at(container.pod_uid);
  auto request = GuaranteedRequest(pod, container.runtime);
  if (!request) return;
  const CpuSet in_use = PossiblyReservedCpus();
  // It may turn out to require the cores that it runs on.
  if (container.runtime.cpuset.cpus.Intersects(in_use) && in_use.Contains(container.runtime.cpuset.cpus)) return;
  const PodRequest local = Localize(pod, *std::move(request));
  if (const Status served = allocator_.ReserveThreads(pod.name, local, in_use); !served) {
    EmitEvent(pod, CoreEvent::Kind::kFallback,
              served.error().message + "; it runs on the shared CPUs until it can have its own");
    return;
  }
  AnnounceGrant(pod, local.containers.front(), *allocator_.Find(container.owner()));
}

// The CPUs stay through a restart, as under the kubelet. They go with an init container, and with a resize.
void CpusetManager::DropOutdatedThreadGrants(const Container* created) {
  std::map<Owner, const Container*> holders;
  for (const auto& [owner, grant] : allocator_.ledger().cores) {
    if (grant.by_thread) holders[owner] = nullptr;
  }
  if (holders.empty()) return;
  for (const auto& [id, container] : containers_) {
    if (const auto holder = holders.find(container.owner()); holder != holders.end()) holder->second = &container;
  }
  if (created != nullptr && holders.contains(created->owner())) holders[created->owner()] = created;
  for (const auto& [owner, container] : holders) {
    const bool stays =
        container != nullptr ? FitsThreadGrant(*container, *allocator_.Find(owner)) : MayRestart(*this, owner);
    if (!stays) allocator_.Drop(owner);
  }
}

// A grant that was made before the pod's spec came may prove to be undue.
bool CpusetManager::FitsThreadGrant(const Container& container, const CoreGrant& grant) const {
  const ApiPod* spec = SpecOf(container.pod_uid);
  if (spec != nullptr && spec->request.FindGuaranteed(container.runtime.name) == nullptr) return false;
  const int64_t cpu_millis = container.runtime.cpu_millis;
  return CpusOfClaims(container).empty() &&
         (cpu_millis == kUnknownLargeCpuMillis || cpu_millis == int64_t{1000} * grant.cpus.size());
}

}  // namespace assay
