#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "allocator/cores/core_report.h"
#include "allocator/cores/pod_request.h"

namespace assay {

// Why a container gets no cores. Cheap to make and compare; Describe puts it into words.
struct PlacementError {
  enum class Reason : uint8_t {
    // See PodRequest::malformed.
    kMalformed,
    // See CoreReport::unavailable.
    kUnavailable,
    kNamespace,
    // See CoreReport::isolated_namespaces.
    kIsolation,
    // `amount` is the cpu request that would do.
    kCpuRequest,
    // Not even with the node to itself. `amount` is the most that it could ever have.
    kTooLarge,
    // The only reason that goes away when other pods do. `amount` is the most that it could have now.
    kNoRoom,
  };

  Reason reason = Reason::kNoRoom;
  // Index into PodRequest::containers.
  size_t container = 0;
  // When it is no less than the container asks for, the pod's containers fit one by one but not together.
  int amount = 0;

  bool operator==(const PlacementError&) const = default;
};

// One line, with the way out.
std::string Describe(const PlacementError& error, const CoreReport& node, const PodRequest& request);

// Where the containers of one pod go.
struct PodPlan {
  // For each of PodRequest::containers. Empty for a best-effort container that runs shared.
  std::vector<CoreCounts> containers;
  // Why each such container runs shared.
  std::vector<PlacementError> fallbacks;
  PodAllocation allocation;
  // The UIDs of the pods that lose their best-effort cores. None of them could be spared.
  std::vector<std::string> revoked;

  bool operator==(const PodPlan&) const = default;
};

// Where a pod's cores would go on a node: the one decision of the daemon and the scheduler alike. Required containers
// get theirs all or not at all, as the request's hint says if that is sound and fits. Best-effort containers are then
// served from what is free. Only a pod with required containers can be refused.
tl::expected<PodPlan, PlacementError> PlanPod(const CoreReport& node, std::string_view pod_namespace,
                                              const PodRequest& request);

// Counts a plan that was made for this very report.
void ApplyPlan(const PodPlan& plan, const std::string& uid, CoreReport& node);

// For the pod's kPlacementAnnotation: where its required containers go.
PlacementHint ToPlacementHint(const PodPlan& plan, const CoreMap& map, const PodRequest& request);

}  // namespace assay
