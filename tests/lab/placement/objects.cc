#include "tests/lab/placement/objects.h"

#include "agent/plan/cpu_topology.h"
#include "allocator/cores/core_layout.h"
#include "allocator/cores/pod_request.h"
#include "lib/base/json.h"
#include "names/keys.h"
#include "probes/topology/topology_probe.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {

CoreReport VacantReport(const std::vector<int>& cores_by_numa_node) {
  CoreReport report{.map = {.reservable = cores_by_numa_node}, .free = cores_by_numa_node};
  for (int node = 0; node < std::ssize(cores_by_numa_node); ++node) {
    report.map.groups.push_back({.numa_node = node, .cache = node, .threads = 2});
  }
  return report;
}

CoreReport CorpusReport(std::string_view machine) {
  ReadErrors read_errors;
  const CoreLayout layout(ToCpuTopology(Must(ProbeTopology(Must(HostFs::Open(CorpusMachine(machine))), read_errors))),
                          {});
  return {.map = layout.map(), .free = layout.map().reservable};
}

CoreReport WithHolder(CoreReport report, const std::string& uid, const CoreCounts& cores, bool required) {
  report.pods[uid] = required ? PodAllocation{cores, report.map.None()} : PodAllocation{report.map.None(), cores};
  SubtractCounts(report.free, cores);
  return report;
}

Value NodeObject(const NodeSketch& sketch) {
  StringMap labels = sketch.labels;
  labels.insert(
      {{"kubernetes.io/hostname", sketch.name}, {"kubernetes.io/os", "linux"}, {"kubernetes.io/arch", "amd64"}});
  for (const std::string& handler : sketch.handlers) labels["runtime.assay.node/" + handler] = "true";
  StringMap annotations;
  StringMap resources = {{"cpu", "512"}, {"memory", "512Gi"}, {"ephemeral-storage", "100Gi"}, {"pods", "110"}};
  if (sketch.report) {
    annotations.emplace(kCoresAnnotation, FormatCoreReport(*sketch.report));
    resources.emplace(kReservedCoresResource, std::to_string(Total(sketch.report->map.reservable)));
  }
  const Value ready = StringMap{{"type", "Ready"}, {"status", "True"}};
  return Value::Map(
      {{"metadata", Value::Map({{"name", sketch.name}, {"labels", labels}, {"annotations", annotations}})},
       {"status",
        Value::Map({{"capacity", resources}, {"allocatable", resources}, {"conditions", Value::List({ready})}})}});
}

Value ContainerObject(const std::string& name, int required_cores, int cpus) {
  StringMap amounts = {{"cpu", cpus > 0 ? std::to_string(cpus) : "10m"}};
  if (required_cores > 0) amounts.emplace(kReservedCoresResource, std::to_string(required_cores));
  return Value::Map(
      {{"name", name}, {"image", "none"}, {"resources", Value::Map({{"requests", amounts}, {"limits", amounts}})}});
}

Value PodObject(const PodSketch& sketch) {
  StringMap annotations;
  if (!sketch.alignment.empty()) annotations.emplace(kAlignmentAnnotation, sketch.alignment);
  if (sketch.best_effort > 0) annotations[fmt::format("{}app", kBestEffortPrefix)] = std::to_string(sketch.best_effort);
  if (const auto node = sketch.promised_numa_node) {
    const CoreGroup group{.numa_node = *node, .cache = *node, .threads = 2};
    annotations.emplace(kPlacementAnnotation, FormatPlacementHint({{"app", {{group, sketch.cores}}}}));
  }
  Value container = ContainerObject("app", sketch.cores, 2 * (sketch.cores + sketch.best_effort));
  if (sketch.cores == 0 && sketch.node.empty() && (sketch.best_effort > 0 || !sketch.runtime_class.empty())) {
    container.At("resources").At("limits").At(kPlacementResource) = "0";
  }
  Value spec;
  spec.At("containers").Append(std::move(container));
  if (sketch.priority != 0) spec.At("priority") = sketch.priority;
  if (!sketch.runtime_class.empty()) spec.At("runtimeClassName") = sketch.runtime_class;
  if (!sketch.node.empty()) spec.At("nodeName") = sketch.node;
  return Value::Map(
      {{"metadata",
        Value::Map(
            {{"name", sketch.name}, {"namespace", "default"}, {"uid", sketch.name}, {"annotations", annotations}})},
       {"spec", std::move(spec)}});
}

std::string NodeCallBody(const Value& pod, const std::vector<std::string>& nodes) {
  return ToJson(Value::Map({{"Pod", pod}, {"Nodes", Value()}, {"NodeNames", nodes}}));
}

std::string BindCallBody(const Value& pod, const std::string& node) {
  const Value& metadata = pod["metadata"];
  return ToJson(Value::Map({{"PodName", metadata["name"]},
                            {"PodNamespace", metadata["namespace"]},
                            {"PodUID", metadata["uid"]},
                            {"Node", node}}));
}

std::map<int, int> CoresByNumaNode(std::string_view placement) {
  std::map<int, int> cores;
  for (const auto& [container, groups] : Must(ParsePlacementHint(placement))) {
    for (const auto& [group, count] : groups) cores[group.numa_node] += count;
  }
  return cores;
}

}  // namespace assay::test
