#include "labels/rules/matcher_reader.h"

#include <algorithm>

#include "lib/base/yaml.h"

namespace assay {
namespace {

// The old form saw "true" for a kernel option that is "y" or "m".
void AcceptBuiltInAndModule(Expression& expression) {
  if (expression.op == Operator::kIsTrue && !expression.fault) expression = {Operator::kIn, {"true"}};
  if (std::ranges::find(expression.values, "true") == expression.values.end()) return;
  expression.values.insert(expression.values.end(), {"y", "m"});
}

}  // namespace

Field MemberInAnyCase(const Field& field, std::string_view key) {
  for (const Value::Member& member : field.value().members()) {
    if (member.key.size() == key.size() && Lower(member.key) == Lower(key)) return field[member.key];
  }
  return field[key];
}

Status MatcherReader::CheckKeys(const Field& field, std::initializer_list<std::string_view> keys) {
  if (is_strict() || !field.value().is_map()) return field.AllowKeys(keys);
  for (const Value::Member& member : field.value().members()) {
    if (std::ranges::find(keys, Lower(member.key), Lower) != keys.end()) continue;
    const Failure unknown = field[member.key].Reject("unknown key; the keys here are " + Join(keys, ", "));
    if (dialect_ != RuleDialect::kWorker) return unknown;
    warnings_.push_back(unknown.value().message);
  }
  return {};
}

Result<Matcher> MatcherReader::ReadTerms(const Field& list) {
  ASSAY_ASSIGN(const auto items, list.Items());
  Matcher terms;
  for (const Field& item : items) {
    ASSAY_ASSIGN(terms.emplace_back(), ReadTerm(item));
  }
  return terms;
}

Result<std::vector<Matcher>> MatcherReader::ReadMatchAny(const Field& list) {
  ASSAY_ASSIGN(const auto items, list.Items());
  std::vector<Matcher> matchers;
  for (const Field& item : items) {
    ASSAY_TRY(CheckKeys(item, {"matchFeatures"}));
    const Field terms = MemberInAnyCase(item, "matchFeatures");
    // The key with nothing after it is an empty list.
    const auto is_key = [](const Value::Member& member) { return Lower(member.key) == "matchfeatures"; };
    if (std::ranges::none_of(item.value().members(), is_key)) ASSAY_TRY(terms.Require());
    ASSAY_ASSIGN(matchers.emplace_back(), ReadTerms(terms));
  }
  return matchers;
}

Result<std::vector<Matcher>> MatcherReader::ReadMatchOn(const Field& list) {
  ASSAY_ASSIGN(const auto items, list.Items());
  std::vector<Matcher> matchers;
  for (const Field& item : items) {
    ASSAY_ASSIGN(const auto members, item.Members());
    Matcher& terms = matchers.emplace_back();
    for (const auto& [key, member] : members) {
      ASSAY_ASSIGN(terms.emplace_back(), ReadLegacyTerm(Lower(key), member));
    }
  }
  return matchers;
}

Result<Term> MatcherReader::ReadLegacyTerm(const std::string& key, const Field& field) {
  static const StringMap kFeatures = {
      {"pciid", "pci.device"}, {"usbid", "usb.device"},      {"loadedkmod", "kernel.loadedmodule"},
      {"cpuid", "cpu.cpuid"},  {"kconfig", "kernel.config"}, {"nodename", "system.name"}};
  const auto feature = kFeatures.find(key);
  if (feature == kFeatures.end()) {
    return field.Reject("unknown key; the keys here are pciId, usbId, loadedKMod, cpuId, kConfig, nodename");
  }
  if (!field.present()) return field.Reject("is empty; indent what belongs to it");
  Expressions expressions;
  if (key == "nodename") {
    ASSAY_ASSIGN(expressions[key], ReadExpression(field, Operator::kInRegexp));
  } else {
    ASSAY_ASSIGN(expressions, ReadExpressions(field));
  }
  if (key == "kconfig") {
    for (auto& option : expressions) AcceptBuiltInAndModule(option.second);
  }
  return Term{feature->second, std::move(expressions)};
}

Result<Term> MatcherReader::ReadTerm(const Field& field) {
  ASSAY_TRY(CheckKeys(field, {"feature", "matchExpressions", "matchName"}));
  Term term;
  const Field feature = MemberInAnyCase(field, "feature");
  ASSAY_TRY(feature.Require());
  ASSAY_TRY(feature.Read(term.feature));
  if (const Field expressions = MemberInAnyCase(field, "matchExpressions"); expressions.present()) {
    ASSAY_ASSIGN(term.expressions, ReadExpressions(expressions));
  }
  if (const Field name = MemberInAnyCase(field, "matchName"); name.present()) {
    ASSAY_ASSIGN(term.name, ReadExpression(name));
  }
  return term;
}

Result<Expressions> MatcherReader::ReadExpressions(const Field& field) {
  Expressions expressions;
  if (!is_strict() && field.value().is_list()) {
    std::vector<std::string> items;
    ASSAY_TRY(field.Read(items));
    for (const std::string& item : items) {
      const auto parts = Cut(item, '=');
      expressions[parts ? std::string(parts->first) : item] =
          parts ? Expression{Operator::kIn, {std::string(parts->second)}} : Expression{Operator::kExists};
    }
    return expressions;
  }
  ASSAY_ASSIGN(const auto members, field.Members());
  for (const auto& [element, member] : members) {
    ASSAY_ASSIGN(expressions[element], ReadExpression(member));
  }
  return expressions;
}

Result<Expression> MatcherReader::ReadExpression(const Field& field, Operator short_form) {
  Expression expression;
  if (field.value().is_map()) {
    ASSAY_TRY(CheckKeys(field, {"op", "value", "type"}));
    const Field op = MemberInAnyCase(field, "op");
    ASSAY_TRY(op.Require());
    const auto& names = OperatorNames();
    const auto name = std::ranges::find(names, op.value().text());
    if (name == names.end()) {
      return op.Reject(
          fmt::format("{} is not an operator; there are {}", Quoted(op.value().text()), Join(names, ", ")));
    }
    expression.op = static_cast<Operator>(name - names.begin());
    ASSAY_TRY(ReadValues(MemberInAnyCase(field, "value"), expression.values));
    ASSAY_TRY(MemberInAnyCase(field, "type").Read(expression.type));
  } else if (is_strict()) {
    return field.Reject(R"(expected a map such as {op: In, value: ["a"]})");
  } else if (field.present()) {
    expression.op = short_form;
    ASSAY_TRY(ReadValues(field, expression.values));
  }
  if (const Status prepared = expression.Prepare(pattern_budget_); !prepared && !fault_) {
    fault_ = field.Reject(prepared.error().message).value();
  }
  return expression;
}

Status MatcherReader::ReadValues(const Field& field, std::vector<std::string>& values) const {
  if (!is_strict() && field.value().is_scalar()) return field.Read(values.emplace_back());
  ASSAY_TRY(field.Read(values));
  // NFD refuses [y] or takes it for true, but whoever matches a kernel option means the letter.
  for (const Value& item : field.value().items()) {
    if (const auto truth = AsYaml11Boolean(item)) values.emplace_back(*truth ? "true" : "false");
  }
  return {};
}

}  // namespace assay
