#include "extender/scheduler/requeuer.h"

#include "extender/scheduler/extender_metrics.h"
#include "lib/base/log.h"
#include "lib/base/names.h"

namespace assay::extender {

void Requeuer::Requeue(const PodName& pod) {
  if (!IsDnsLabel(pod.in_namespace) || !IsDnsSubdomain(pod.name) || pod.uid.empty()) return;
  queue_.Add(pod.uid, [this, pod](const Wakeup& stop) { return Annotate(pod, stop); });
}

WorkQueue::Outcome Requeuer::Annotate(const PodName& pod, const Wakeup& stop) {
  Value patch;
  // A pod of the same name that has taken this pod's place refuses the UID.
  patch.At("metadata").At("uid") = pod.uid;
  patch.At("metadata").At("annotations").At(kRequeuedAtAnnotation) = FormatMicroTimestamp(WallClock::now());
  const Result<Value> patched = client_.Call({.verb = kube::Verb::kPatch,
                                              .collection = kube::Pods().InNamespace(pod.in_namespace),
                                              .name = pod.name,
                                              .body = std::move(patch),
                                              .timeout = std::chrono::seconds(5),
                                              .cancel = &stop});
  if (patched || patched.error().not_found() || patched.error().message.find("metadata.uid") != std::string::npos) {
    metrics_.Add(kRequeues, {{"result", patched ? "ok" : "gone"}});
    pause_.Reset();
    return WorkQueue::Outcome::kDone;
  }
  metrics_.Add(kRequeues, {{"result", "error"}});
  LogWarning("cannot requeue the pod {}/{}: {}", pod.in_namespace, pod.name, patched.error().message);
  if (patched.error().kind == Error::Kind::kInvalid) return WorkQueue::Outcome::kDone;
  stop.Wait(pause_.Next());
  return WorkQueue::Outcome::kRetry;
}

}  // namespace assay::extender
