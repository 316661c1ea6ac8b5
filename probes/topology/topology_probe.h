#pragma once

#include "base/host_fs.h"
#include "probes/probed.h"
#include "probes/topology/topology.h"

namespace assay {

// A CPU whose core or package cannot be read is in `online` and in no core or package.
Result<Topology> ProbeTopology(const HostFs& host, Gaps& gaps);

}  // namespace assay
