#pragma once

#include "agent/inventory/recorder.h"
#include "agent/plan/discover.h"
#include "tests/support/run.h"

// For programs that link assay::agent_inventory.
namespace assay::test {

// What a daemon with this configuration would hand to RecordMachine.
inline RecordInputs RecordInputsOf(const HostFs& host, const std::string& node_name, const ConfigPaths& paths = {}) {
  const ConfigFile file = Must(LoadConfig(paths));
  LocalInputReader reader = Must(LocalInputReader::Open(host, paths.rules));
  return {.node_name = node_name,
          .plan = Discover(file.common, node_name, reader),
          .config = ConfigTextsOf(paths, file, nullptr),
          .own_rules = paths.rules};
}

}  // namespace assay::test
