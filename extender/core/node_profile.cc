#include "extender/core/node_profile.h"

#include <algorithm>

#include "extender/core/filters.h"

namespace assay::extender {
namespace {

std::vector<ReportedCores> FlattenReportedPods(const CoreReport& report) {
  std::vector<ReportedCores> entries;
  for (const auto& [uid, cores] : report.pods) {
    const size_t before = entries.size();
    for (size_t group = 0; group < report.free.size(); ++group) {
      if (cores.required[group] + cores.best_effort[group] == 0) continue;
      entries.push_back({PodKeyOf(uid), static_cast<uint16_t>(group), static_cast<uint16_t>(cores.required[group]),
                         static_cast<uint16_t>(cores.best_effort[group])});
    }
    if (entries.size() == before && !report.free.empty()) entries.push_back({PodKeyOf(uid)});
  }
  entries.shrink_to_fit();
  return entries;
}

}  // namespace

size_t NodeProfile::Hash() const {
  const std::hash<std::string> hash_of;
  size_t hash = hash_of(vacant.unavailable.value_or("")) + vacant.devices.size();
  for (const auto& [key, value] : labels) hash = hash * 31 + hash_of(key) + hash_of(value);
  for (const int cores : vacant.free) hash = hash * 31 + cores;
  return hash;
}

bool NodeReport::Lists(PodKey pod) const {
  return std::ranges::find(allocated, pod, &ReportedCores::pod) != allocated.end();
}

NodeReport ToNodeReport(const kube::Node& node, NodeInterners& interners) {
  NodeReport report{.name = node.name,
                    .traits = {.labels = {node.labels, interners.map_entries},
                               .allocatable = {node.status.allocatable, interners.map_entries},
                               .spec = node.spec}};
  NodeProfile profile;
  for (const auto& [key, value] : node.labels) {
    if (AnyFilterReadsLabel(key)) profile.labels.emplace(key, value);
  }
  if (node.annotations.contains(kCoresAnnotation)) profile.report_state = NodeProfile::ReportState::kUnreadable;
  if (Result<CoreReport> cores = ParseCoreReport(kube::ValueOf(node.annotations, kCoresAnnotation))) {
    report.free = cores->free;
    report.allocated = FlattenReportedPods(*cores);
    cores->free = cores->map.reservable;
    cores->pods.clear();
    profile.report_state = NodeProfile::ReportState::kRead;
    profile.vacant = *std::move(cores);
  }
  report.profile = interners.profiles.Intern(profile);
  return report;
}

CpuSet NumaNodesWith(DeviceKinds kinds, const CoreReport& report) {
  CpuSet numa_nodes;
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    const auto found = report.devices.find(kAcceleratorKindNames[kind]);
    if (kinds[kind] && found != report.devices.end()) numa_nodes |= found->second;
  }
  return numa_nodes;
}

}  // namespace assay::extender
