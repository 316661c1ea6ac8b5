#pragma once

#include <utility>
#include <vector>

#include "metrics/registry.h"

namespace assay::metrics {

// The usual process_* figures, read now.
std::vector<std::pair<Metric, double>> ProcessFigures();

}  // namespace assay::metrics
