#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/cpu_set.h"
#include "lib/base/field.h"
#include "lib/kube/api/pod.h"

namespace assay {

// One device of a claim. It names no node in /dev: numbers change, so those are looked up whenever they are needed.
struct DeviceGrant {
  // Without the name of a subrequest.
  std::string request;
  std::string device;
  // See lib/base/hardware_paths.h.
  std::vector<std::string> hardware_paths;
  std::optional<int> numa_node;
  // For a device that stands for the cores of `numa_node`: how many, and which.
  int cores = 0;
  CpuSet cpus;
  // It is for watching a device, and takes it from nobody.
  bool admin_access = false;
  bool control_nodes = false;
  std::string variable_prefix;
  // The scheduler gave it a part of the device's capacity, and counts the parts itself.
  bool shared = false;

  bool operator==(const DeviceGrant&) const = default;
};

struct ClaimGrant {
  std::string in_namespace;
  std::string name;
  std::vector<DeviceGrant> devices;

  CpuSet Cpus() const;
  bool operator==(const ClaimGrant&) const = default;
};

// By the claim's UID.
using ClaimGrants = std::map<std::string, ClaimGrant, std::less<>>;

// Whether the scheduler gave both the same.
bool SameAllocation(const ClaimGrant& a, const ClaimGrant& b);

// An error that names the holder, if another claim has any of this one's hardware.
Status CheckDevicesFree(const ClaimGrants& held, std::string_view uid, const ClaimGrant& claim);
// By name alone, since a device can move into the last known place of one that is away.
bool RepeatsADevice(const ClaimGrants& held, std::string_view uid, ClaimGrant claim);

Value ToValue(const std::string& uid, const ClaimGrant& claim);
// Adds it to `claims`, unless it is at odds with one of them.
Status ReadClaimGrant(const Field& field, ClaimGrants& claims);

// Whether it can be part of a file's name and a CDI device's.
bool IsClaimUid(std::string_view uid);

// An entry of a container's `resources.claims`.
struct ClaimUse {
  std::string container;
  // The name of the ResourceClaim, which is in the pod's namespace.
  std::string claim;
  // Empty for all of its requests.
  std::string request;

  bool operator==(const ClaimUse&) const = default;
};

// Which container has which claim. Only the pod's spec can be trusted on that: a pod sets its own environment.
// All is empty for a pod without claims.
struct PodClaims {
  std::string in_namespace;
  std::string pod_name;
  std::vector<ClaimUse> uses;

  bool operator==(const PodClaims&) const = default;
};

PodClaims ReadPodClaims(const kube::Pod& pod);

}  // namespace assay
