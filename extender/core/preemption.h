#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "extender/core/node_account.h"

namespace assay::extender {

// The pods to evict from one node.
struct Eviction {
  // UIDs, the highest priority first.
  std::vector<std::string> victims;
  int64_t budget_violations = 0;

  bool operator==(const Eviction&) const = default;
};

// Whether evicting all of these pods would break a disruption budget.
using BreaksBudget = std::function<bool(const std::vector<const PodProfile*>&)>;

// The scheduler picks victims by counting cores, wherever they lie. This amends its choice so that the pod's required
// cores really fit: it adds pods of lower priority, and lets off those that are then of no use. Nothing if no choice
// would do.
std::optional<Eviction> AmendEviction(const NodeAccount& node, PodKey pod, const PodProfile& profile, Eviction proposed,
                                      const BreaksBudget& breaks_budget);

}  // namespace assay::extender
