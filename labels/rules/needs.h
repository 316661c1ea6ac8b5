#pragma once

#include "labels/rules/node_feature.h"
#include "labels/rules/rule.h"
#include "probes/nfd/needs.h"

namespace assay {

// Adds what the rules, or the object's "@" values, can look at, so that probes read no more.
void AddNeeds(const RuleSet& set, NfdNeeds& needs);
void AddNeeds(const NodeFeature& object, NfdNeeds& needs);

}  // namespace assay
