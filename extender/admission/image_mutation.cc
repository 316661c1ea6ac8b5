#include "extender/admission/add_node_affinity.h"
#include "extender/admission/mutation.h"
#include "extender/core/scheduling_gate.h"
#include "lib/base/wildcard_list.h"

namespace assay::admission {
namespace {

struct KnownAffinity {
  AffinityUpdate update;
  // What the gate would record as events.
  std::vector<std::string> problems;
};

std::optional<KnownAffinity> FindKnownAffinity(const kube::Pod& pod, const MutationContext& context,
                                               const images::GateSettings& settings) {
  const std::optional<images::Resolution> resolution = context.images->FindPlatforms(pod);
  std::optional<std::string> handler = "";
  if (settings.by_handler && !pod.spec.runtime_class_name.empty()) {
    handler = context.images->FindHandler(pod.spec.runtime_class_name);
  }
  if (!resolution || !handler) return std::nullopt;
  KnownAffinity known{AddNodeAffinity(pod.spec, resolution->platforms, *handler, settings, context.nodes)};
  for (const images::Warning& warning : resolution->warnings) known.problems.push_back(warning.note);
  if (known.update.unschedulable_because) known.problems.push_back(*known.update.unschedulable_because);
  return known;
}

}  // namespace

ImageCheck ImageCheckOf(const kube::Pod& pod, std::string_view own_namespace, const images::GateSettings& settings) {
  const std::string& space = pod.in_namespace;
  if (!pod.spec.node_name.empty() || images::OverridesOf(pod).opted_out) return ImageCheck::kNone;
  if (space == own_namespace || MatchesAnyWildcard(settings.skipped_namespaces, space)) return ImageCheck::kNone;
  const bool in_system_namespace = space == "kube-system" || space == "kube-public" || space == "kube-node-lease";
  if (!in_system_namespace && pod.FindOwner("DaemonSet") == nullptr) return ImageCheck::kAlways;
  if (!settings.system_pods) return ImageCheck::kNone;
  // The replicas that lift gates need the network, so the pods that provide it must not wait for them.
  return pod.spec.host_network ? ImageCheck::kIfKnown : ImageCheck::kAlways;
}

Status MutateImages(const MutationContext& context, PodReview& review) {
  kube::Pod& pod = review.pod;
  // The API server refuses a pod with both a node and a gate. It calls again if a later webhook sets the node.
  if (!pod.spec.node_name.empty()) std::erase(pod.spec.scheduling_gates, kImageGate);
  if (context.images == nullptr || pod.HasSchedulingGate(kImageGate)) return {};
  const std::shared_ptr<const images::Settings> settings = context.images->settings();
  const ImageCheck check = ImageCheckOf(pod, context.settings.own_namespace, settings->gate);
  if (check == ImageCheck::kNone) return {};

  const std::optional<KnownAffinity> known = FindKnownAffinity(pod, context, settings->gate);
  // Nobody reads the warnings for a controller's pod, and only a stored pod can have an event.
  if (check == ImageCheck::kAlways && (!known || !known->problems.empty())) {
    pod.spec.scheduling_gates.emplace_back(kImageGate);
  } else if (known) {
    pod.spec.affinity.node_affinity = known->update.affinity;
    review.warnings.insert(review.warnings.end(), known->problems.begin(), known->problems.end());
  }
  return {};
}

}  // namespace assay::admission
