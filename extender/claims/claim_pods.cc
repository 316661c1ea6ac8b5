#include "extender/claims/claim_pods.h"

#include "extender/core/images/pod_images.h"
#include "lib/base/quantity.h"
#include "names/immediate_claims.h"

namespace assay::claims {
namespace {

// It meets the Pod Security Standard "restricted", and does not use the claim. It is not meant to run: if it does, it
// ends at once and is started again, so that the pod keeps the claim until the holder has it.
Value IdleContainer(const ClaimPodOptions& options, const kube::ResourceList& resources) {
  Value security = Value::Map({{"runAsNonRoot", true},
                               {"allowPrivilegeEscalation", false},
                               {"readOnlyRootFilesystem", true},
                               {"capabilities", Value::Map({{"drop", Value::List({"ALL"})}})},
                               {"seccompProfile", Value::Map({{"type", "RuntimeDefault"}})}});
  if (!options.any_user) security.At("runAsUser") = 65532;
  return Value::Map({{"name", "idle"},
                     {"image", options.image},
                     {"imagePullPolicy", "Never"},
                     {"command", std::vector<std::string>{"/usr/bin/assay-extender", "--version"}},
                     {"resources", Value::Map({{"requests", resources}, {"limits", resources}})},
                     {"securityContext", security}});
}

}  // namespace

kube::ResourceList LeastResources(const std::vector<kube::LimitRange>& ranges) {
  kube::ResourceList least = {{"cpu", "0"}, {"memory", "0"}, {"ephemeral-storage", "0"}};
  const auto raise = [&least](const std::string& resource, const std::string& amount) {
    if (ParseMilliQuantity(amount) > ParseMilliQuantity(kube::ValueOf(least, resource))) least[resource] = amount;
  };
  for (const kube::LimitRange& range : ranges) {
    for (const kube::LimitRange::Item& item : range.limits) {
      if (item.type != "Container" && item.type != "Pod") continue;
      for (const auto& [resource, amount] : item.min) raise(resource, amount);
      // Zero has no ratio.
      for (const auto& [resource, ratio] : item.max_limit_request_ratio)
        raise(resource, resource == "cpu" ? "1m" : "1");
    }
  }
  return least;
}

Value MakeClaimPod(const kube::ResourceClaim& claim, ClaimPodRole role, const kube::ResourceList& resources,
                   const ClaimPodOptions& options, const std::string& owner_uid) {
  const bool is_holder = role == ClaimPodRole::kHolder;
  const Value owner = Value::Map({{"apiVersion", "rbac.authorization.k8s.io/v1"},
                                  {"kind", "ClusterRole"},
                                  {"name", options.owner},
                                  {"uid", owner_uid},
                                  {"controller", true}});
  // The policy would refuse a pod to which a service mesh has added its proxy.
  const StringMap labels = {{std::string(kClaimUidLabel), claim.uid},
                            {std::string(images::kCheckImagesKey), "false"},
                            {"sidecar.istio.io/inject", "false"}};
  const Value metadata = Value::Map({{"name", is_holder ? HolderName(claim.uid) : PlaceholderName(claim.uid)},
                                     {"labels", labels},
                                     {"annotations", StringMap{{"linkerd.io/inject", "disabled"}}},
                                     {"ownerReferences", std::vector{owner}}});
  // The holder names the claim too: only then does Kubernetes look at the claim when the holder goes.
  Value spec =
      Value::Map({{"resourceClaims", std::vector{Value::Map({{"name", "claim"}, {"resourceClaimName", claim.name}})}},
                  {"containers", std::vector{IdleContainer(options, resources)}},
                  {"priorityClassName", options.owner},
                  {"automountServiceAccountToken", false},
                  {"enableServiceLinks", false},
                  {"terminationGracePeriodSeconds", 0}});
  if (is_holder) {
    spec.At("schedulingGates").Append(Value::Map({{"name", "assay.node/holder"}}));
  } else {
    if (!options.scheduler_name.empty()) spec.At("schedulerName") = options.scheduler_name;
    for (const std::string& key : options.tolerated_taints) {
      spec.At("tolerations").Append(Value::Map({{"key", key}, {"operator", "Exists"}}));
    }
  }
  return Value::Map({{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", metadata}, {"spec", spec}});
}

}  // namespace assay::claims
