#pragma once

#include "labels/compose.h"
#include "labels/rules/evaluate.h"
#include "labels/rules/rule_file.h"

namespace assay::cli {

// What a machine's daemon evaluates already.
struct InstalledRules {
  const LabelSettings& settings;
  const LocalInputs& local;
  const ClusterInputs& cluster;
  const RuleHistory& history;
};

// Runs `tried` as the daemon would once it is applied: among the installed rules and NodeFeatures, each of which gives
// way to one of the same name. The result has only the traces, output and problems of `tried`.
Evaluation TryRules(const RuleFile& tried, Features features, const InstalledRules& installed);

}  // namespace assay::cli
