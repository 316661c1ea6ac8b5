#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "allocator/cores/core_map.h"
#include "lib/base/result.h"

namespace assay {

// On a Node: its CoreReport. A pod's entry lists [index of the group, cores] pairs, and what is empty is left out.
//
//   {"v":1,"groups":[{"numa":0,"cache":0,"threads":2,"cores":3,"free":1}],
//    "pods":{"UID":{"required":[[0,1]],"bestEffort":[[0,1]]}},"devices":{"gpu":"0"}}
//   {"v":1,"unavailable":"the reason"}
//
// Groups that were isolated at boot are in "isolatedGroups", whose indices go on from those of "groups", and pods'
// cores in them in "requiredIsolated" and "bestEffortIsolated". A reader that does not know these keys sees the other
// cores.
constexpr std::string_view kCoresAnnotation = "assay.node/cores";

// The cores of one pod. Both counts have the size of the map's groups.
struct PodAllocation {
  CoreCounts required;
  // Taken back, all together, when a required request needs any of them.
  CoreCounts best_effort;

  bool operator==(const PodAllocation&) const = default;
};

// All that PlanPod needs to know of a node.
struct CoreReport {
  // Why the node offers no cores; then all else is empty.
  std::optional<std::string> unavailable;
  CoreMap map;
  // Held by no one, not even at best effort.
  CoreCounts free;
  // By UID, the pods that the node has decided on; one that runs shared holds nothing. A pod that is bound to the
  // node, asks for cores and is not here, is not yet counted in `free`.
  std::map<std::string, PodAllocation, std::less<>> pods;
  // Patterns for the namespaces that may reserve. Empty means all.
  std::vector<std::string> namespaces;
  // Patterns for those whose pods can have the level `isolated`. Empty means none.
  std::vector<std::string> isolated_namespaces;
  // For each kind of device ("gpu", "rdma"), the NUMA nodes that have one.
  std::map<std::string, CpuSet, std::less<>> devices;
  // The runtime handlers under which a pod gets no cores. The empty name stands for the default one.
  std::vector<std::string> sandboxed_handlers;

  // Frees the pod's cores, as if it had ended.
  void Release(std::string_view uid);

  bool operator==(const CoreReport&) const = default;
};

std::string FormatCoreReport(const CoreReport& report);
// Checks every index and bound, so that the result is safe to plan with. Unknown keys are ignored.
Result<CoreReport> ParseCoreReport(std::string_view text);

}  // namespace assay
