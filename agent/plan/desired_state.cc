#include "agent/plan/desired_state.h"

#include <algorithm>

#include "agent/plan/cpu_topology.h"
#include "agent/plan/device_faults.h"
#include "allocator/cores/core_layout.h"
#include "labels/label_table.h"

namespace assay {
namespace {

// assay.node/cores.reservable: the one label that follows from the allocator's rules.
Desired CoresLabel(const Config& config, const Inventory& inventory) {
  const LabelSpec& spec = *std::ranges::find(LabelTable(), "assay.node/cores.reservable", &LabelSpec::key);
  Desired desired;
  if (!config.instance.empty() || !config.labels.filter.Allows(spec.key)) return desired;
  const std::optional<Topology>& topology = inventory.topology.value;
  // Such a node can never offer a core, and an autoscaler that is told otherwise adds it in vain.
  if (!config.cores.enabled || (topology && topology->kubelet.static_cpu_policy)) {
    desired.false_labels.emplace(spec.key);
    return desired;
  }
  if (topology && !topology->cores.empty()) {
    LabelWriter(spec, desired.labels).Set(Total(CoreLayout(ToCpuTopology(*topology), config.cores).map().reservable));
  } else if (!inventory.topology.conclusive()) {
    desired.incomplete_sources.Add(spec.origin());
  }
  return desired;
}

Readiness ReadinessOf(const Config& config, const Inventory& inventory, const ClusterInputs& cluster) {
  for (const ProbeId probe : AllProbes()) {
    if (!StatusOf(inventory, probe).pending()) continue;
    return {Readiness::State::kProbing, fmt::format("probe {} has not answered yet", ToString(probe))};
  }
  std::vector<std::string> failures;
  for (const ProbeReport& report : FailedProbes(inventory)) {
    failures.push_back(fmt::format("probe {}: {}", ToString(report.probe), report.failure->message));
  }
  if (!failures.empty()) return {Readiness::State::kFailing, std::string(Truncate(Join(failures, "; "), kKiB))};
  if (cluster.pending()) {
    return {Readiness::State::kWaiting, "NodeFeatureRule or NodeFeature objects cannot be listed yet"};
  }
  if (config.labels_only()) {
    return {Readiness::State::kReady, fmt::format("discovery is complete; {}", kLabelsOnlyNote), true};
  }
  return {Readiness::State::kReady, "discovery is complete"};
}

std::optional<std::vector<kube::Device>> OfferedDevices(const PlanInputs& inputs) {
  if (!inputs.devices) return std::nullopt;
  if (!inputs.config->publish_slices) return std::vector<kube::Device>();
  if (inputs.inventory->accelerators.failed() && !inputs.inventory->accelerators.value) return std::nullopt;
  std::vector<kube::Device> offered = OfferedOf(*inputs.devices);
  if (inputs.faults) TaintSickDevices(*inputs.faults, offered);
  return offered;
}

void AddDeviceProblems(const PlanInputs& inputs, std::vector<Problem>& problems) {
  const auto add_invalid = [&problems](const auto& settings) {
    for (const auto& [family, setting] : settings) {
      if (setting) continue;
      problems.push_back(
          {"config", fmt::format("{}; until then, no {} device is offered", setting.error().message, family)});
    }
  };
  add_invalid(inputs.config->offer);
  add_invalid(inputs.config->share);
  for (const InvalidDeclaration& invalid : inputs.config->invalid_declared) {
    problems.push_back({"config", invalid.reason + "; until then, that entry offers no device"});
  }
  if (!inputs.devices) return;
  // The files of a family that is left to its vendor's plugin are that plugin's concern.
  const auto user = std::ranges::find_if(*inputs.devices, [](const Device& device) {
    return device.driver_files && (!device.withheld || device.lacks_files);
  });
  if (user == inputs.devices->end()) return;
  for (const std::string& warning : user->driver_files->warnings) problems.push_back({"devices", warning});
}

}  // namespace

DesiredState PlanDesiredState(const PlanInputs& inputs) {
  const Config& config = *inputs.config;
  const Inventory& inventory = *inputs.inventory;
  Desired desired = Compose(inventory, *inputs.local, *inputs.cluster, config.labels, *inputs.history);
  desired.Merge(CoresLabel(config, inventory));
  if (config.vendor_labels) {
    AddVendorLabels(inventory, config.mig_strategy, SharesOf(config.share, "gpu.nvidia"), config.labels.filter,
                    desired);
  }
  AddDeviceProblems(inputs, desired.problems);
  for (const ProbeReport& report : FailedProbes(inventory)) {
    desired.problems.push_back({ToString(report.probe), report.failure->message});
  }
  LabelSettings settings = config.labels;
  settings.worker_rules = {};
  return {.node = {.instance = config.instance,
                   .desired = std::move(desired),
                   .readiness = ReadinessOf(config, inventory, *inputs.cluster),
                   .startup_taint = config.startup_taint,
                   .adopt_from_nfd = config.AdoptsFromNfd() ? std::optional(config.NfdInstance()) : std::nullopt,
                   .settings = std::move(settings)},
          .devices = OfferedDevices(inputs)};
}

}  // namespace assay
