#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/migrate/nfd_document.h"

namespace assay::cli::migrate {

// What the master's file, -options and flags say about what is published.
struct MasterConfig {
  std::string instance;
  // Before v0.17, a master could be told to ignore NodeFeatureRule objects.
  bool applies_rules = true;
  bool serves_groups = false;
  StringSet extra_label_namespaces;
  StringSet denied_label_namespaces;
  std::string label_white_list;
  bool enable_taints = false;
  bool no_publish = false;
  bool auto_prefix = true;
  // Checked, with the keys spelt as assay wants them; null for none.
  Value restrictions;
  bool may_be_secret = false;

  // For the setting nfd.master, with only what differs from the defaults.
  Value ToDocument() const;
};

Result<MasterConfig> ReadMasterConfig(kube::Client& client, const Component& master,
                                      const std::optional<std::string>& stand_in_file, Notes& notes);

// The setting nfd.topologyUpdater, with only what differs from the defaults.
Result<Value> ReadTopologyUpdaterConfig(kube::Client& client, const Component& updater, Notes& notes);

}  // namespace assay::cli::migrate
