// Which containers run on the cores of claims.
#include <algorithm>

#include "allocator/cores/cpuset_manager.h"

namespace assay {
namespace {

CpuSet CpusOf(const std::vector<const DeviceGrant*>& devices) {
  CpuSet cpus;
  for (const DeviceGrant* device : devices) cpus |= device->cpus;
  return cpus;
}

}  // namespace

Status CpusetManager::PrepareClaim(const std::string& uid, ClaimGrant claim) {
  const bool wants_cores = std::ranges::any_of(claim.devices, [](const DeviceGrant& it) { return it.cores > 0; });
  if (wants_cores && !synchronized_ && !allocator_.ledger().claims.contains(uid)) {
    return Unavailable("cores need NRI, and the container runtime has not connected");
  }
  return allocator_.Prepare(uid, std::move(claim), PossiblyReservedCpus(), events_);
}

// The kubelet prepares only one claim of a name at a time, so names are enough.
std::vector<const DeviceGrant*> CpusetManager::DevicesOf(const std::string& pod_uid, std::string_view container) const {
  std::vector<const DeviceGrant*> devices;
  const ApiPod* spec = SpecOf(pod_uid);
  if (spec == nullptr) return devices;
  const PodClaims& pod = spec->claims;
  for (const ClaimUse& use : pod.uses) {
    if (use.container != container) continue;
    for (const auto& [uid, claim] : allocator_.ledger().claims) {
      if (claim.name != use.claim || claim.in_namespace != pod.in_namespace) continue;
      for (const DeviceGrant& device : claim.devices) {
        if (use.request.empty() || use.request == device.request) devices.push_back(&device);
      }
    }
  }
  return devices;
}

CpuSet CpusetManager::CpusOfClaims(const Container& container) const {
  return CpusOf(DevicesOf(container.pod_uid, container.runtime.name));
}

// By the container's own cpu request, or by a pod-level one that covers the claims of all its containers.
bool CpusetManager::CoversClaims(const Container& container) const {
  if (CoversThreads(container.runtime.cpu_millis, CpusOfClaims(container))) return true;
  const ApiPod& spec = *SpecOf(container.pod_uid);
  CpuSet of_pod;
  for (const ClaimUse& use : spec.claims.uses) of_pod |= CpusOf(DevicesOf(container.pod_uid, use.container));
  return CoversThreads(spec.request.pod_cpu_millis, of_pod);
}

CpuSet CpusetManager::ClaimedCpus(const Container& container) const {
  if (allocator_.claimed().empty()) return {};
  const RuntimeContainer& runtime = container.runtime;
  const Pod& pod = pods_.at(container.pod_uid);
  if (!AwaitsSpec(pod)) return CoversClaims(container) ? CpusOfClaims(container) : CpuSet();
  // A pod cannot choose its cpuset, so assay put it there: for a claim, or at best effort before a claim came.
  const bool best_effort = pod.annotations.contains(fmt::format("{}{}", kBestEffortPrefix, runtime.name));
  return container.started() && !best_effort && allocator_.claimed().Contains(runtime.cpuset.cpus) ? runtime.cpuset.cpus
                                                                                                   : CpuSet();
}

Status CpusetManager::CheckClaimedCores(const Container& created) {
  const RuntimeContainer& runtime = created.runtime;
  Pod& pod = pods_.at(created.pod_uid);
  // CDI has set the variable. A pod that sets it by itself gains only a wait.
  if (AwaitsSpec(pod) && runtime.env_cpus.Intersects(allocator_.claimed())) {
    return Unavailable("container {} seems to claim cores, and the API server has yet to tell assay of its pod",
                       runtime.name);
  }
  const CpuSet cpus = CpusOfClaims(created);
  if (cpus.empty()) return {};
  Status usable = CheckHandlerPins(pod, runtime.name);
  if (usable && !CoversClaims(created)) {
    usable =
        Invalid("container {} claims CPUs {}, which needs a cpu request of {}, one for each thread, and it requests {}",
                runtime.name, cpus.ToString(), cpus.size(), static_cast<double>(runtime.cpu_millis) / 1000);
  }
  if (usable && !DesiredCpuset(created).cpus.Intersects(cpus)) {
    usable = Unavailable("container {} claims CPUs {}, and {}", runtime.name, cpus.ToString(),
                         allocator_.policy().kubelet_sets_cpus ? "the kubelet's static CPU policy sets cpusets itself"
                                                               : "they are offline");
  }
  if (usable) {
    WarnIfIsolated(pod, runtime.name, cpus);
  } else {
    EmitEvent(pod, CoreEvent::Kind::kRefused, usable.error().message);
  }
  return usable;
}

bool CpusetManager::HoldsCores(const Container& container) const {
  return allocator_.Find(container.owner()) != nullptr || !ClaimedCpus(container).empty();
}

}  // namespace assay
