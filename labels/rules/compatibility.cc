#include "labels/rules/compatibility.h"

#include <algorithm>
#include <limits>

#include "labels/rules/matcher_reader.h"
#include "labels/rules/read_rules.h"
#include "labels/rules/rule_file.h"
#include "lib/base/yaml.h"

namespace assay {
namespace {

// NFD reads these keys in any case, and ignores others. The tag comes first, so that an invalid set can be left out.
Status FillCompatibilitySet(const Field& field, CompatibilitySet& set) {
  ASSAY_TRY(field.Members());
  ASSAY_TRY(MemberInAnyCase(field, "tag").Read(set.tag));
  ASSAY_TRY(MemberInAnyCase(field, "description").Read(set.description));
  ASSAY_TRY(MemberInAnyCase(field, "weight")
                .Read(set.weight, std::numeric_limits<int>::min(), std::numeric_limits<int>::max()));
  const Field rules = MemberInAnyCase(field, "rules");
  ASSAY_TRY(rules.Require());
  set.rules = ReadGroupRules(rules, std::to_string(set.number));
  return {};
}

// What the rules that follow some rule test of the vars.
struct VarsTested {
  StringSet names;
  std::vector<const Expression*> name_tests;

  void Add(const Rule& rule) {
    for (const Term* term : rule.Terms()) {
      if (Lower(term->feature) != kBackReferences) continue;
      if (term->name) name_tests.push_back(&*term->name);
      if (!term->expressions) continue;
      for (const auto& [name, expression] : *term->expressions) names.insert(name);
    }
  }

  bool Includes(const std::string& name) const {
    const auto passes = [&name](const Expression* test) { return test->Test(name).value_or(false); };
    return names.contains(name) || std::ranges::any_of(name_tests, passes);
  }

  bool IncludesOneOf(const Rule& rule) const {
    // The names that a template would give are unknown unless its rule matches.
    if (rule.vars_template) return !names.empty() || !name_tests.empty();
    return std::ranges::any_of(rule.vars, [this](const auto& var) { return Includes(var.first); });
  }
};

// For each rule, whether it must match.
std::vector<bool> FindRequiredRules(const std::vector<Rule>& rules) {
  std::vector<bool> required(rules.size());
  VarsTested tested_later;
  for (size_t i = rules.size(); i-- > 0;) {
    required[i] = !tested_later.IncludesOneOf(rules[i]);
    tested_later.Add(rules[i]);
  }
  return required;
}

Compatibility CompatibilityOf(RuleTrace::Outcome outcome) {
  if (outcome == RuleTrace::Outcome::kMatched) return Compatibility::kCompatible;
  return outcome == RuleTrace::Outcome::kNotMatched ? Compatibility::kIncompatible : Compatibility::kUnknown;
}

SetCheck JudgeSet(const CompatibilitySet& set, std::vector<RuleTrace> trace) {
  SetCheck check{.set = &set};
  if (set.rules.error) return check;
  check.result = Compatibility::kCompatible;
  const std::vector<bool> required = FindRequiredRules(set.rules.rules);
  for (size_t i = 0; i < trace.size(); ++i) {
    if (required[i]) check.result = std::min(check.result, CompatibilityOf(trace[i].outcome));
    check.rules.push_back({set.rules.rules[i].name, required[i], std::move(trace[i])});
  }
  return check;
}

}  // namespace

Result<std::vector<CompatibilitySet>> ParseCompatibility(std::string_view text, const std::string& source) {
  ASSAY_ASSIGN(const std::vector<Value> documents, ParseYaml11(text, source, kUserFileLimits));
  if (documents.size() != 1) return Invalid("{}: holds {} YAML documents; it must hold one", source, documents.size());
  const Field list = MemberInAnyCase(Field(documents.front(), source), "compatibilities");
  ASSAY_TRY(list.Require());
  ASSAY_ASSIGN(const std::vector<Field> items, list.Items());
  if (items.empty() || items.size() > kMaxCompatibilitySets) {
    return list.Reject(fmt::format("must have from 1 to {} sets", kMaxCompatibilitySets));
  }
  std::vector<CompatibilitySet> sets;
  size_t bytes = 0;
  for (const Field& item : items) {
    CompatibilitySet& set = sets.emplace_back();
    set.number = sets.size();
    if (const Status filled = FillCompatibilitySet(item, set); !filled) set.rules.error = filled.error();
    bytes += set.rules.Size();
    if (bytes > kMaxRuleBytes) {
      return list.Reject(fmt::format("its rules would take more than the limit of {} bytes of memory", kMaxRuleBytes));
    }
  }
  return sets;
}

std::vector<SetCheck> CheckCompatibility(const std::vector<CompatibilitySet>& sets, const Features& features) {
  std::vector<const RuleSet*> rules(sets.size());
  std::ranges::transform(sets, rules.begin(), [](const CompatibilitySet& set) { return &set.rules; });
  std::vector<std::vector<RuleTrace>> traces = TraceRuleSets(rules, features);
  std::vector<SetCheck> checks;
  checks.reserve(sets.size());
  for (size_t i = 0; i < sets.size(); ++i) checks.push_back(JudgeSet(sets[i], std::move(traces[i])));
  return checks;
}

Compatibility BestOf(const std::vector<SetCheck>& checks) {
  return checks.empty() ? Compatibility::kUnknown : std::ranges::max_element(checks, {}, &SetCheck::result)->result;
}

}  // namespace assay
