// Containers that require cores, were started when assay could not hold them back, and still run without.
#include <algorithm>

#include "allocator/cores/cpuset_manager.h"

namespace assay {
namespace {

CoreEvent UnpinnedEvent(const PodName& pod, std::string_view container, std::string_view reason) {
  return {CoreEvent::Kind::kUnpinned, pod,
          fmt::format("container {} is running without the cores that it requires: {}; it is pinned as soon as it can "
                      "be, or delete the pod to have it scheduled again",
                      container, reason)};
}

CoreEvent StaticPodEvent(const PodName& mirror, std::string_view container) {
  return {CoreEvent::Kind::kUnpinned, mirror,
          fmt::format("container {0} is running without the cores that it requires: a static pod can ask only at best "
                      "effort, with the annotation {1}{0}",
                      container, kBestEffortPrefix)};
}

}  // namespace

// A runtime that does not start a program with execve, as gVisor and WebAssembly shims do not, runs it in spite of the
// latch. Then the kubelet comes to report it as running.
void CpusetManager::FindIneffectiveLatches() {
  for (auto& [id, container] : containers_) {
    const ApiPod* spec = container.blocked() ? SpecOf(container.pod_uid) : nullptr;
    if (spec != nullptr && spec->running_required.contains(container.runtime.name)) {
      container.runtime.latch = LatchState::kIneffective;
    }
  }
}

bool CpusetManager::IsUnpinned(const Container& container) const {
  const CoreGrant* grant = allocator_.Find(container.owner());
  const ApiPod* spec = SpecOf(container.pod_uid);
  const ContainerRequest* requested = spec != nullptr ? spec->request.Find(container.runtime.name) : nullptr;
  CpuSet own = CpusOfClaims(container);
  const bool required =
      !own.empty() || (grant != nullptr && grant->required) || (requested != nullptr && requested->required);
  if (grant != nullptr) own |= grant->cpus;
  const CpuSet& cpus = container.runtime.cpuset.cpus;
  if (!required || !container.started() || container.blocked()) return false;
  return cpus.empty() || !own.Contains(cpus) || IsSandboxed(pods_.at(container.pod_uid));
}

std::set<Owner> CpusetManager::Unpinned() const {
  std::set<Owner> owners;
  if (synchronized_) {
    for (const auto& [id, container] : containers_) {
      if (IsUnpinned(container)) owners.insert(container.owner());
    }
  }
  if (!restored_ || !api_pods_) return owners;
  // The kubelet's report says what runs while the runtime is away, and only a mirror says what a static pod requires.
  for (const auto& [uid, pod] : *api_pods_) {
    const bool is_mirror = !pod.mirror_of.empty();
    if (synchronized_ && !is_mirror) continue;
    for (const std::string& container : pod.running_required) {
      if (!is_mirror && pod.latched.contains(container)) continue;
      if (allocator_.Find({is_mirror ? pod.mirror_of : uid, container}) == nullptr) owners.insert({uid, container});
    }
  }
  return owners;
}

std::string CpusetManager::WhyUnpinned(const Owner& owner) const {
  if (!synchronized_) return "the container runtime is not connected to assay over NRI";
  if (const auto& reason = allocator_.policy().unavailable) return *reason;
  if (const auto pod = pods_.find(owner.uid); pod != pods_.end()) {
    if (const Status pins = CheckHandlerPins(pod->second, owner.container); !pins) return pins.error().message;
  }
  const bool uncovered = std::ranges::any_of(
      containers_, [&](const auto& entry) { return entry.second.owner() == owner && !CoversClaims(entry.second); });
  if (uncovered) return "its cpu request does not cover the threads that it claims";
  return "its CPUs are offline";
}

void CpusetManager::EmitUnpinnedEvent(Pod& pod, const std::string& container, std::string_view reason) {
  reported_unpinned_.insert({pod.name.uid, container});
  CoreEvent event = UnpinnedEvent(pod.name, container, reason);
  EmitEvent(pod, event.kind, std::move(event.message));
}

bool CpusetManager::IsBeingPinned(const Owner& owner) const {
  return synchronized_ && std::ranges::any_of(containers_, [&](const auto& entry) {
           const Container& container = entry.second;
           return container.owner() == owner && HoldsCores(container) && NextCpuset(container);
         });
}

void CpusetManager::RetryUnpinned() {
  FindIneffectiveLatches();
  // Cores can come free with no event of the runtime: a claim is released, or a full disk is cleared.
  if (!Unpinned().empty()) Reconcile();
  const std::set<Owner> unpinned = Unpinned();
  std::erase_if(reported_unpinned_, [&](const Owner& owner) { return !unpinned.contains(owner); });
  for (const Owner& owner : unpinned) {
    // EndMove reports a move that fails.
    if (IsBeingPinned(owner) || !reported_unpinned_.insert(owner).second) continue;
    if (const ApiPod* spec = SpecOf(owner.uid); spec != nullptr && !spec->mirror_of.empty()) {
      events_.push_back(StaticPodEvent(spec->name, owner.container));
      continue;
    }
    const auto found = pods_.find(owner.uid);
    const PodName& pod = found != pods_.end() ? found->second.name : SpecOf(owner.uid)->name;
    events_.push_back(UnpinnedEvent(pod, owner.container, WhyUnpinned(owner)));
  }
}

}  // namespace assay
