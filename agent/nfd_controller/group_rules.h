#pragma once

#include <vector>

#include "agent/inventory/group_needs.h"
#include "agent/plan/feature_group.h"
#include "labels/rules/rule.h"

namespace assay::agent {

// Of the groups of one namespace, so that a tenant cannot use up the limits of all.
constexpr size_t kMaxOptionsOfNamespace = kMaxRequestedOptions / 4;
constexpr size_t kMaxPatternsOfNamespace = kMaxRequestedPatterns / 4;

// A group's spec, ready to run.
struct GroupRules {
  RuleSet set;
  // The features that its rules match on, in lower case.
  StringSet features;
  GroupNeeds needs;
  bool has_template = false;
};

// Never fails. A rule that is malformed, or that matches on what can hold secrets, is invalid in `set`.
GroupRules CompileGroup(const FeatureGroup& group);

// Adds up the needs of groups within the limits. The first to come are served.
class GroupNeedsBudget {
 public:
  // An error if these needs are left out.
  Status Add(const std::string& in_namespace, const GroupNeeds& needs);
  const GroupNeeds& total() const { return total_; }

 private:
  GroupNeeds total_;
  std::map<std::string, GroupNeeds> by_namespace_;
};

}  // namespace assay::agent
