#include "agent/nfd_controller/group_rules.h"

#include <algorithm>

#include "agent/inventory/machine_record.h"
#include "labels/rules/read_rules.h"
#include "lib/base/json.h"

namespace assay::agent {
namespace {

Status AddOptionNeed(const std::string& name, GroupNeeds& needs) {
  if (IsSecretKernelOption(name)) return Invalid("a group cannot match on the option {}, which can hold secrets", name);
  // Any other name is absent from every answer, which is right.
  if (IsKernelOptionName(name)) needs.kernel_options.insert(name);
  return {};
}

Status AddOptionNameNeeds(const Expression& expression, GroupNeeds& needs) {
  if (expression.op != Operator::kIn && expression.op != Operator::kInRegexp) {
    return Invalid("in a group, matchName on {} takes only In and InRegexp", kKernelOptionsFeature);
  }
  if (expression.fault) return {};
  for (const std::string& value : expression.values) {
    if (expression.op == Operator::kIn) {
      ASSAY_TRY(AddOptionNeed(value, needs));
    } else if (value.size() <= kMaxRequestedPatternBytes) {
      needs.kernel_option_patterns.insert(value);
    } else {
      return Invalid("a pattern for the names of options is over the limit of {} bytes", kMaxRequestedPatternBytes);
    }
  }
  return {};
}

Result<GroupNeeds> NeedsOfGroupRule(const Rule& rule) {
  GroupNeeds needs;
  for (const Term* term : rule.Terms()) {
    const std::string feature = Lower(term->feature);
    if (feature == kCmdlineFeature || feature == kBootParameterFeature) {
      return Invalid("a group cannot match on {}, which can hold secrets; use a NodeFeatureRule", feature);
    }
    if (std::ranges::count(kFeaturesOnRequest, feature) > 0) needs.features.insert(feature);
    if (feature != kKernelOptionsFeature) continue;
    if (term->expressions) {
      for (const auto& expression : *term->expressions) ASSAY_TRY(AddOptionNeed(expression.first, needs));
    }
    if (term->name) ASSAY_TRY(AddOptionNameNeeds(*term->name, needs));
  }
  return needs;
}

RuleSet ReadSpecOfGroup(const FeatureGroup& group) {
  const Result<Value> spec =
      group.spec ? ParseJson(*group.spec, "spec")
                 : Invalid("spec is over the limit of {} bytes; split the group up", kMaxGroupSpecBytes);
  if (!spec) return {.name = group.name, .error = spec.error()};
  const Field root(*spec, "spec");
  if (const Status checked = root.AllowKeys({"featureGroupRules"}); !checked) {
    return {.name = group.name, .error = checked.error()};
  }
  return ReadGroupRules(root["featureGroupRules"], group.name);
}

size_t SizeOfUnion(const StringSet& have, const StringSet& more) {
  const auto is_new = [&have](const std::string& text) { return !have.contains(text); };
  return have.size() + static_cast<size_t>(std::ranges::count_if(more, is_new));
}

Status CheckRoomForNeeds(const GroupNeeds& have, const GroupNeeds& more, std::string_view whose, size_t max_options,
                         size_t max_patterns) {
  if (SizeOfUnion(have.kernel_options, more.kernel_options) <= max_options &&
      SizeOfUnion(have.kernel_option_patterns, more.kernel_option_patterns) <= max_patterns) {
    return {};
  }
  return Invalid(
      "with this group, {} would name more than the limit of {} kernel options or {} patterns for them, so nodes are "
      "not asked; name fewer, or delete other groups",
      whose, max_options, max_patterns);
}

}  // namespace

GroupRules CompileGroup(const FeatureGroup& group) {
  GroupRules rules{.set = ReadSpecOfGroup(group)};
  for (Rule& rule : rules.set.rules) {
    if (rule.state == Rule::State::kInvalid) continue;
    const Result<GroupNeeds> needs = NeedsOfGroupRule(rule);
    if (!needs) {
      rule.state = Rule::State::kInvalid;
      rule.error = Within("rule " + Quoted(rule.name), needs.error()).value();
      continue;
    }
    rules.needs.Merge(*needs);
    for (const Term* term : rule.Terms()) rules.features.insert(Lower(term->feature));
    rules.has_template = rules.has_template || rule.vars_template;
  }
  return rules;
}

Status GroupNeedsBudget::Add(const std::string& in_namespace, const GroupNeeds& needs) {
  GroupNeeds& of_namespace = by_namespace_[in_namespace];
  ASSAY_TRY(CheckRoomForNeeds(of_namespace, needs, "the groups of its namespace", kMaxOptionsOfNamespace,
                              kMaxPatternsOfNamespace));
  ASSAY_TRY(CheckRoomForNeeds(total_, needs, "all groups", kMaxRequestedOptions, kMaxRequestedPatterns));
  of_namespace.Merge(needs);
  total_.Merge(needs);
  return {};
}

}  // namespace assay::agent
