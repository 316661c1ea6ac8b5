#include "extender/view/image_lookup/platform_resolver.h"

#include <algorithm>

#include "extender/view/image_lookup/image_metrics.h"
#include "lib/base/hash.h"

namespace assay::images {
namespace {

// While pods wait, the cache is asked this often, so that a lookup that has failed is tried again after its back-off.
constexpr Milliseconds kRetryPeriod(250);

ImagePolicyOverrides ParseNamespaceOverrides(const Value& object) { return OverridesOf(kube::ParseObjectMeta(object)); }

// The same for all replicas of a workload.
std::string PrefetchKeyOf(const PodImages& pod) {
  std::string key = pod.in_namespace + "\n" + Join(pod.pull_secrets, " ");
  for (const ContainerImage& image : pod.images) key += "\n" + image.name;
  return StableHash(key);
}

}  // namespace

PlatformResolver::PlatformResolver(kube::Client& client, metrics::Registry& metrics, kube::EventRecorder& events,
                                   const extender::NodeLabels& nodes, const Settings& settings, OnResolved on_resolved)
    : metrics_(metrics),
      events_(events),
      on_resolved_(std::move(on_resolved)),
      inspector_(client, metrics, settings, [this] { ScheduleCheck(); }),
      namespaces_(client, kube::Namespaces(),
                  {.transform = ParseNamespaceOverrides, .on_change = [this] { ScheduleCheck(); }}),
      ready_pods_(client, nodes),
      reloader_(ReadFiles(settings.files),
                [this, path = settings.files.front()](
                    const std::vector<FileContent>& /*files*/) -> Result<std::vector<std::string>> {
                  ASSAY_ASSIGN(const Settings fresh, LoadSettings(path));
                  inspector_.Configure(fresh);
                  return fresh.files;
                }) {}

std::shared_ptr<const PodPlatforms> PlatformResolver::Resolve(const PodImages& pod) {
  const MutexLock lock(mutex_);
  Entry& entry = pods_[pod.uid];
  if (entry.pod != pod) {
    entry = {.pod = pod, .deadline = entry.deadline};
    if (entry.deadline) ScheduleCheck();
  }
  // Only CheckWaitingPod ends a wait, since it also calls `on_resolved_`.
  if (!entry.deadline) {
    if (CollectResults(entry)) {
      Finish(entry);
    } else {
      entry.deadline = SteadyClock::now() + settings()->deadline;
      waiting_.insert(pod.uid);
      ScheduleCheck(SteadyClock::now() + kRetryPeriod);
    }
  }
  if (entry.platforms) return entry.platforms;
  return std::make_shared<PodPlatforms>(PodPlatforms{.state = PodPlatforms::State::kPending});
}

std::optional<Resolution> PlatformResolver::Peek(const PodImages& pod) {
  // A namespace that the watch has yet to bring may have opted out.
  const auto of_namespace = namespaces_.Find(pod.in_namespace);
  if (!of_namespace) return std::nullopt;
  const std::shared_ptr<const Settings> current = settings();
  LookupPlan plan = PlanLookups(pod, *of_namespace, *current);
  if (!plan.side_loaded.empty() || !inspector_.PeekResults(pod, plan)) return std::nullopt;
  return CombineLookups(pod, plan, *current);
}

void PlatformResolver::Prefetch(const PodImages& pod) {
  const auto give_up = SteadyClock::now() + settings()->deadline;
  prefetches_.Add(PrefetchKeyOf(pod), [this, pod, give_up](const Wakeup& /*stop*/) {
    const auto of_namespace = namespaces_.Find(pod.in_namespace);
    const bool started = of_namespace && inspector_.Prefetch(pod, PlanLookups(pod, *of_namespace, *settings()));
    return started || SteadyClock::now() >= give_up ? WorkQueue::Outcome::kDone : WorkQueue::Outcome::kRetry;
  });
}

void PlatformResolver::Forget(const std::string& uid) {
  const MutexLock lock(mutex_);
  pods_.erase(uid);
  waiting_.erase(uid);
}

bool PlatformResolver::CollectResults(Entry& entry) {
  if (!entry.plan) {
    if (namespaces_.state() == kube::SyncState::kStarting) return false;
    const auto of_namespace = namespaces_.Find(entry.pod.in_namespace);
    entry.plan = PlanLookups(entry.pod, of_namespace ? *of_namespace : ImagePolicyOverrides(), *settings());
  }
  const auto now = SteadyClock::now();
  const bool overdue = entry.deadline && now >= *entry.deadline;
  bool complete = inspector_.FillResults(entry.pod, *entry.plan, overdue);
  const auto consult_ready_pods = [&](ImageLookup& image) {
    const std::optional<StringSet> architectures = ready_pods_.ArchitecturesOf(image.reference);
    image.running_on = architectures.value_or(StringSet());
    if (!architectures) complete = false;
  };
  // Ready pods take a while to list, so that begins before a silent registry has used up the time.
  const bool half_time_gone = entry.deadline && now + settings()->deadline / 2 >= *entry.deadline;
  for (ImageLookup& image : entry.plan->lookups) {
    if (!image.succeeded() && (image.result || half_time_gone)) consult_ready_pods(image);
  }
  for (ImageLookup& image : entry.plan->side_loaded) consult_ready_pods(image);
  return complete;
}

bool PlatformResolver::Finish(Entry& entry) {
  const PodImages& pod = entry.pod;
  const std::shared_ptr<const Settings> current = settings();
  if (!entry.plan) entry.plan = PlanLookups(pod, {}, *current);
  if (entry.platforms) UseLastKnownPlatforms(*entry.platforms, *entry.plan);
  Resolution resolution = CombineLookups(pod, *entry.plan, *current);
  entry.plan.reset();
  entry.deadline.reset();
  for (const Warning& warning : resolution.warnings) {
    if (std::ranges::find(entry.warned, warning) != entry.warned.end()) continue;
    metrics_.Add(kImageWarnings, {{"reason", warning.reason}});
    events_.Record(
        {{"Pod", pod.in_namespace, pod.name, pod.uid}, kube::EventType::kWarning, warning.reason, warning.note});
  }
  entry.warned = std::move(resolution.warnings);
  if (entry.platforms && *entry.platforms == resolution.platforms) return false;
  entry.platforms = std::make_shared<PodPlatforms>(std::move(resolution.platforms));
  return true;
}

std::optional<PodImages> PlatformResolver::CheckWaitingPod(const std::string& uid) {
  const MutexLock lock(mutex_);
  if (!waiting_.contains(uid)) return std::nullopt;
  Entry& entry = pods_.at(uid);
  const auto now = SteadyClock::now();
  if (!CollectResults(entry) && now < *entry.deadline) {
    ScheduleCheck(std::min(*entry.deadline, now + kRetryPeriod));
    return std::nullopt;
  }
  waiting_.erase(uid);
  if (!Finish(entry)) return std::nullopt;
  return entry.pod;
}

void PlatformResolver::CheckWaitingPods() {
  StringSet waiting;
  {
    const MutexLock lock(mutex_);
    waiting = waiting_;
  }
  // The lock is taken for one pod at a time, so that new pods get in between.
  for (const std::string& uid : waiting) {
    if (const std::optional<PodImages> pod = CheckWaitingPod(uid)) on_resolved_(*pod);
  }
  const MutexLock lock(mutex_);
  metrics_.Set(kImagePodsWaiting, {}, static_cast<double>(waiting_.size()));
  metrics_.Set(kImageCacheEntries, {}, static_cast<double>(inspector_.cache_size()));
}

void PlatformResolver::ScheduleCheck(SteadyClock::time_point when) {
  queue_.AddAt("waiting pods", when, [this](const Wakeup& /*stop*/) {
    CheckWaitingPods();
    return WorkQueue::Outcome::kDone;
  });
}

}  // namespace assay::images
