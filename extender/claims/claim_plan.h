#pragma once

#include <optional>
#include <string>

#include "lib/kube/api/resource_claim.h"

// Immediate allocation. Only the scheduler allocates, and only for a pod; and Kubernetes takes an allocation back when
// the last pod in the claim's reservedFor ends. So each such claim gets two pods:
// - the placeholder, which the scheduler allocates the claim for, and which is deleted as soon as it is bound;
// - the holder, which takes its place in reservedFor. It is never scheduled, so no drain or eviction can end it.
// A consumer that is no pod would not do: the controller of Kubernetes 1.34 then stops removing ended pods.
namespace assay::claims {

struct ClaimState {
  // Null if it is gone, or does not ask for immediate allocation.
  const kube::ResourceClaim* claim = nullptr;
  const kube::Pod* holder = nullptr;
  const kube::Pod* placeholder = nullptr;
  // The Node that it is allocated on has been deleted.
  bool node_lost = false;
};

enum class ClaimStep : uint8_t {
  kNone,
  kCreateHolder,
  kCreatePlaceholder,
  kReserve,
  kDeletePlaceholder,
  kDeleteHolder,
};

// False for no pod.
bool IsReservedFor(const kube::ResourceClaim& claim, const kube::Pod* pod);

// Why a claim with the annotation is treated as any other, if it is.
std::optional<std::string> WhyIgnored(const kube::ResourceClaim& claim);

// The one write that comes next. Each changes an object that is watched, which calls for the next.
ClaimStep NextStep(const ClaimState& state);

}  // namespace assay::claims
