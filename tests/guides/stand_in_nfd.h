#pragma once

#include "tests/demo/machines.h"
#include "tests/lab/control_plane.h"

namespace assay::test {

// Writes what NFD's worker and master would for this machine, under the chart in tests/guides/nfd: the worker's
// NodeFeature, and the Node's labels with the annotation that lists them. That chart and the CRDs must be installed.
void PublishAsNfd(const ControlPlane& cluster, const demo::Machine& machine);

}  // namespace assay::test
