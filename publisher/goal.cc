#include "publisher/goal.h"

#include "config/cores_label.h"
#include "labels/hardware/slice_devices.h"
#include "publisher/cluster_inputs.h"

namespace assay {
namespace {

Readiness ReadinessOf(const Inventory& inventory, const ClusterInputs& cluster) {
  std::vector<std::string> failures;
  for (const ProbeReport& probe : FailedProbes(inventory)) {
    failures.push_back(fmt::format("probe {}: {}", probe.name, probe.failure));
  }
  if (!failures.empty()) return {Readiness::State::kFailing, std::string(Truncate(Join(failures, "; "), kKiB))};
  if (cluster.pending())
    return {Readiness::State::kWaiting, "NodeFeatureRule or NodeFeature objects cannot be listed yet"};
  return {Readiness::State::kReady, "discovery is complete"};
}

}  // namespace

std::optional<std::vector<SliceDevice>> OfferedDevices(const Config& config, const Inventory& inventory) {
  // A node has one pool, so it is the unnamed instance's.
  if (!config.instance.empty()) return std::nullopt;
  if (!config.publish_slices) return std::vector<SliceDevice>();
  if (inventory.accelerators.failed() && !inventory.accelerators.value) return std::nullopt;
  return SliceDevices(inventory);
}

Goal MakeGoal(const Config& config, const Inventory& inventory, const LocalInputs& local,
              const ClusterInputs& cluster) {
  Desired desired = Compose(inventory, local, cluster, config.labels);
  desired.Merge(CoresLabel(config, inventory));
  for (const ProbeReport& probe : FailedProbes(inventory)) desired.problems.push_back({probe.name, probe.failure});
  return {.node = {.instance = config.instance,
                   .desired = std::move(desired),
                   .readiness = ReadinessOf(inventory, cluster),
                   .startup_taint = config.startup_taint,
                   .adopt_from_nfd = config.AdoptsFromNfd(),
                   .label_filter = config.labels.filter},
          .devices = OfferedDevices(config, inventory)};
}

Result<Goal> SurveyOnce(kube::Client& client, const kube::Node& node, const Config& config, LocalInputReader& local) {
  ASSAY_ASSIGN(
      const ClusterInputs cluster,
      ListClusterInputs(client, node.name, {config.nfd.rules, config.nfd.node_features}, config.labels.policy));
  const LocalInputs inputs = local.Read(config, WallClock::now());
  Inventory inventory;
  ProbeMachine(local.host(), config.ForProbes(node.name, NeedsOf(config.labels, inputs, cluster)), inventory);
  Goal goal = MakeGoal(config, inventory, inputs, cluster);
  goal.node.desired.undecided.insert("service/*");
  return goal;
}

}  // namespace assay
