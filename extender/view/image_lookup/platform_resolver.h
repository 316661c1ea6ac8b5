#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "extender/view/image_lookup/image_inspector.h"
#include "extender/view/image_lookup/ready_pods.h"
#include "lib/base/file_reloader.h"
#include "lib/base/work_queue.h"
#include "lib/kube/event_recorder.h"
#include "lib/kube/informer.h"

namespace assay::images {

// Gives each gated pod its PodPlatforms from memory, and sees to the lookups, the deadline and the events behind them.
// Usable from any thread.
class PlatformResolver {
 public:
  // Called on the resolver's thread, when a pod has other platforms than Resolve last gave.
  using OnResolved = std::function<void(const PodImages&)>;

  // Follows changes to the settings' files.
  PlatformResolver(kube::Client& client, metrics::Registry& metrics, kube::EventRecorder& events,
                   const extender::NodeLabels& nodes, const Settings& settings, OnResolved on_resolved);
  ~PlatformResolver() { queue_.ShutDown(); }

  // Never waits. The result is pending during the pod's first lookups; during later ones it is the last result.
  std::shared_ptr<const PodPlatforms> Resolve(const PodImages& pod);
  // For a pod that is not stored yet: nothing unless every image is known. It starts no lookup and records nothing.
  std::optional<Resolution> Peek(const PodImages& pod);
  // Has the images looked up or renewed, so that Peek knows them for the next such pod. It records no event.
  void Prefetch(const PodImages& pod);
  // For a pod that has lost its gate or is gone.
  void Forget(const std::string& uid);
  std::shared_ptr<const Settings> settings() const { return inspector_.settings(); }

 private:
  struct Entry {
    PodImages pod;
    // Null until the first lookups have ended.
    std::shared_ptr<const PodPlatforms> platforms;
    std::vector<Warning> warned;
    // The results so far, which a short lifetime in the image cache must not take away again.
    std::optional<LookupPlan> plan;
    // Set while the pod waits for lookups.
    std::optional<SteadyClock::time_point> deadline;
  };

  // Whether the plan has all the results that it will get.
  bool CollectResults(Entry& entry) ASSAY_REQUIRES(mutex_);
  // Whether the pod's platforms have changed.
  bool Finish(Entry& entry) ASSAY_REQUIRES(mutex_);
  // Gives the pod if `on_resolved_` is due for it.
  std::optional<PodImages> CheckWaitingPod(const std::string& uid);
  void CheckWaitingPods();
  void ScheduleCheck(SteadyClock::time_point when = SteadyClock::now());

  metrics::Registry& metrics_;
  kube::EventRecorder& events_;
  const OnResolved on_resolved_;
  Mutex mutex_;
  // By UID, so a pod that comes back under its old name is a new one.
  std::unordered_map<std::string, Entry> pods_ ASSAY_GUARDED_BY(mutex_);
  StringSet waiting_ ASSAY_GUARDED_BY(mutex_);
  // Before the members whose threads add to it.
  WorkQueue queue_;
  ImageInspector inspector_;
  kube::Informer<ImagePolicyOverrides> namespaces_;
  ReadyPods ready_pods_;
  BackgroundFileReloader reloader_;
  // Last, so that its worker ends first.
  WorkQueue prefetches_{{.max_waiting = 10'000, .first_retry = Milliseconds(20)}};
};

}  // namespace assay::images
