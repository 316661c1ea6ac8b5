#pragma once

#include <optional>
#include <string>
#include <vector>

#include "extender/admission/pod_patch.h"
#include "lib/base/result.h"

// The messages between the API server and a mutating webhook, as in k8s.io/api/admission/v1.
namespace assay::admission {

struct AdmissionRequest {
  std::string uid;
  // Set only if the request creates a pod. Its namespace is the request's.
  std::optional<kube::Pod> created_pod;
};

struct AdmissionResponse {
  std::string uid;
  std::vector<PatchOperation> patch;
  // kubectl prints them.
  std::vector<std::string> warnings;
  // Why the request is not allowed.
  std::optional<std::string> refusal;
  // For the metrics: whether the patch adds the image gate.
  bool gated = false;
};

Result<AdmissionRequest> ParseAdmissionReview(std::string_view body);
std::string FormatAdmissionReview(const AdmissionResponse& response);

}  // namespace assay::admission
