#pragma once

#include <string>
#include <vector>

#include "allocator/cores/near_targets.h"
#include "lib/base/host_fs.h"

namespace assay {

// Where NearTargets are on a machine.
struct NearNodes {
  CpuSet numa_nodes;
  // For each target that could not be found, a clause such as "the machine has no interface eth7".
  std::vector<std::string> problems;
};

NearNodes LocateNearTargets(const HostFs& host, const NearTargets& targets);

}  // namespace assay
