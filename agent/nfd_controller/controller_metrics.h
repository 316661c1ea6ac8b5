#pragma once

#include <array>

#include "metrics/registry.h"

namespace assay::agent {

constexpr metrics::Metric kGroupsByState = {
    "assay_groups", metrics::Type::kGauge, "state",
    "NodeFeatureGroups. The state is current, incomplete (some node is undecided), invalid, held (another program "
    "writes the status) or failing."};
constexpr metrics::Metric kGroupStatusWrites = {"assay_group_status_writes_total", metrics::Type::kCounter, "",
                                                "Writes of a group's status."};
constexpr metrics::Metric kGcDeleted = {"assay_gc_deleted_total", metrics::Type::kCounter, "kind",
                                        "Objects that were deleted because their Node is gone."};
constexpr metrics::Metric kGcFailures = {"assay_gc_failures_total", metrics::Type::kCounter, "kind",
                                         "Failed attempts to delete such an object."};

constexpr std::array kNfdControllerMetrics = {kGroupsByState, kGroupStatusWrites, kGcDeleted, kGcFailures};

}  // namespace assay::agent
