// A holder's cpu request must go on covering its threads, though it can be changed in place.
#include "allocator/cores/cpuset_manager.h"

namespace assay {

// True as well while the spec is unknown.
bool CpusetManager::IsCoveredBySpec(const Owner& owner, const CoreGrant& grant) const {
  const ApiPod* spec = SpecOf(owner.uid);
  const ContainerRequest* requested = spec != nullptr ? spec->request.Find(owner.container) : nullptr;
  return requested == nullptr || CoversThreads(requested->cpu_millis, grant.cpus);
}

void CpusetManager::RevokeUncovered(const Owner& owner) {
  const CpuSet cpus = allocator_.Find(owner)->cpus;
  allocator_.Drop(owner);
  EmitEvent(pods_.at(owner.uid), CoreEvent::Kind::kRevoked,
            fmt::format("container {} gave up CPUs {}, which need a cpu request of {}, and now runs on the shared CPUs",
                        owner.container, cpus.ToString(), cpus.size()));
}

// For a resize that no admission policy has stopped.
void CpusetManager::CheckCpuRequests() {
  std::vector<Owner> revoked;
  for (const auto& [owner, grant] : allocator_.ledger().cores) {
    if (owner.is_claim() || IsCoveredBySpec(owner, grant)) continue;
    if (!grant.required) {
      revoked.push_back(owner);
      continue;
    }
    EmitEvent(
        pods_.at(owner.uid), CoreEvent::Kind::kAtRisk,
        fmt::format("container {} holds CPUs {} and no longer requests a cpu for each; set its cpu request back to {}, "
                    "or it will not start again",
                    owner.container, grant.cpus.ToString(), grant.cpus.size()));
  }
  for (const Owner& owner : revoked) RevokeUncovered(owner);
}

// While the runtime refuses a resize, the scheduler and quotas go on counting the request that is in force.
Status CpusetManager::ResizeContainer(const std::string& container_id, int64_t cpu_millis) {
  const auto found = containers_.find(container_id);
  if (found == containers_.end()) return {};
  Container& container = found->second;
  const CoreGrant* grant = allocator_.Find(container.owner());
  if (grant != nullptr ? grant->by_thread : WantsGuaranteedCpus(container)) {
    if (std::exchange(container.runtime.cpu_millis, cpu_millis) != cpu_millis) Reconcile();
    return {};
  }
  const CpuSet held = grant != nullptr ? grant->cpus : ClaimedCpus(container);
  // Threads that its own request never covered are covered by the pod's.
  const bool falls_below = CoversThreads(container.runtime.cpu_millis, held) && !CoversThreads(cpu_millis, held);
  if (falls_below && (grant == nullptr || grant->required)) {
    const std::string message =
        fmt::format("container {} holds CPUs {}, so its cpu request cannot go below {}, one for each thread",
                    container.runtime.name, held.ToString(), held.size());
    EmitEvent(pods_.at(container.pod_uid), CoreEvent::Kind::kResizeRefused, message);
    return Invalid("{}", message);
  }
  container.runtime.cpu_millis = cpu_millis;
  if (falls_below) {
    RevokeUncovered(container.owner());
    Reconcile();
  }
  return {};
}

}  // namespace assay
