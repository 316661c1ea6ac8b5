#include <algorithm>

#include "cli/cluster.h"
#include "cli/doctor/check.h"
#include "extender/core/scheduling_gate.h"
#include "lib/kube/api/pod.h"
#include "lib/kube/api/small_kinds.h"

namespace assay::cli::doctor {

Result<Findings> CheckImages(const Cluster& cluster) {
  StringSet warned;
  ASSAY_TRY(cluster.client.ForEach(kube::CoreEvents().WithFields("reason=ImageNotRead"), kube::ParseCoreEvent,
                                   [&warned](const kube::Event& event) { warned.insert(event.regarding.uid); }));
  if (warned.empty()) return Findings();

  std::vector<std::string> pods;
  ASSAY_TRY(cluster.client.ForEach(kube::Pods(), kube::ParsePod, [&](const kube::Pod& pod) {
    if (warned.contains(pod.uid) && !pod.finished()) pods.push_back(pod.key());
  }));
  if (pods.empty()) return Findings();
  return Findings{
      {Severity::kWarning,
       fmt::format("{} pod(s) recently had an image that could not be read, and may be on nodes that cannot run it: {}",
                   pods.size(), SomeOf(pods)),
       "their ImageNotRead events say why; a private image needs images.pullSecrets.enabled or "
       "images.credentialSecrets"}};
}

Result<Findings> CheckGate(const Cluster& cluster) {
  std::vector<std::string> gated;
  ASSAY_TRY(cluster.client.ForEach(kube::Pods().OnNode(""), kube::ParsePod, [&gated](const kube::Pod& pod) {
    if (pod.HasSchedulingGate(admission::kImageGate)) gated.push_back(pod.key());
  }));
  if (gated.empty()) return Findings();

  ASSAY_ASSIGN(const auto replicas,
               cluster.client.ListAll(kube::Pods().WithLabels(AssayComponents("gate")), kube::ParsePod));
  const auto checks_images = [](const kube::Container& container) {
    return std::ranges::any_of(container.args,
                               [](const std::string& word) { return word.starts_with("--image-config"); });
  };
  for (const kube::Pod& replica : replicas) {
    // The webhook also runs for cores alone, and then lifts no gate.
    if (std::ranges::none_of(replica.spec.containers, checks_images)) continue;
    if (std::ranges::any_of(replica.status.container_statuses, &kube::ContainerStatus::ready)) return Findings();
  }
  return Findings{{Severity::kError, fmt::format("no replica of the gate is ready, and it holds {}", SomeOf(gated)),
                   "start the gate, or let them go unchecked with assay ungate"}};
}

}  // namespace assay::cli::doctor
