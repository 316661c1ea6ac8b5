#include "extender/admission/gate_remover.h"

#include "extender/admission/add_node_affinity.h"
#include "extender/admission/gate_metrics.h"
#include "extender/core/scheduling_gate.h"
#include "lib/kube/api/small_kinds.h"

namespace assay::admission {
namespace {

constexpr Milliseconds kGateRequestTimeout = std::chrono::seconds(10);
// Events expire, and the scheduler says only that no node matches the affinity.
constexpr std::string_view kUnschedulableAnnotation = "assay.node/unschedulable-because";

}  // namespace

Status GateRemover::Remove(const kube::Pod& pod, const images::PodPlatforms& platforms,
                           const images::GateSettings& settings, bool overdue) {
  Status removed = RemoveWithAffinity(pod, platforms, settings);
  // A conflict only means that the watch is about to bring a newer version of the pod.
  if (removed || (removed.error().kind == Error::Kind::kConflict && !overdue)) return removed;
  metrics_.Add(kGateRemovals, {{"result", "failed"}});
  const std::string& why = removed.error().message;
  if (overdue && Patch(RemoveImageGate(pod), "unchanged")) {
    EmitWarning(pod, "NotNarrowed",
                "the deadline has passed, so the gate is removed with the affinity as it was: " + why);
    return {};
  }
  EmitWarning(pod, "GateNotLifted", why + "; trying again");
  return removed;
}

Status GateRemover::RemoveWithAffinity(const kube::Pod& pod, const images::PodPlatforms& platforms,
                                       const images::GateSettings& settings) {
  ASSAY_ASSIGN(const std::string handler, HandlerOf(settings.by_handler ? pod.spec.runtime_class_name : ""));
  const AffinityUpdate update = AddNodeAffinity(pod.spec, platforms, handler, settings, nodes_);
  kube::Request request = RemoveImageGate(pod);
  // The platforms are those of this version's images, and this version's terms are replaced as a whole.
  request.body.At("metadata").At("resourceVersion") = pod.resource_version;
  if (update.affinity == pod.spec.affinity.node_affinity) return Patch(std::move(request), "unchanged");

  request.body.At("spec").At("affinity").At("nodeAffinity") = kube::ToValue(update.affinity);
  if (update.unschedulable_because) {
    request.body.At("metadata").At("annotations").At(kUnschedulableAnnotation) = *update.unschedulable_because;
    EmitWarning(pod, "NoCommonPlatform", *update.unschedulable_because);
  }
  return Patch(std::move(request), "narrowed");
}

Result<std::string> GateRemover::HandlerOf(const std::string& runtime_class) {
  if (runtime_class.empty()) return "";
  const auto object =
      client_.Call({.collection = kube::RuntimeClasses(), .name = runtime_class, .timeout = kGateRequestTimeout});
  if (object) return kube::ParseRuntimeClass(*object).handler;
  if (object.error().not_found()) return "";
  return Failure(object.error());
}

Status GateRemover::Patch(kube::Request request, std::string_view result_label) {
  request.timeout = kGateRequestTimeout;
  const auto patched = client_.Call(request);
  if (patched) metrics_.Add(kGateRemovals, {{"result", std::string(result_label)}});
  if (patched || patched.error().not_found()) return {};
  return Failure(patched.error());
}

void GateRemover::EmitWarning(const kube::Pod& pod, std::string reason, std::string note) {
  events_.Record(
      {{"Pod", pod.in_namespace, pod.name, pod.uid}, kube::EventType::kWarning, std::move(reason), std::move(note)});
}

}  // namespace assay::admission
