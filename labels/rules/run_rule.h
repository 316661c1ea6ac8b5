#pragma once

#include <functional>
#include <string_view>

#include "labels/rules/evaluate.h"
#include "labels/rules/match.h"

namespace assay {

using FeatureLookup = std::function<FeatureView(std::string_view name)>;

// The work that the rules of one set have done so far, so that many rules cannot multiply the limits of one.
struct RuleSetUsage {
  // The steps and output of templates.
  size_t steps = 0;
  size_t bytes = 0;
  // By `matchName`.
  size_t names_tested = 0;
};

struct RuleRun {
  MatchOutcome outcome = MatchOutcome::kMatch;
  std::vector<TermTrace> terms;
  std::optional<Error> error;
  // The rule looked at something that is not known in full, though it matched.
  bool tentative = false;
  // The rule's templates did not run, since they would have seen only a part of what matches.
  bool templates_withheld = false;
  // The output of a match, with the keys as written.
  StringMap labels;
  StringMap vars;
};

RuleRun RunRule(const Rule& rule, const FeatureLookup& lookup, RuleSetUsage& usage,
                MissDetail detail = MissDetail::kFirst);

}  // namespace assay
