#include "agent/nri/latch_events.h"

#include <algorithm>

#include "allocator/cores/latch.h"

namespace assay::agent {
namespace {

// Twice the kubelet's longest back-off. An older failure is not reported again whenever the daemon starts.
constexpr std::chrono::minutes kOldestLatchFailure(10);

// The OCI runtime's complaint about execve is all that such an attempt has in its log.
bool FailedAtLatch(const HostFs& host, const kube::Pod& pod, const kube::ContainerStatus& status) {
  const std::string path = fmt::format("/var/log/pods/{}_{}_{}/{}/{}.log", pod.in_namespace, pod.name, pod.uid,
                                       status.name, status.restart_count);
  const auto file = host.Stat(path);
  if (!file || WallClock::now() - WallClock::from_time_t(file->st_mtime) > kOldestLatchFailure) return false;
  const std::string log = Lower(host.Read(path, kKiB).value_or(""));
  return log.find("exec ") != std::string::npos && log.find("argument list too long") != std::string::npos;
}

}  // namespace

void LatchEvents::SetObstacle(std::optional<std::string> obstacle) {
  const MutexLock lock(mutex_);
  obstacle_ = std::move(obstacle);
}

bool LatchEvents::ClaimsCores(const kube::Pod& pod, const kube::Container& container) const {
  const auto holds_cores = [&](const kube::ContainerClaim& use) {
    const std::string name = pod.ResourceClaimName(use.name);
    return store_.Read([&](const CpusetManager& manager) {
      return std::ranges::any_of(manager.allocator().ledger().claims, [&](const auto& entry) {
        const ClaimGrant& claim = entry.second;
        return claim.in_namespace == pod.in_namespace && claim.name == name && !claim.Cpus().empty();
      });
    });
  };
  return std::ranges::any_of(container.resources.claims, holds_cores);
}

std::string LatchEvents::Describe(const kube::Pod& pod, const std::string& container) const {
  const MutexLock lock(mutex_);
  return fmt::format("container {} did not start, since it requires cores and assay {}; {}", container,
                     obstacle_ ? "cannot pin it: " + *obstacle_ : "was not there to pin it",
                     pod.finished() ? "the pod is not restarted, so create it again" : "the kubelet tries again");
}

void LatchEvents::Review(const kube::Pod& pod) const {
  for (const auto& [containers, statuses] : {std::pair(&pod.spec.init_containers, &pod.status.init_container_statuses),
                                             std::pair(&pod.spec.containers, &pod.status.container_statuses)}) {
    for (const kube::ContainerStatus& status : *statuses) {
      if (!status.failed) continue;
      const auto container = std::ranges::find(*containers, status.name, &kube::Container::name);
      if (container == containers->end()) continue;
      if (LatchBytesIn(*container) == 0 && !ClaimsCores(pod, *container)) continue;
      if (!FailedAtLatch(host_, pod, status)) continue;
      record_({{"Pod", pod.in_namespace, pod.name, pod.uid},
               kube::EventType::kWarning,
               std::string(kLatchEventReason),
               Describe(pod, status.name)});
    }
  }
}

}  // namespace assay::agent
