#pragma once

#include <optional>
#include <vector>

#include "agent/config/config_file.h"
#include "agent/inventory/machine_record.h"
#include "agent/plan/discover.h"
#include "agent/plan/near_nodes.h"

// Discover, for a machine that is known by its NodeInventory.
namespace assay {

// The configuration that a node has in use, with each file that `paths` names in place of the node's. `given` was
// loaded from those paths.
Result<ConfigFile> RestoreConfig(const ConfigTexts& in_use, const ConfigPaths& paths = {},
                                 const ConfigFile& given = {});

// Marks as unknown whatever a daemon with `config` would read differently from the one that made the record.
void ForgetWhatSettingsChange(const Config& in_use, const Config& config, MachineRecord& record);

// `own_rules`, if given, stands in for the daemon's --rules. It leaves the devices unknown.
PlanInputs ReplayMachine(const MachineRecord& record, const Config& config, const LocalInputs* own_rules,
                         ClusterFacts cluster);

// The `devices` of PlanInputs. Null if they are unknown. `node` and `slices` are as for DiscoverDevices.
SharedCatalog ReplayDevices(const MachineRecord& record, const Config& config, const kube::Node* node = nullptr,
                            const std::vector<kube::ResourceSlice>& slices = {});

// In place of DiscoverHealth. Health is no part of a record: the daemon publishes it on the Node and in the slices.
HealthSummary PublishedHealth(const Config& config, const kube::Node& node,
                              const std::vector<kube::ResourceSlice>& slices);

// A record has no bond, VLAN or interface of a virtual function.
NearNodes LocateNearTargets(const MachineRecord& record, const NearTargets& targets);

}  // namespace assay
