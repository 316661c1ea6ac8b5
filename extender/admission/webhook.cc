#include "extender/admission/webhook.h"

#include <array>

#include "extender/admission/gate_metrics.h"
#include "extender/core/scheduling_gate.h"

namespace assay::admission {
namespace {

using Mutation = Status (*)(const MutationContext& context, PodReview& review);
// Each sees the changes of those before it. The latch is last, since it is sized for the nodes that are left.
constexpr auto kMutations = std::to_array<Mutation>({
    MutateSchedulerName,
    MutateMarker,
    MutateIsolation,
    MutateImages,
    MutateLatch,
});

// The API server drops a warning with a control character, and cuts all short once they pass 4 KiB.
std::vector<std::string> ToWarningHeaders(const std::vector<std::string>& warnings) {
  constexpr size_t kMaxWarnings = 8;
  constexpr size_t kMaxWarningBytes = 400;
  std::vector<std::string> headers;
  for (const std::string& warning : warnings) {
    if (headers.size() < kMaxWarnings) headers.push_back(Printable(Truncate(warning, kMaxWarningBytes)));
  }
  return headers;
}

std::string ReviewResultLabel(const AdmissionResponse& response) {
  if (response.refusal) return "refused";
  if (response.gated) return "gated";
  return response.patch.empty() ? "skipped" : "mutated";
}

}  // namespace

Result<AdmissionResponse> ReviewPod(std::string_view body, const MutationContext& context) {
  ASSAY_ASSIGN(const AdmissionRequest request, ParseAdmissionReview(body));
  AdmissionResponse response{request.uid};
  // The kubelet runs a static pod from its file, whatever the mirror pod says.
  if (!request.created_pod || request.created_pod->annotations.contains(kube::kMirrorPodAnnotation)) return response;
  const kube::Pod& sent = *request.created_pod;
  PodReview review{sent};
  for (const Mutation mutate : kMutations) {
    if (const Status mutated = mutate(context, review); !mutated) {
      response.refusal = mutated.error().message;
      return response;
    }
  }
  response.patch = MakePodPatch(sent, review.pod);
  response.warnings = ToWarningHeaders(review.warnings);
  response.gated = review.pod.HasSchedulingGate(kImageGate) && !sent.HasSchedulingGate(kImageGate);
  return response;
}

http::Reply Webhook::Handle(const http::Request& request) {
  const MutexLock lock(one_parsed_review_);
  const Result<AdmissionResponse> response = ReviewPod(request.body, context_);
  if (!response) {
    metrics_.Add(kGateReviews, {{"result", "invalid"}});
    return http::TextReply(400, response.error().message);
  }
  metrics_.Add(kGateReviews, {{"result", ReviewResultLabel(*response)}});
  return {.body = FormatAdmissionReview(*response)};
}

}  // namespace assay::admission
