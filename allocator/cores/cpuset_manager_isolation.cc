// The level of isolation that each holder gets.
#include <algorithm>
#include <unordered_set>

#include "allocator/cores/cpuset_manager.h"
#include "lib/base/wildcard_list.h"

namespace assay {

std::optional<IsolationLevel> CpusetManager::AskedLevel(const Container& container) const {
  const CoreGrant* grant = allocator_.Find(container.owner());
  if ((grant == nullptr || !grant->required) && ClaimedCpus(container).empty()) return std::nullopt;
  return ParseIsolationLevel(kube::ValueOf(pods_.at(container.pod_uid).annotations, kIsolationAnnotation));
}

// The containers that run on any of the same claimed cores.
std::vector<const CpusetManager::Container*> CpusetManager::SharersOf(const Container& container) const {
  std::vector<const Container*> sharers;
  const CpuSet cpus = ClaimedCpus(container);
  if (cpus.empty()) return sharers;
  for (const auto& [id, other] : containers_) {
    if (other.owner() != container.owner() && ClaimedCpus(other).Intersects(cpus)) sharers.push_back(&other);
  }
  return sharers;
}

// A partition is one cgroup's, and the kernel breaks it when a sibling is given the same CPUs. So within a pod, the
// spec tells of a sharer before that is created.
bool CpusetManager::SharesCores(const Container& container) const {
  if (!SharersOf(container).empty()) return true;
  const ApiPod* spec = SpecOf(container.pod_uid);
  const CpuSet cpus = ClaimedCpus(container);
  if (spec == nullptr || cpus.empty() || spec->init_containers.contains(container.runtime.name)) return false;
  return std::ranges::any_of(spec->claims.uses, [&](const ClaimUse& use) {
    if (use.container == container.runtime.name || spec->init_containers.contains(use.container)) return false;
    return std::ranges::any_of(DevicesOf(container.pod_uid, use.container),
                               [&](const DeviceGrant* device) { return device->cpus.Intersects(cpus); });
  });
}

const ApiPod* CpusetManager::MirrorOf(std::string_view static_pod_uid) const {
  if (!api_pods_) return nullptr;
  for (const auto& [uid, pod] : *api_pods_) {
    if (pod.mirror_of == static_pod_uid) return &pod;
  }
  return nullptr;
}

CpusetManager::Isolation CpusetManager::IsolationOf(const Container& container) const {
  using enum IsolationLevel;
  const CorePolicy& policy = allocator_.policy();
  const Pod& pod = pods_.at(container.pod_uid);
  Isolation isolation{.container_id = container.runtime.id,
                      .holder = {.pod = pod.name,
                                 .container = container.runtime.name,
                                 .cgroup = container.runtime.cgroup,
                                 .cpus = DesiredCpuset(container).cpus},
                      .asked = AskedLevel(container)};
  const CoreGrant* grant = allocator_.Find(container.owner());
  if (grant != nullptr && !grant->required && ClaimedCpus(container).empty()) return isolation;

  IsolationLevel& level = isolation.holder.level;
  level = isolation.asked.value_or(policy.provisional ? kIsolated : policy.settings.isolation);
  if (level > kContainers && SharesCores(container)) {
    level = kContainers;
    if (isolation.asked || policy.isolation > kContainers) {
      isolation.shortfall = "it shares its claim with another container, and a cpuset partition is for one alone";
    }
  }
  if (policy.provisional) return isolation;
  if (level > policy.isolation) {
    level = policy.isolation;
    if (isolation.asked) isolation.shortfall = policy.isolation_limit;
  }
  if (level == kIsolated && !MatchesAnyWildcard(policy.IsolatedNamespaces(), pod.name.in_namespace)) {
    level = kExclusive;
    isolation.shortfall = "its namespace is not in the node's cores.isolatedNamespaces";
  }
  return isolation;
}

std::vector<CpusetManager::Isolation> CpusetManager::Isolations() const {
  std::vector<Isolation> isolations;
  if (allocator_.ledger().cores.empty()) return isolations;
  std::vector<const Container*> holders;
  std::unordered_set<std::string_view> pods_on_shared_cpus;
  for (const auto& [id, container] : containers_) {
    if (!HoldsCores(container)) {
      pods_on_shared_cpus.insert(container.pod_uid);
    } else if ((container.started() || container.starting) && !container.superseded) {
      holders.push_back(&container);
    }
  }
  for (const Container* container : holders) {
    Isolation isolation = IsolationOf(*container);
    const CpuSet& cpus = isolation.holder.cpus;
    // One that is granted its cores late has yet to be moved there.
    if (cpus.empty() || cpus != container->runtime.cpuset.cpus) continue;
    if (const std::string& uid = container->pod_uid; pods_on_shared_cpus.contains(uid)) {
      const ApiPod* spec = pods_.at(uid).is_static ? MirrorOf(uid) : SpecOf(uid);
      isolation.pod_limit_unknown = spec == nullptr;
      isolation.holder.keeps_pod_limit = spec == nullptr || spec->has_cpu_limit;
    }
    isolations.push_back(std::move(isolation));
  }
  return isolations;
}

void CpusetManager::ContainerStarting(const std::string& container_id) {
  if (const auto found = containers_.find(container_id); found != containers_.end()) found->second.starting = true;
}

Status CpusetManager::AdmitIsolation(const Container& created) {
  if (!HoldsCores(created)) return {};
  Pod& pod = pods_.at(created.pod_uid);
  const Isolation isolation = IsolationOf(created);
  const std::string& annotation = kube::ValueOf(pod.annotations, kIsolationAnnotation);
  std::string refusal;
  if (!ClaimedCpus(created).empty() && !annotation.empty() && !isolation.asked) {
    refusal = fmt::format("has the annotation {} of {}; write containers, exclusive or isolated", kIsolationAnnotation,
                          Quoted(annotation));
  } else if (isolation.asked == IsolationLevel::kIsolated && allocator_.policy().provisional) {
    refusal = "asks for isolated cores, and assay has yet to read its Node from the API server";
  } else if (isolation.asked == IsolationLevel::kIsolated && !isolation.shortfall.empty()) {
    refusal = "asks for isolated cores, but " + isolation.shortfall;
  } else if (std::ranges::any_of(SharersOf(created), [this](const Container* other) {
               return AskedLevel(*other) == IsolationLevel::kIsolated;
             })) {
    refusal = "claims cores that are isolated for another container; give it a claim of its own";
  }
  if (!refusal.empty()) {
    const std::string message = fmt::format("container {} {}", created.runtime.name, refusal);
    EmitEvent(pod, CoreEvent::Kind::kRefused, message);
    return Invalid("{}", message);
  }
  // An earlier run or an init container has ended, whether or not the runtime has said so.
  const CoreGrant* grant = allocator_.Find(created.owner());
  for (auto& [id, other] : containers_) {
    if (other.pod_uid != created.pod_uid) continue;
    const CoreGrant* held = allocator_.Find(other.owner());
    const bool same_cores = grant != nullptr && held != nullptr && held->cpus.Intersects(grant->cpus);
    if (same_cores || other.owner() == created.owner()) other.superseded = true;
  }
  return {};
}

}  // namespace assay
