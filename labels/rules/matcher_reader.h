#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "labels/rules/rule.h"
#include "lib/base/field.h"

namespace assay {

enum class RuleDialect {
  kObject,  // As the CRD has it.
  kGroup,   // The same, with vars as the only output.
  kList,    // With the worker's short forms, and keys in any case.
  kWorker,  // The same, and unknown keys are only warned of.
};

// The member whose key is `key` in any case, which is how NFD's worker reads its files.
Field MemberInAnyCase(const Field& field, std::string_view key);

// Reads the conditions of one set's rules.
class MatcherReader {
 public:
  explicit MatcherReader(RuleDialect dialect) : dialect_(dialect) {}

  RuleDialect dialect() const { return dialect_; }
  // Whether the worker's short forms are refused.
  bool is_strict() const { return dialect_ == RuleDialect::kObject || dialect_ == RuleDialect::kGroup; }
  Status CheckKeys(const Field& field, std::initializer_list<std::string_view> keys);

  Result<Matcher> ReadTerms(const Field& list);
  Result<std::vector<Matcher>> ReadMatchAny(const Field& list);
  // The form that NFD dropped in v0.15, as the equal `matchAny`.
  Result<std::vector<Matcher>> ReadMatchOn(const Field& list);

  // Since the last call: the first expression whose values do not suit it, and the keys that were ignored.
  std::optional<Error> TakeFault() { return std::exchange(fault_, {}); }
  std::vector<std::string> TakeWarnings() { return std::exchange(warnings_, {}); }
  size_t pattern_budget() const { return pattern_budget_; }

 private:
  Result<Term> ReadTerm(const Field& field);
  Result<Term> ReadLegacyTerm(const std::string& key, const Field& field);
  Result<Expressions> ReadExpressions(const Field& field);
  Result<Expression> ReadExpression(const Field& field, Operator short_form = Operator::kIn);
  Status ReadValues(const Field& field, std::vector<std::string>& values) const;

  RuleDialect dialect_;
  // In instructions, of which a small pattern counts as 100.
  size_t pattern_budget_ = 200'000;
  std::optional<Error> fault_;
  std::vector<std::string> warnings_;
};

}  // namespace assay
