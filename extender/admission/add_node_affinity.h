#pragma once

#include <optional>
#include <string>
#include <vector>

#include "extender/core/images/settings.h"
#include "extender/view/node_labels.h"
#include "lib/kube/api/pod.h"

namespace assay::admission {

struct AffinityUpdate {
  kube::NodeAffinity affinity;
  // Why the pod will find no node, where the pod alone shows that.
  std::optional<std::string> unschedulable_because;
};

// Narrows the affinity in the only way that the API server allows for a stored pod: by appending to each term. Doing it
// twice adds nothing.
void RequireOfNodes(const std::vector<kube::Requirement>& requirements, kube::NodeAffinity& affinity);

// The pod's own affinity with its platforms added. `handler` is that of the pod's RuntimeClass, or empty. Once `nodes`
// is listed, images that run everywhere require nothing.
AffinityUpdate AddNodeAffinity(const kube::PodSpec& pod, const images::PodPlatforms& platforms,
                               const std::string& handler, const images::GateSettings& settings,
                               const extender::NodeLabels& nodes);

}  // namespace assay::admission
