#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "labels/rules/node_feature.h"
#include "labels/rules/rule.h"

namespace assay {

// The limits on a rule file and on the configuration. A ConfigMap holds no more bytes.
constexpr DocumentLimits kUserFileLimits = {.bytes = kMiB, .values = 80'000};

struct RuleFile {
  std::vector<RuleSet> sets;
  std::vector<NodeFeature> node_features;
  // One line for each document of another kind.
  std::vector<std::string> skipped;
  // One line for each NodeFeatureRule that works in a file, but that the API server would refuse.
  std::vector<std::string> refused_in_cluster;

  // The sum of RuleSet::Size().
  size_t Size() const;

  bool operator==(const RuleFile&) const = default;
};

// Any number of documents: NodeFeatureRule and NodeFeature objects, lists of them, bare lists of rules and worker
// configurations. Fails only if the text is not YAML or JSON, or over a limit. Bare lists are named after the last part
// of `path`.
Result<RuleFile> ParseRuleFile(std::string_view text, const std::string& path);

}  // namespace assay
