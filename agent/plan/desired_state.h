#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "agent/config/config.h"
#include "agent/plan/device_offer.h"
#include "publisher/desired_node.h"

namespace assay {

constexpr std::string_view kLabelsOnlyNote =
    "with labelsOnly there are no reserved cores, devices, runtime labels or GPU facts that need the driver";

// A machine, its settings, and what the cluster adds. The daemon keeps these current with its watchers, and every other
// run gets them from Discover. A part that changes is a new object, so comparing the pointers is enough.
struct PlanInputs {
  std::shared_ptr<const Config> config;
  std::shared_ptr<const Inventory> inventory;
  std::shared_ptr<const LocalInputs> local;
  std::shared_ptr<const ClusterInputs> cluster;
  std::shared_ptr<const RuleHistory> history;
  // Null while the devices, or the other plugins that offer them, are unknown.
  SharedCatalog devices;
  // Of those devices, by name. Null for none.
  std::shared_ptr<const DeviceFaults> faults;

  bool operator==(const PlanInputs&) const = default;
};

// All that a node should have in the cluster.
struct DesiredState {
  DesiredNode node;
  // Nothing leaves the slices as they are.
  std::optional<std::vector<kube::Device>> devices;
};

// The one pipeline of the daemon and the commands. Pure. The daemon's services add to its result.
DesiredState PlanDesiredState(const PlanInputs& inputs);

}  // namespace assay
