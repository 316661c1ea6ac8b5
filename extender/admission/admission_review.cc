#include "extender/admission/admission_review.h"

#include "lib/base/file.h"
#include "lib/base/json.h"

namespace assay::admission {

Result<AdmissionRequest> ParseAdmissionReview(std::string_view body) {
  constexpr DocumentLimits kLimits = {.bytes = 4 * kMiB, .depth = 100, .values = 200'000};
  constexpr size_t kMaxContainers = 1000;
  ASSAY_ASSIGN(const Value review, ParseJson(body, "the AdmissionReview", kLimits));
  const Value& request = review["request"];
  AdmissionRequest parsed{request["uid"].text()};
  if (parsed.uid.empty()) return Invalid("the AdmissionReview has no request.uid");
  const std::string& operation = request["operation"].text();
  const std::string& kind = request["kind"]["kind"].text();
  if (operation.empty() || kind.empty()) return Invalid("the AdmissionReview has no request.operation or request.kind");
  if (operation != "CREATE" || kind != "Pod" || !request["subResource"].text().empty()) return parsed;
  if (!request["object"]["spec"].is_map()) return Invalid("the AdmissionReview has no request.object.spec");
  kube::Pod pod = kube::ParsePod(request["object"]);
  if (pod.spec.init_containers.size() + pod.spec.containers.size() > kMaxContainers) {
    return Invalid("the pod has more containers than the limit of {}", kMaxContainers);
  }
  pod.in_namespace = request["namespace"].text();
  parsed.created_pod = std::move(pod);
  return parsed;
}

std::string FormatAdmissionReview(const AdmissionResponse& response) {
  Value patch;
  for (const auto& [op, path, value] : response.patch) {
    Value operation = Value::Map({{"op", op == PatchOperation::Op::kAdd ? "add" : "remove"}, {"path", path}});
    if (op == PatchOperation::Op::kAdd) operation.At("value") = value;
    patch.Append(std::move(operation));
  }
  Value body = Value::Map({{"uid", response.uid}, {"allowed", !response.refusal}});
  if (response.refusal) body.At("status") = Value::Map({{"code", 403}, {"message", *response.refusal}});
  if (!response.warnings.empty()) body.At("warnings") = response.warnings;
  if (!response.patch.empty()) {
    body.At("patchType") = "JSONPatch";
    body.At("patch") = EncodeBase64(ToJson(patch));
  }
  return ToJson(Value::Map({{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", body}}));
}

}  // namespace assay::admission
