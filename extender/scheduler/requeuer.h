#pragma once

#include "allocator/cores/pod_request.h"
#include "lib/base/work_queue.h"
#include "lib/kube/client.h"
#include "metrics/registry.h"

namespace assay::extender {

constexpr std::string_view kRequeuedAtAnnotation = "assay.node/woken";

// Has the scheduler try unschedulable pods again. Any change to a pending pod does that, so it sets an annotation.
class Requeuer {
 public:
  Requeuer(kube::Client& client, metrics::Registry& metrics) : client_(client), metrics_(metrics) {}

  // From any thread. Never waits.
  void Requeue(const PodName& pod);

 private:
  WorkQueue::Outcome Annotate(const PodName& pod, const Wakeup& stop);

  kube::Client& client_;
  metrics::Registry& metrics_;
  // The one worker pauses after a failure, or an outage would cost a request for each waiting pod.
  Backoff pause_{Milliseconds(200), std::chrono::seconds(5)};
  // Any more pods are left to the scheduler, which retries every pod after five minutes.
  WorkQueue queue_{{.max_waiting = 10'000, .longest_retry = std::chrono::seconds(5)}};
};

}  // namespace assay::extender
