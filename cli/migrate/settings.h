#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/migrate/master_config.h"
#include "cli/migrate/worker_config.h"

namespace assay::cli::migrate {

// The settings of all of NFD's components. It points into the Installation.
struct NfdSettings {
  MasterConfig master;
  std::vector<WorkerConfig> workers;
  // The setting nfd.topologyUpdater, if an updater publishes.
  std::optional<Value> topology_updater;
  // Some of it may come from a Secret.
  bool may_be_secret = false;
};

// Local files, for those that only NFD's pods can read.
struct StandInFiles {
  std::optional<std::string> worker;
  std::optional<std::string> master;
};

// An error names the component and the file or flag.
Result<NfdSettings> ReadNfdSettings(kube::Client& client, const Installation& nfd, const StandInFiles& stand_ins,
                                    Notes& notes);

}  // namespace assay::cli::migrate
