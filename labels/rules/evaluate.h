#pragma once

#include <string>
#include <vector>

#include "labels/desired.h"
#include "labels/policy.h"
#include "labels/rules/rule.h"
#include "probes/features.h"

namespace assay {

// A term that did not match, or could not be decided.
struct TermTrace {
  // "matchAny[1].matchFeatures[0]"
  std::string place;
  std::string feature;
  // Names the element, its value and what was wanted.
  std::string reason;

  bool operator==(const TermTrace&) const = default;
};

struct RuleTrace {
  enum class Outcome { kMatched, kNotMatched, kUndecided, kFailed };

  Origin origin;
  Outcome outcome = Outcome::kMatched;
  // Empty for a rule that matched.
  std::vector<TermTrace> terms;
  // Why the rule is invalid or failed.
  std::optional<Error> error;
};

struct Evaluation {
  // Before ApplyPublishPolicy. Includes the problems found when the rules were read.
  Desired desired;
  // One for each rule, in the order they ran.
  std::vector<RuleTrace> trace;
};

// Runs custom lists in the order given, then objects by name; each kind has its own back-references. Objects win over
// `node_feature_labels` (from MergeNodeFeatures), which win over custom lists.
//
// For NFD's precedence, merge in this order and apply the policy once: default labels, the custom lists alone,
// features.d, then the objects with `node_feature_labels`.
Evaluation EvaluateRules(const std::vector<RuleSet>& sets, const Features& features, const PublishPolicy& policy = {},
                         Desired node_feature_labels = {}, const RuleHistory& history = {});
// EvaluateRules for sets that are not in one vector.
Evaluation EvaluateRuleSets(const std::vector<const RuleSet*>& sets, const Features& features,
                            const PublishPolicy& policy, Desired node_feature_labels = {},
                            const RuleHistory& history = {});

// Runs sets in the order given, with back-references in common, and traces every term that fails. Gives one list for
// each set. What a rule that fails might have set is undecided.
std::vector<std::vector<RuleTrace>> TraceRuleSets(const std::vector<const RuleSet*>& sets, const Features& features);

}  // namespace assay
