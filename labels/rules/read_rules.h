#pragma once

#include <string>
#include <string_view>

#include "labels/rules/rule.h"
#include "lib/base/field.h"

namespace assay {

constexpr size_t kMaxRulesInSet = 2000;

// None of these fails: what is wrong is recorded in the set, and an invalid rule costs only itself.

// A NodeFeatureRule from the API or a file. Its `kind` is not checked, since items of a list have none.
RuleSet ReadRuleObject(const Field& object);
// The rules of a NodeFeatureGroup, or of an image's compatibility set.
RuleSet ReadGroupRules(const Field& list, std::string_view name);
// A bare list of rules, as in NFD's custom.d. `name` tells the list from others.
RuleSet ReadRuleList(const Field& list, std::string_view name);
// The `sources.custom` of a whole worker configuration, as the list "config".
RuleSet ReadWorkerRules(const Field& worker_config);

}  // namespace assay
