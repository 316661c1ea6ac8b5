#pragma once

#include <string>
#include <vector>

#include "lib/kube/client.h"

namespace assay::cli::migrate {

struct ClearedGroups {
  // Each as "NAMESPACE/NAME".
  std::vector<std::string> cleared;
  std::vector<std::string> failed;
};

// Empties the status of each NodeFeatureGroup that assay has filled in and that no master of NFD serves, since it would
// go stale. A group that fails has a warning, and costs only itself.
Result<ClearedGroups> ClearGroupStatuses(kube::Client& client);

}  // namespace assay::cli::migrate
