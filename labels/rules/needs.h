#pragma once

#include <string_view>

#include "labels/rules/node_feature.h"
#include "labels/rules/rule.h"

namespace assay {

// What rules can look at, so that probes read no more.
struct RuleNeeds {
  // In lower case; "*" when a template builds the name of a feature.
  StringSet features;
  // Of kernel.config, without "CONFIG_".
  StringSet kernel_options;
  bool all_kernel_options = false;

  void Add(const RuleSet& set);
  void Add(const NodeFeature& object);
  bool Includes(std::string_view feature) const { return features.contains(feature) || features.contains("*"); }

  bool operator==(const RuleNeeds&) const = default;
};

}  // namespace assay
