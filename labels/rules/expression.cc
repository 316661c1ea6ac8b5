#include "labels/rules/expression.h"

#include <algorithm>

#include "labels/template/go_text.h"
#include "lib/base/short_list.h"
#include "lib/base/text.h"

namespace assay {
namespace {

// What a small pattern really takes, counted in instructions.
constexpr size_t kLeastPatternSize = 100;
constexpr size_t kValuesShown = 8;

// A number is a version of one part, so both compare alike.
using Ordinal = std::vector<int64_t>;

std::optional<Ordinal> ParseVersion(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  Ordinal parts;
  for (const std::string_view part : Split(text.substr(0, text.find_first_of("-+_~")), '.')) {
    const auto number = ParseInteger<int64_t>(part);
    if (!number) return std::nullopt;
    parts.push_back(*number);
  }
  while (!parts.empty() && parts.back() == 0) parts.pop_back();
  return parts;
}

Result<Ordinal> ParseOrdinal(std::string_view text, std::string_view type) {
  if (!type.empty()) {
    if (auto version = ParseVersion(text)) return *std::move(version);
    return Invalid("{} is not a version", Quoted(text));
  }
  if (const auto number = templates::ParseDecimal(text)) return Ordinal{*number};
  if (Lower(text).starts_with("0x")) return Invalid("{} is not a whole number; write it in decimal", Quoted(text));
  return Invalid("{} is not a whole number{}", Quoted(text), ParseVersion(text) ? "; add type: version" : "");
}

std::string_view NameOf(Operator op) { return OperatorNames()[static_cast<size_t>(op)]; }

Status CheckBounds(const Expression& expression, size_t count) {
  if (expression.values.size() != count) {
    return Invalid("{} takes {}, not {}", NameOf(expression.op), count == 1 ? "one value" : "two values",
                   expression.values.size());
  }
  if (!expression.type.empty() && expression.type != "version") {
    return Invalid("type {} is unknown; leave it out or write version", Quoted(expression.type));
  }
  ASSAY_ASSIGN(const Ordinal low, ParseOrdinal(expression.values.front(), expression.type));
  ASSAY_ASSIGN(const Ordinal high, ParseOrdinal(expression.values.back(), expression.type));
  const bool empty_range = low > high || (low == high && expression.op == Operator::kGtLt);
  if (expression.type.empty() && empty_range) return Invalid("the first value must be below the second");
  return {};
}

Result<bool> IsWithinBounds(const Expression& expression, std::string_view text) {
  ASSAY_ASSIGN(const Ordinal value, ParseOrdinal(text, expression.type));
  ASSAY_ASSIGN(const Ordinal first, ParseOrdinal(expression.values.front(), expression.type));
  ASSAY_ASSIGN(const Ordinal last, ParseOrdinal(expression.values.back(), expression.type));
  switch (expression.op) {
    case Operator::kGt:
      return value > first;
    case Operator::kGe:
      return value >= first;
    case Operator::kLt:
      return value < first;
    case Operator::kLe:
      return value <= first;
    case Operator::kGtLt:
      return first < value && value < last;
    default:
      return first <= value && value <= last;
  }
}

Status CompilePatterns(Expression& expression, size_t& budget) {
  for (const std::string& text : expression.values) {
    if (budget == 0) return Invalid("these rules hold more patterns than the limit allows; split them up");
    auto pattern = Pattern::Compile(text);
    budget -= std::min(budget, std::max(kLeastPatternSize, pattern ? pattern->size() : text.size()));
    if (!pattern) return Failure(pattern.error());
    expression.patterns.push_back(std::move(*pattern));
  }
  return {};
}

}  // namespace

const std::vector<std::string_view>& OperatorNames() {
  static const std::vector<std::string_view> kNames = {
      "Exists", "DoesNotExist", "In", "NotIn", "InRegexp", "IsTrue", "IsFalse", "Gt", "Ge", "Lt", "Le", "GtLt", "GeLe"};
  return kNames;
}

Status Expression::Prepare(size_t& pattern_budget) {
  using enum Operator;
  Status checked;
  if (op == kIn || op == kNotIn || op == kInRegexp) {
    if (values.empty()) checked = Invalid("{} needs at least one value", NameOf(op));
    if (checked && op == kInRegexp) checked = CompilePatterns(*this, pattern_budget);
  } else if (op >= kGt) {
    checked = CheckBounds(*this, op >= kGtLt ? 2 : 1);
  } else if (!values.empty()) {
    checked = Invalid("{} takes no value", NameOf(op));
  }
  if (!checked) fault = checked.error();
  return checked;
}

Result<bool> Expression::Test(std::string_view value) const {
  if (fault) return Failure(*fault);
  switch (op) {
    case Operator::kExists:
    case Operator::kDoesNotExist:
      return TestPresence(true);
    case Operator::kIn:
    case Operator::kNotIn:
      return (std::ranges::find(values, value) != values.end()) == (op == Operator::kIn);
    case Operator::kInRegexp:
      return std::ranges::any_of(patterns, [value](const Pattern& pattern) { return pattern.Matches(value); });
    case Operator::kIsTrue:
      return value == "true";
    case Operator::kIsFalse:
      return value == "false";
    default:
      return IsWithinBounds(*this, value);
  }
}

Result<bool> Expression::TestPresence(bool present) const {
  if (op != Operator::kExists && op != Operator::kDoesNotExist) return false;
  if (fault) return Failure(*fault);
  return present == (op == Operator::kExists);
}

std::string Expression::Describe() const {
  if (values.empty()) return std::string(NameOf(op));
  std::vector<std::string> shown;
  const size_t count = ItemsToShow(values.size(), kValuesShown);
  shown.reserve(count + 1);
  for (size_t i = 0; i < count; ++i) shown.push_back(Quoted(values[i]));
  if (count < values.size()) shown.push_back(fmt::format("and {} more", values.size() - count));
  return fmt::format("{} [{}]", NameOf(op), Join(shown, ", "));
}

}  // namespace assay
