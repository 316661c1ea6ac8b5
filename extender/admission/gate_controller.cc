#include "extender/admission/gate_controller.h"

#include "extender/admission/gate_metrics.h"
#include "extender/core/scheduling_gate.h"

namespace assay::admission {
namespace {

// Platforms that come only at the deadline still get these tries, within a second, before the affinity is given up.
constexpr int kFailuresBeforeGivingUp = 2;

// Thousands of pods may wait, each with up to 256 KiB of annotations.
kube::Pod WithoutBulk(kube::Pod pod) {
  for (auto* containers : {&pod.spec.init_containers, &pod.spec.containers}) {
    for (kube::Container& container : *containers) {
      container = {.image = container.image, .image_pull_policy = container.image_pull_policy};
    }
  }
  const auto is_unread = [](const auto& entry) {
    const std::string_view key = entry.first;
    return key != images::kCheckImagesKey && key != images::kIgnoreImagesKey && key != images::kPreferArchitecturesKey;
  };
  std::erase_if(pod.labels, is_unread);
  std::erase_if(pod.annotations, is_unread);
  return pod;
}

}  // namespace

GateController::GateController(kube::Client& client, metrics::Registry& metrics, kube::EventRecorder& events,
                               const extender::NodeLabels& nodes, const kube::LeaderElector& elector,
                               const images::Settings& settings, std::string own_namespace)
    : metrics_(metrics),
      elector_(elector),
      own_namespace_(std::move(own_namespace)),
      remover_(client, metrics, events, nodes),
      resolver_(client, metrics, events, nodes, settings, [this](const images::PodImages& pod) { Enqueue(pod.uid); }),
      runtime_classes_(client, kube::RuntimeClasses(), kube::ParseRuntimeClass, [] {}) {
  metrics_.Set(kGatedPods, {}, 0);
  informer_.emplace(client, kube::Pods().OnNode(""),
                    kube::InformerOptions<kube::Pod>{.transform = [this](const Value& pod) { return Observe(pod); },
                                                     .on_upsert = [this](const auto& pod) { Upsert(pod); },
                                                     .on_delete = [this](const auto& pod) { Remove(pod->uid); }});
}

GateController::~GateController() {
  informer_.reset();
  queue_.ShutDown();
}

std::optional<images::Resolution> GateController::FindPlatforms(const kube::Pod& pod) {
  return resolver_.Peek(images::ToPodImages(pod));
}

std::optional<std::string> GateController::FindHandler(const std::string& runtime_class) const {
  const auto found = runtime_classes_.Find(runtime_class);
  return found ? std::optional(found->handler) : std::nullopt;
}

std::optional<kube::Pod> GateController::Observe(const Value& object) {
  kube::Pod pod = kube::ParsePod(object);
  if (ImageCheckOf(pod, own_namespace_, resolver_.settings()->gate) != ImageCheck::kNone) {
    resolver_.Prefetch(images::ToPodImages(pod));
  }
  if (!pod.HasSchedulingGate(kImageGate)) return std::nullopt;
  return WithoutBulk(std::move(pod));
}

void GateController::Upsert(const std::shared_ptr<const kube::Pod>& pod) {
  const MutexLock lock(mutex_);
  pods_.try_emplace(pod->uid, GatedPod{.first_seen = SteadyClock::now()});
  pods_.at(pod->uid).pod = pod;
  metrics_.Set(kGatedPods, {}, static_cast<double>(pods_.size()));
  Enqueue(pod->uid);
}

void GateController::Remove(const std::string& uid) {
  const MutexLock lock(mutex_);
  pods_.erase(uid);
  queue_.Forget(uid);
  resolver_.Forget(uid);
  metrics_.Set(kGatedPods, {}, static_cast<double>(pods_.size()));
}

void GateController::OnLeadershipChange(bool leading) {
  const MutexLock lock(mutex_);
  for (auto& [uid, gated] : pods_) {
    // Each leader gives a pod the whole time, or a change of leader would let every waiting pod go unread.
    gated.deadline.reset();
    if (leading) Enqueue(uid, gated.first_seen);
  }
}

void GateController::Enqueue(const std::string& uid, SteadyClock::time_point when) {
  queue_.AddAt(uid, when, [this, uid](const Wakeup& /*stop*/) { return Reconcile(uid); });
}

WorkQueue::Outcome GateController::Reconcile(const std::string& uid) {
  const auto now = SteadyClock::now();
  const std::shared_ptr<const images::Settings> current = resolver_.settings();
  GatedPod gated;
  std::shared_ptr<const images::PodPlatforms> platforms;
  {
    const MutexLock lock(mutex_);
    const auto found = pods_.find(uid);
    if (found == pods_.end()) return WorkQueue::Outcome::kDone;
    // Leadership can lapse and return between two announcements, so a follower checks again.
    if (!elector_.leading()) {
      Enqueue(uid, now + std::chrono::seconds(2));
      return WorkQueue::Outcome::kDone;
    }
    if (!found->second.deadline) found->second.deadline = now + current->deadline;
    gated = found->second;
    platforms = resolver_.Resolve(images::ToPodImages(*gated.pod));
  }
  // The resolver calls back, at its deadline if not before.
  if (platforms->pending()) return WorkQueue::Outcome::kDone;

  const bool overdue = now >= *gated.deadline && gated.failures >= kFailuresBeforeGivingUp;
  if (remover_.Remove(*gated.pod, *platforms, current->gate, overdue)) {
    metrics_.Observe(kGateSeconds, {}, std::chrono::duration<double>(SteadyClock::now() - gated.first_seen).count());
    Remove(uid);
    return WorkQueue::Outcome::kDone;
  }
  const MutexLock lock(mutex_);
  if (const auto found = pods_.find(uid); found != pods_.end()) ++found->second.failures;
  // The back-off must not carry the next try past the deadline.
  if (now < *gated.deadline) Enqueue(uid, *gated.deadline);
  return WorkQueue::Outcome::kRetry;
}

}  // namespace assay::admission
