#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/config/config_file.h"
#include "agent/inventory/group_needs.h"
#include "agent/inventory/machine_record.h"
#include "agent/plan/desired_state.h"

// From what a daemon knows to its NodeInventory.
namespace assay {

struct RecordInputs {
  std::string node_name;
  PlanInputs plan;
  // Empty for none.
  std::string pool;
  ConfigTexts config;
  // The daemon's --rules.
  std::vector<std::string> own_rules;
  // Null while they are unknown.
  std::shared_ptr<const GroupNeeds> group_needs;
};

struct Recording {
  NodeInventory inventory;
  // Since `previous`.
  std::vector<FactChange> changes;
};

// `pool` may be null.
ConfigTexts ConfigTextsOf(const ConfigPaths& paths, const ConfigFile& file, const Pool* pool);

// Gives `previous` again unless the machine or the settings have changed. What a probe cannot tell just now is taken
// from there. The daemon's scanner reads only what its rules need, so this reads the other features and the network
// adapters, and keeps nothing of them in memory.
Recording RecordMachine(const HostFs& host, const RecordInputs& inputs, const NodeInventory& previous,
                        WallClock::time_point now);

}  // namespace assay
