#pragma once

#include <string>

#include "lib/base/cpu_set.h"
#include "lib/base/result.h"

namespace assay::agent {

// irqbalance's control socket, by this process's path to it. kNotFound means that it no longer runs.

// The CPUs that it puts no interrupt on, as of its last round.
Result<CpuSet> ReadBannedCpus(const std::string& socket);
// Replaces them from its next round until it ends. With none, it goes back to its own settings.
Status SetBannedCpus(const std::string& socket, const CpuSet& cpus);

}  // namespace assay::agent
