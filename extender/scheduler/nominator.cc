#include "extender/scheduler/nominator.h"

#include "extender/scheduler/extender_metrics.h"
#include "extender/scheduler/requeuer.h"
#include "lib/base/log.h"
#include "lib/base/names.h"

namespace assay::extender {

std::optional<Value> PlanNominationPatch(const kube::Pod& pod, const Nomination& wanted, WallClock::time_point now) {
  const bool may_write = !wanted.left_to_scheduler && OwnNominationOf(pod) == pod.status.nominated_node_name;
  const bool pending = pod.spec.node_name.empty() && !pod.terminating;
  Value patch;
  patch.At("metadata").At("resourceVersion") = pod.resource_version;
  if (may_write && pending && !wanted.node.empty()) {
    if (pod.status.nominated_node_name == wanted.node) return std::nullopt;
    patch.At("status").At("nominatedNodeName") = wanted.node;
    // Before Kubernetes 1.32, a change of status alone requeues no pod.
    patch.At("metadata").At("annotations") =
        Value::Map({{std::string(kNominatedNodeAnnotation), wanted.node},
                    {std::string(kRequeuedAtAnnotation), FormatMicroTimestamp(now)}});
    return patch;
  }
  if (!pod.annotations.contains(kNominatedNodeAnnotation)) return std::nullopt;
  patch.At("metadata").At("annotations").At(kNominatedNodeAnnotation) = Value();
  if (may_write) patch.At("status").At("nominatedNodeName") = Value();
  return patch;
}

void Nominator::SyncChanged() {
  for (const PodName& pod : view_.TakeChangedNominations()) Sync(pod);
}

void Nominator::SyncIfStale(const kube::Pod& pod) {
  if (!pod.annotations.contains(kNominatedNodeAnnotation)) return;
  if (view_.FindNomination(PodKeyOf(pod.uid)).node.empty()) Sync({pod.uid, pod.in_namespace, pod.name});
}

void Nominator::Sync(const PodName& pod) {
  if (!IsDnsLabel(pod.in_namespace) || !IsDnsSubdomain(pod.name) || !leading_()) return;
  queue_.Add(pod.uid, [this, pod](const Wakeup& stop) {
    const Status written = leading_() ? Write(pod, stop) : Status();
    if (written || written.error().not_found()) return WorkQueue::Outcome::kDone;
    if (written.error().kind == Error::Kind::kConflict) return WorkQueue::Outcome::kRetry;
    metrics_.Add(kNominationWrites, {{"result", "error"}});
    LogWarning("cannot write the nominated node of {}/{}: {}", pod.in_namespace, pod.name, written.error().message);
    if (written.error().kind == Error::Kind::kInvalid) return WorkQueue::Outcome::kDone;
    // Or an outage would cost a burst of requests for each pod.
    stop.Wait(std::chrono::seconds(1));
    return WorkQueue::Outcome::kRetry;
  });
}

Status Nominator::Write(const PodName& pod, const Wakeup& stop) {
  kube::Request request{.collection = kube::Pods().InNamespace(pod.in_namespace),
                        .name = pod.name,
                        .timeout = std::chrono::seconds(5),
                        .cancel = &stop};
  ASSAY_ASSIGN(const kube::Pod object, client_.Call(request).map(kube::ParsePod));
  if (object.uid != pod.uid) return {};
  std::optional<Value> patch = PlanNominationPatch(object, view_.FindNomination(PodKeyOf(pod.uid)), WallClock::now());
  if (!patch) return {};
  request.verb = kube::Verb::kPatch;
  request.subresource = "status";
  request.body = *std::move(patch);
  ASSAY_ASSIGN(const kube::Pod patched, client_.Call(request).map(kube::ParsePod));
  metrics_.Add(kNominationWrites, {{"result", OwnNominationOf(patched).empty() ? "cleared" : "set"}});
  return {};
}

}  // namespace assay::extender
