#include "extender/core/node_info.h"

#include <algorithm>

#include "allocator/cores/pod_packing.h"
#include "allocator/cores/pod_plan.h"

namespace assay::extender {
namespace {

// Takes as many of these cores as the report can give.
void WithholdCores(CoreCounts cores, CoreReport& report) {
  const auto take = [&cores](CoreCounts& from) {
    for (size_t group = 0; group < cores.size(); ++group) {
      const int taken = std::min(cores[group], from[group]);
      cores[group] -= taken;
      from[group] -= taken;
    }
  };
  take(report.free);
  for (auto& [name, pod] : report.pods) take(pod.best_effort);
}

// Counts the pod as the node's daemon will, unless the report has it already.
void AddToReport(const NodePod& pod, CoreReport& report) {
  const std::string name = NameInReport(pod.key);
  const auto listed = report.pods.find(name);
  if (listed != report.pods.end() && Total(listed->second.required) > 0) return;
  PodRequest request = pod.profile->request;
  if (listed != report.pods.end()) {
    // The node has come as far as a best-effort container, or could not yet serve a required one.
    std::erase_if(request.containers,
                  [](const ContainerRequest& each) { return !each.required || !each.is_long_running(); });
    if (request.containers.empty()) return;
  }
  if (!pod.placement.empty()) request.hint = ParsePlacementHint(pod.placement).value_or(PlacementHint());
  const auto required = request.Select(true);
  std::optional<CoreCounts> promised;
  if (const auto hinted = FollowHint(report.map, request.hint, required)) {
    promised = PeakUsage(report.map, required, *hinted);
  }
  // If the promised cores look taken, either the report is stale and the pod gets them, or the pod gets others.
  const bool in_doubt = promised && !FitsIn(*promised, ClaimableCores(report));
  if (const auto plan = PlanPod(report, pod.profile->in_namespace, request)) ApplyPlan(*plan, name, report);
  if (in_doubt) WithholdCores(*promised, report);
}

// The most free cores on any one of these NUMA nodes.
int FreeOnOneOf(const CpuSet& numa_nodes, const CoreReport& report) {
  CoreCounts near = report.free;
  for (size_t group = 0; group < near.size(); ++group) {
    const int numa_node = report.map.groups[group].numa_node;
    if (numa_node == kNoNumaNode || !numa_nodes.Contains(numa_node)) near[group] = 0;
  }
  return LargestPlacement(report.map, near, {.alignment = Alignment::kNuma});
}

}  // namespace

std::string NameInReport(PodKey pod) { return {reinterpret_cast<const char*>(&pod), sizeof pod}; }

CoreCounts ClaimableCores(const CoreReport& report) {
  CoreCounts cores = report.free;
  for (const auto& [name, pod] : report.pods) AddCounts(cores, pod.best_effort);
  return cores;
}

void NodeInfo::Recount() {
  profile = last_report->profile.get();
  CoreReport report = ProjectedReport();
  claimable = FreeCores(report.map, ClaimableCores(report));
  has_nominated_pods = false;
  has_expected_pods = false;
  for (const NodePod& pod : pods) {
    if (pod.state == NodePod::State::kNominated) has_nominated_pods = true;
    if (pod.state != NodePod::State::kExpected) continue;
    has_expected_pods = true;
    AddToReport(pod, report);
  }
  all_claimable_idle = report.free == claimable.counts();
  idle = all_claimable_idle ? claimable : FreeCores(report.map, report.free);
  for (size_t kind = 0; kind < idle_near_device.size(); ++kind) {
    const CpuSet numa_nodes = NumaNodesWith(DeviceKinds().set(kind), report);
    idle_near_device[kind] = static_cast<int16_t>(numa_nodes.empty() ? 0 : FreeOnOneOf(numa_nodes, report));
  }
}

CoreReport NodeInfo::ProjectedReport() const {
  CoreReport report = profile->vacant;
  if (!profile->offers_cores()) return report;
  report.free = last_report->free;
  for (const ReportedCores& entry : last_report->allocated) {
    PodAllocation& cores = report.pods[NameInReport(entry.pod)];
    cores.required.resize(report.free.size());
    cores.best_effort.resize(report.free.size());
    cores.required[entry.group] = entry.required;
    cores.best_effort[entry.group] = entry.best_effort;
  }
  for (const PodKey pod : ended) report.Release(NameInReport(pod));
  // Pods that were promised certain cores come first.
  for (const NodePod& pod : pods) {
    if (pod.state == NodePod::State::kAssigned && !pod.placement.empty()) AddToReport(pod, report);
  }
  for (const NodePod& pod : pods) {
    if (pod.state == NodePod::State::kAssigned && pod.placement.empty()) AddToReport(pod, report);
  }
  return report;
}

void NodeInfo::AddExpectedPods(size_t gang, CoreReport& report) const {
  for (const NodePod& pod : pods) {
    if (pod.state == NodePod::State::kExpected && pod.profile->gang == gang) AddToReport(pod, report);
  }
}

void NodeInfo::AdjustReportFor(PodKey pod, int priority, CoreReport& report) const {
  report.Release(NameInReport(pod));
  if (!has_nominated_pods) return;
  // A nominated pod's room is that of the victims that have yet to leave.
  CoreReport later = report;
  bool nominated_here = false;
  for (const NodePod& other : pods) {
    if (other.terminating) later.Release(NameInReport(other.key));
    if (other.key == pod && other.state == NodePod::State::kNominated) nominated_here = true;
  }
  for (const NodePod& other : pods) {
    if (other.state != NodePod::State::kNominated || other.key == pod) continue;
    if (other.profile->priority < priority || later.pods.contains(NameInReport(other.key))) continue;
    // Nominated pods of equal priority go by their keys, or each would keep the room from the other.
    if (nominated_here && other.profile->priority == priority && other.key > pod) continue;
    const auto plan = PlanPod(later, other.profile->in_namespace, other.profile->request);
    if (!plan) continue;
    ApplyPlan(*plan, NameInReport(other.key), later);
    WithholdCores(plan->allocation.required, report);
  }
}

}  // namespace assay::extender
