#pragma once

#include <string>
#include <vector>

#include "cli/migrate/dependents.h"

namespace assay::cli::migrate {

struct Step {
  std::string text;
  // For a POSIX shell. Words in capitals, such as CHART, are for the user to fill in.
  std::vector<std::string> commands;
};

// For a run with --kubeconfig or --context, since the other steps act on the current cluster.
std::optional<Step> StepToSelectCluster(const std::optional<std::string>& kubeconfig,
                                        const std::optional<std::string>& context);

// From this installation to assay, in an order that leaves no moment without a key. Pure.
std::vector<Step> PlanSteps(const Installation& nfd, const Survey& survey, const Comparison& comparison,
                            const Dependents& dependents, const std::string& values_file);

}  // namespace assay::cli::migrate
