#pragma once

#include <utility>

#include "extender/admission/admission_review.h"
#include "extender/admission/mutation.h"
#include "lib/base/mutex.h"
#include "lib/http/server/message.h"
#include "metrics/registry.h"

namespace assay::admission {

// Runs every mutation of pods on an AdmissionReview. It changes nothing else, so a dry run is like any other request.
// An error means that the body is no review.
Result<AdmissionResponse> ReviewPod(std::string_view body, const MutationContext& context);

// The mutating webhook's HTTP handler. Usable from any thread.
class Webhook {
 public:
  Webhook(metrics::Registry& metrics, MutationContext context) : metrics_(metrics), context_(std::move(context)) {}

  http::Reply Handle(const http::Request& request);

 private:
  metrics::Registry& metrics_;
  const MutationContext context_;
  // Guards no data. A parsed review can take many times the memory of its body, so only one exists at a time.
  Mutex one_parsed_review_;
};

}  // namespace assay::admission
