#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/kube/api/limit_range.h"
#include "lib/kube/api/resource_claim.h"

// The holder and the placeholder of a claim; see claim_plan.h. The chart's policy refuses any other pod.
namespace assay::claims {

// On both, with the claim's UID.
constexpr std::string_view kClaimUidLabel = "assay.node/claim-uid";

struct ClaimPodOptions {
  // The ClusterRole that owns them. They go with it, so an uninstall leaves nothing that keeps a claim from ending.
  // Their PriorityClass, which never preempts, has the same name.
  std::string owner;
  std::string image;
  // Empty for the default.
  std::string scheduler_name;
  // The keys of the node taints that a placeholder tolerates.
  std::vector<std::string> tolerated_taints;
  // The pods name no user, for a cluster that assigns one and refuses others, as OpenShift does.
  bool any_user = false;
};

enum class ClaimPodRole : uint8_t { kHolder, kPlaceholder };

// The least that these let a container ask for. A quota demands that it states an amount, and a LimitRange's default
// would take that much of the quota for as long as the claim lasts.
kube::ResourceList LeastResources(const std::vector<kube::LimitRange>& ranges);

Value MakeClaimPod(const kube::ResourceClaim& claim, ClaimPodRole role, const kube::ResourceList& resources,
                   const ClaimPodOptions& options, const std::string& owner_uid);

}  // namespace assay::claims
