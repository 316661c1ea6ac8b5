#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/fleet/fleet_node.h"
#include "lib/kube/client.h"

namespace assay::cli {

// What only the pods themselves say about who holds what.
struct HoldingPods {
  // By node, for those that have any.
  std::map<std::string, std::vector<PluginResource>> plugin_resources;
  // False if the holders of those resources could not be read.
  bool has_plugin_holders = true;
  // By UID, the "NAMESPACE/NAME" of pods that hold cores. Empty for one that was not found.
  StringMap names;
};

// Asks only for the pods that `nodes` call for, and without `with_names` only for holders of plugins' devices. What the
// user may not read costs a warning.
HoldingPods ReadHoldingPods(kube::Client& client, const std::vector<kube::Node>& nodes, bool with_names);

}  // namespace assay::cli
