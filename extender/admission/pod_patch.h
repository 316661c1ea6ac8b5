#pragma once

#include <string>
#include <vector>

#include "lib/kube/api/pod.h"

namespace assay::admission {

// One operation of a JSON patch. An `add` replaces a member that exists.
struct PatchOperation {
  enum class Op : uint8_t { kAdd, kRemove };

  Op op = Op::kAdd;
  std::string path;
  Value value;
};

// The patch from one version of a pod to the other, for the fields that mutations change: labels, annotations, the
// scheduler's name, scheduling gates, node affinity, and each container's requests, limits, env, command and args.
// Gates and variables may only be removed or appended, since what kube::Pod does not hold of them must stay as it is.
std::vector<PatchOperation> MakePodPatch(const kube::Pod& before, const kube::Pod& after);

}  // namespace assay::admission
