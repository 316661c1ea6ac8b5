#pragma once

#include <string>
#include <vector>

#include "allocator/cores/core_report.h"
#include "extender/core/in_tree/node_traits.h"
#include "extender/core/interner.h"
#include "extender/core/pod_info.h"
#include "lib/kube/api/node.h"

namespace assay::extender {

// What a node has in common with the others of its type, whatever runs on it. Like nodes share one profile, and the
// filters run once for each profile.
struct NodeProfile {
  enum class ReportState : uint8_t { kMissing, kUnreadable, kRead };

  // Only the labels that a filter reads.
  StringMap labels;
  ReportState report_state = ReportState::kMissing;
  // The node's report of cores as it would be with no pods.
  CoreReport vacant;

  bool offers_cores() const { return report_state == ReportState::kRead && !vacant.unavailable; }
  // Empty if the node lacks the label.
  const std::string& Label(std::string_view key) const { return kube::ValueOf(labels, key); }
  size_t Hash() const;
  bool operator==(const NodeProfile&) const = default;
};

// The cores of one group that a node reports for one pod. A pod that runs shared has one entry with no cores.
struct ReportedCores {
  PodKey pod = 0;
  uint16_t group = 0;
  uint16_t required = 0;
  uint16_t best_effort = 0;

  bool operator==(const ReportedCores&) const = default;
};

// What is kept of a Node object.
struct NodeReport {
  std::string name;
  std::shared_ptr<const NodeProfile> profile;
  CoreCounts free;
  std::vector<ReportedCores> allocated;
  NodeTraits traits;

  bool Lists(PodKey pod) const;
  bool operator==(const NodeReport&) const = default;
};

// What the reports of different nodes share.
struct NodeInterners {
  Interner<NodeProfile> profiles;
  Interner<SharedStringMap::Entry> map_entries;
};

NodeReport ToNodeReport(const kube::Node& node, NodeInterners& interners);

// The NUMA nodes that have a device of any of these kinds.
CpuSet NumaNodesWith(DeviceKinds kinds, const CoreReport& report);

}  // namespace assay::extender
