#pragma once

#include <string>
#include <vector>

#include "allocator/devices/claim_grant.h"
#include "lib/kube/api/resource_claim.h"

namespace assay::agent {

// A claim, as the kubelet names it.
struct ClaimName {
  std::string in_namespace;
  std::string name;
  std::string uid;
};

// What the scheduler has given a claim of this driver's devices, with the parameters that apply to each.
struct ClaimAllocation {
  // Without what only the node knows: hardware paths and CPUs.
  ClaimGrant requested;
  // For each device; empty unless it is shared.
  std::vector<std::string> share_ids;
};

// Only the claim's status is believed, which is the scheduler's to write.
Result<ClaimAllocation> ReadClaimAllocation(const kube::ResourceClaim& claim, const ClaimName& expected,
                                            std::string_view node);

}  // namespace assay::agent
