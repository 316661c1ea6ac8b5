#include "allocator/isolation/level.h"
#include "extender/admission/add_node_affinity.h"
#include "extender/admission/mutation.h"

namespace assay::admission {

Status MutateIsolation(const MutationContext& /*context*/, PodReview& review) {
  kube::Pod& pod = review.pod;
  const std::string isolated(NameOf(IsolationLevel::kIsolated));
  // The kubelet fails a pod whose affinity it does not meet. One that names its node waits there, and is told why.
  if (kube::ValueOf(pod.annotations, kIsolationAnnotation) != isolated || !pod.spec.node_name.empty()) return {};
  RequireOfNodes({{std::string(kIsolationLabel), kube::Operator::kIn, {isolated}}}, pod.spec.affinity.node_affinity);
  return {};
}

}  // namespace assay::admission
