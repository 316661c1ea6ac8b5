#include "extender/claims/claim_plan.h"

#include <algorithm>

#include "names/immediate_claims.h"

namespace assay::claims {
namespace {

bool HasEnded(const kube::Pod* pod) { return pod != nullptr && (pod->finished() || pod->terminating); }

}  // namespace

bool IsReservedFor(const kube::ResourceClaim& claim, const kube::Pod* pod) {
  return pod != nullptr && std::ranges::count(claim.reserved_for, pod->uid, &kube::ResourceClaimConsumer::uid) > 0;
}

std::optional<std::string> WhyIgnored(const kube::ResourceClaim& claim) {
  if (const std::string& value = kube::ValueOf(claim.annotations, kAllocateAnnotation); value != kAllocateImmediately) {
    return fmt::format("the annotation {} is {}; write {}, or remove it", kAllocateAnnotation, Quoted(value),
                       kAllocateImmediately);
  }
  // The placeholder could choose a node where that pod cannot run.
  if (claim.FindOwner("Pod") != nullptr) {
    return "a claim that is made for one pod is allocated with that pod; make a ResourceClaim in place of the template";
  }
  return std::nullopt;
}

ClaimStep NextStep(const ClaimState& state) {
  const kube::ResourceClaim* claim = state.claim;
  const bool wanted = claim != nullptr && !claim->terminating && !WhyIgnored(*claim);
  if (state.placeholder != nullptr && (!wanted || HasEnded(state.placeholder))) return ClaimStep::kDeletePlaceholder;
  if (state.holder != nullptr && (!wanted || HasEnded(state.holder))) return ClaimStep::kDeleteHolder;
  if (!wanted) return ClaimStep::kNone;
  if (state.holder == nullptr) return ClaimStep::kCreateHolder;

  const bool held = IsReservedFor(*claim, state.holder);
  if (held && state.node_lost) return ClaimStep::kDeleteHolder;
  if (held) return state.placeholder != nullptr ? ClaimStep::kDeletePlaceholder : ClaimStep::kNone;
  if (!claim->allocation || state.node_lost) {
    return state.placeholder == nullptr ? ClaimStep::kCreatePlaceholder : ClaimStep::kNone;
  }
  // Until it has bound the placeholder, the scheduler may take the allocation back, as when a device fails to attach.
  const bool is_binding = IsReservedFor(*claim, state.placeholder) && state.placeholder->spec.node_name.empty();
  return is_binding ? ClaimStep::kNone : ClaimStep::kReserve;
}

}  // namespace assay::claims
