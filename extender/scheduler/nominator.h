#pragma once

#include <functional>

#include "extender/view/cluster_view.h"
#include "lib/base/work_queue.h"
#include "lib/kube/client.h"
#include "metrics/registry.h"

namespace assay::extender {

// The patch of pods/status that gives the pod this nomination, or nothing if there is nothing to write. It never
// touches a nomination of the scheduler's, and fails if the pod has changed since it was read.
std::optional<Value> PlanNominationPatch(const kube::Pod& pod, const Nomination& wanted, WallClock::time_point now);

// Writes the view's nominations to the pods, and clears those that are over. No call waits. Usable from any thread.
class Nominator {
 public:
  // A replica that stands by must not clear the leader's nominations.
  Nominator(kube::Client& client, ClusterView& view, metrics::Registry& metrics, std::function<bool()> leading)
      : client_(client), view_(view), metrics_(metrics), leading_(std::move(leading)) {}

  void SyncChanged();
  // For each version of a pod from the watch, once the view has it. Clears the nomination of a pod that is bound, and
  // one that an earlier leader has left.
  void SyncIfStale(const kube::Pod& pod);

 private:
  void Sync(const PodName& pod);
  Status Write(const PodName& pod, const Wakeup& stop);

  kube::Client& client_;
  ClusterView& view_;
  metrics::Registry& metrics_;
  const std::function<bool()> leading_;
  // The first write often meets the scheduler's own, which says that the pod is unschedulable.
  WorkQueue queue_{{.max_workers = 4, .max_waiting = 10'000, .first_retry = Milliseconds(20)}};
};

}  // namespace assay::extender
