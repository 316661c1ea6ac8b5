#pragma once

#include <optional>
#include <string>

#include "cli/migrate/nfd_document.h"
#include "probes/nfd/worker_settings.h"

namespace assay::cli::migrate {

// All that decides what one set of NFD's workers reports: its file, -options, flags and mounts.
struct WorkerConfig {
  const Component* component = nullptr;
  WorkerSettings settings;
  // The same for assay, as an nfd-worker.conf with only what differs from the defaults. Rules and labels that NFD has
  // in mounted files are under sources.custom.
  Value document;

  // The host's folders that are mounted as features.d and custom.d.
  std::optional<std::string> features_directory;
  std::optional<std::string> rules_directory;
  // The keys of features.d that come from ConfigMaps, and so are not on the host.
  StringSet mounted_feature_keys;
  // The features that these workers read from somewhere that assay does not, with the reason.
  StringMap unlike_features;
  bool may_be_secret = false;
};

Result<WorkerConfig> ReadWorkerConfig(kube::Client& client, const Component& worker,
                                      const std::optional<std::string>& stand_in_file, Notes& notes);

// For what `settings` and `rules` hold, which have been read from NFD's files.
Value WorkerDocumentOf(const WorkerSettings& settings, const std::vector<Value>& rules);

}  // namespace assay::cli::migrate
