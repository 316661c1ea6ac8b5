#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "extender/core/free_cores.h"
#include "extender/core/node_profile.h"

namespace assay::extender {

// A pod with cores that is counted on a node.
struct NodePod {
  enum class State : uint8_t {
    // Bound, or assumed while its binding is written.
    kAssigned,
    // The scheduler will probably choose this node. The pod lowers the node's score. It fails the filter only for
    // the other pods of its gang.
    kExpected,
    // Its status names this node, so pods that do not outrank it must leave it room.
    kNominated,
  };

  PodKey key = 0;
  std::string uid;
  std::shared_ptr<const PodProfile> profile;
  // The text of kPlacementAnnotation.
  std::string placement;
  State state = State::kAssigned;
  bool terminating = false;

  bool operator==(const NodePod&) const = default;
};

// A node's last report of cores, and the pods that the report may not count yet.
struct NodeInfo {
  std::shared_ptr<const NodeReport> last_report;
  std::vector<NodePod> pods;
  // Reported pods that were seen to end. A reported pod that is merely unknown stays counted.
  std::vector<PodKey> ended;

  // The rest is derived by Recount.
  const NodeProfile* profile = nullptr;
  // A required request can have the cores that are free or held at best effort.
  FreeCores claimable;
  // Cores that nobody has, and that no expected pod will take.
  FreeCores idle;
  bool all_claimable_idle = true;
  // With nominated pods, the room depends on who asks: see AdjustReportFor.
  bool has_nominated_pods = false;
  bool has_expected_pods = false;
  // For each device kind, the most idle cores on one NUMA node that has such a device.
  std::array<int16_t, DeviceKinds().size()> idle_near_device{};

  void Recount();
  // The report as it will be once the node has caught up with its assigned pods. Its pods go by NameInReport.
  CoreReport ProjectedReport() const;
  // Counts the expected pods of this gang in the report, or with 0 those of no gang.
  void AddExpectedPods(size_t gang, CoreReport& report) const;
  // Leaves in the report the room that is open to this pod: with the pod's own cores, and without the cores of the
  // nominated pods that it must respect.
  void AdjustReportFor(PodKey pod, int priority, CoreReport& report) const;
};

// Stands for the pod's UID in a projected report.
std::string NameInReport(PodKey pod);

// The cores that are free or held at best effort.
CoreCounts ClaimableCores(const CoreReport& report);

}  // namespace assay::extender
