#include "agent/nri/pod_watcher.h"

#include "allocator/cores/latch.h"
#include "lib/base/log.h"

namespace assay::agent {
namespace {

ApiPod ToApiPod(const kube::Pod& pod) {
  ApiPod kept{.finished = pod.finished(),
              .request = ReadPodRequest(pod),
              .claims = ReadPodClaims(pod),
              .mirror_of = kube::ValueOf(pod.annotations, kube::kMirrorPodAnnotation)};
  for (const auto* containers : {&pod.spec.init_containers, &pod.spec.containers, &pod.spec.ephemeral_containers}) {
    for (const kube::Container& container : *containers) {
      if (container.privileged) kept.privileged_containers.insert(container.name);
      if (LatchBytesIn(container) >= LocalLatchBytes()) kept.latched.insert(container.name);
    }
  }
  kept.has_cpu_limit = pod.spec.resources && pod.spec.resources->limits.contains("cpu");
  for (const kube::Container& container : pod.spec.init_containers) {
    if (!kept.claims.uses.empty() && !container.restart_always) kept.init_containers.insert(container.name);
  }
  for (const auto* statuses : {&pod.status.init_container_statuses, &pod.status.container_statuses}) {
    for (const kube::ContainerStatus& status : *statuses) {
      const ContainerRequest* requested = kept.request.Find(status.name);
      if (requested == nullptr || !requested->required || !status.running || pod.finished()) continue;
      kept.running_required.insert(status.name);
      kept.name = {pod.uid, pod.in_namespace, pod.name};
    }
  }
  return kept;
}

}  // namespace

void PodWatcher::Start() {
  const MutexLock lock(mutex_);
  if (!reflector_) reflector_.emplace(client_, kube::Pods().OnNode(node_name_), static_cast<Store&>(*this));
}

void PodWatcher::Upsert(const kube::Pod& pod, bool in_list) {
  latch_events_.Review(pod);
  ApiPod kept = ToApiPod(pod);
  if (in_list) {
    listed_.emplace(pod.uid, std::move(kept));
    return;
  }
  const bool unchanged = store_.Read([&](const CpusetManager& manager) {
    const std::optional<ApiPods>& pods = manager.api_pods();
    return pods && pods->contains(pod.uid) && pods->at(pod.uid) == kept;
  });
  if (!unchanged) store_.Update([&](CpusetManager& manager) { manager.SetPod(pod.uid, std::move(kept)); });
}

void PodWatcher::Delete(const kube::Pod& pod) {
  store_.Update([&pod](CpusetManager& manager) { manager.SetPod(pod.uid, std::nullopt); });
}

void PodWatcher::EndList() {
  store_.Update([this](CpusetManager& manager) { manager.SetPods(std::exchange(listed_, {})); });
}

Status PodWatcher::Fetch(const PodName& pod, const Wakeup& stop) {
  const kube::Request request{.verb = kube::Verb::kGet,
                              .collection = kube::Pods().InNamespace(pod.in_namespace),
                              .name = pod.name,
                              .timeout = std::chrono::seconds(5),
                              .may_wait = false,
                              .cancel = &stop};
  const Result<kube::Pod> found = client_.Call(request).map(kube::ParsePod);
  if (!found && !found.error().not_found()) return Failure(found.error());
  std::optional<ApiPod> kept;
  // A StatefulSet gives the name to the pod's successor.
  if (found && found->uid == pod.uid) kept = ToApiPod(*found);
  store_.Update([&](CpusetManager& manager) { manager.SetFetchedPod(pod.uid, std::move(kept)); });
  return {};
}

void PodWatcher::FetchMissing() {
  fetches_.Add("pods", [this](const Wakeup& stop) {
    for (const PodName& pod : store_.Read([](const CpusetManager& manager) { return manager.PodsToFetch(); })) {
      const Status fetched = Fetch(pod, stop);
      if (fetched) continue;
      if (!stop.raised() && fetched.error() != logged_error_) LogWarning("{}; trying again", fetched.error().message);
      logged_error_ = fetched.error();
      return WorkQueue::Outcome::kRetry;
    }
    logged_error_.reset();
    return WorkQueue::Outcome::kDone;
  });
}

}  // namespace assay::agent
