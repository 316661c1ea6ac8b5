#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/work_queue.h"
#include "lib/kube/api/pod.h"
#include "lib/kube/event_recorder.h"
#include "lib/kube/informer.h"

namespace assay::admission {

// Whether the container's latest run could be a stop at the latch: it failed at once, and a short while ago.
bool FailedAtOnce(const kube::ContainerStatus& container, WallClock::time_point now);
// Whether such a run of a latched container did stop at the latch. `daemons` are the daemon's pods on its node.
bool StoppedAtLatch(const kube::ContainerRun& run, const std::vector<kube::Pod>& daemons);

// Records an event when a container fails at the latch. The kubelet shows that as any other crash, and the daemon that
// could tell is away. It watches only the pods with kLatchedLabel.
class LatchReporter {
 public:
  // `daemons` selects the daemon's pods.
  LatchReporter(kube::Client& client, kube::EventRecorder& events, kube::Collection daemons);
  ~LatchReporter() { queue_.ShutDown(); }

 private:
  struct FailedStart {
    kube::ObjectReference pod;
    std::string node;
    std::string container;
    kube::ContainerRun run;
    // Empty if the latch is in the container's spec. Otherwise one of these must hold cores: a ResourceClaim's name,
    // and the request that the container uses.
    std::vector<kube::ContainerClaim> claims;
  };
  using FailedStarts = std::vector<FailedStart>;

  static std::optional<FailedStarts> ParseFailedStarts(const Value& object);
  void Enqueue(const FailedStart& start, bool first_try);
  // Whether it has recorded the event.
  Result<bool> Report(const FailedStart& start, const Wakeup& stop);
  Result<bool> HoldsClaimedCores(const FailedStart& start, const Wakeup& stop);

  kube::Client& client_;
  kube::EventRecorder& events_;
  const kube::Collection daemons_;
  WorkQueue queue_{{.max_waiting = 10'000}};
  kube::Informer<FailedStarts> pods_;
};

}  // namespace assay::admission
