#pragma once

#include <bitset>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "allocator/cores/pod_request.h"
#include "lib/kube/api/pod.h"
#include "lib/kube/api/resource_claim.h"
#include "names/device_kinds.h"

namespace assay::extender {

// A hash of a pod's UID, at a tenth of its size.
using PodKey = uint64_t;
inline PodKey PodKeyOf(std::string_view uid) { return std::hash<std::string_view>()(uid); }

// Indexed by DeviceKind.
using DeviceKinds = std::bitset<kAcceleratorKindNames.size()>;

// The kinds that a ResourceClaim asks for, going by its classes' names: gpu.assay.node, gpu.nvidia.com.
DeviceKinds KindsOfClaim(const kube::ResourceClaim& claim);

// What a pod that asks for cores has in common with its replicas. They share one profile in the cache, which would
// otherwise take twice the memory.
struct PodProfile {
  std::string in_namespace;
  // Without a placement hint.
  PodRequest request;
  int priority = 0;
  // A hash of its scheduling group, whose pods the scheduler binds only when it has placed them all. 0 for none.
  size_t gang = 0;
  // For disruption budgets.
  StringMap labels;
  // The requests of the app containers and sidecars.
  int64_t cpu_millis = 0;
  int64_t memory_bytes = 0;
  // Whether the pod competes for more than CPU, memory and cores: ports, devices, volumes or anti-affinity.
  bool has_other_constraints = false;
  // Whether it has affinity or spread constraints that the scheduler may score nodes by.
  bool has_preferences = false;

  size_t Hash() const;
  bool operator==(const PodProfile&) const = default;
};

// All that scheduling needs of a Pod object.
struct PodInfo : PodName {
  PodKey key = 0;
  // Empty until the pod is bound.
  std::string node;
  bool finished = false;
  bool terminating = false;
  std::string runtime_class;

  // Null for a pod that asks for no cores; the rest is then empty too.
  std::shared_ptr<const PodProfile> profile;
  // The text of kPlacementAnnotation.
  std::string placement;
  std::string nominated_node;
  // The kinds that the pod asks for as extended resources. Cache::PreFilter adds those of its claims.
  DeviceKinds devices;
  // The names of its ResourceClaims.
  std::vector<std::string> claims;

  bool requires_cores() const { return profile && profile->request.RequiredCores() > 0; }
  size_t gang() const { return profile ? profile->gang : 0; }
};

PodInfo ToPodInfo(const kube::Pod& pod);

}  // namespace assay::extender
