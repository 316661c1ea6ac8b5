#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "labels/template/functions.h"
#include "labels/template/go_text.h"
#include "lib/base/text.h"

// As in Sprig, these take any value, and what is no number counts as 0.
namespace assay::templates {
namespace {

int64_t ToInteger(const Datum& value) {
  if (value.integer()) return *value.integer();
  if (value.real()) return std::abs(*value.real()) < 0x1p63 ? static_cast<int64_t>(*value.real()) : 0;
  if (!value.text()) return value.boolean() && value.IsTrue() ? 1 : 0;
  const auto parts = Cut(*value.text(), '.');
  const bool whole = parts && !parts->second.empty() && Trim(parts->second, "0").empty();
  return ParseGoInteger(whole ? parts->first : std::string_view(*value.text())).value_or(0);
}

double ToReal(const Datum& value) {
  if (value.real()) return *value.real();
  return value.text() ? ParseGoReal(*value.text()).value_or(0) : static_cast<double>(ToInteger(value));
}

// Unsigned, so that it wraps round as Go's integers do.
template <class Operation>
Answer Fold(const Call& call, uint64_t start, size_t from) {
  for (const Datum& operand : call.From(from)) start = Operation()(start, static_cast<uint64_t>(ToInteger(operand)));
  return static_cast<int64_t>(start);
}

Answer Subtract(const Call& call) { return Fold<std::minus<>>(call, static_cast<uint64_t>(ToInteger(call[0])), 1); }

Answer Divide(const Call& call, bool remainder) {
  const int64_t dividend = ToInteger(call[0]);
  const int64_t divisor = ToInteger(call[1]);
  if (divisor == 0) return Invalid("division by zero");
  // The lowest integer over -1 would trap.
  if (divisor == -1) return remainder ? 0 : static_cast<int64_t>(0 - static_cast<uint64_t>(dividend));
  return remainder ? dividend % divisor : dividend / divisor;
}

template <class Operation>
Answer FoldReals(const Call& call) {
  double total = ToReal(call[0]);
  for (const Datum& operand : call.From(1)) total = Operation()(total, ToReal(operand));
  if (!std::isfinite(total)) return Invalid("the result is not a finite number");
  // Sprig reckons in decimals, where 0.1 + 0.2 is 0.3.
  return ParseGoReal(fmt::format("{:.15g}", total)).value_or(total);
}

template <class Convert>
Answer Extreme(const Call& call, Convert convert, bool greatest) {
  const auto [least, most] = std::ranges::minmax_element(call.arguments, {}, convert);
  return convert(greatest ? *most : *least);
}

// round NUMBER PLACES [THRESHOLD]. As in Sprig, a negative number is always rounded down.
Answer Round(const Call& call) {
  const double scale = std::pow(10, static_cast<double>(call.Integer(1)));
  const double scaled = ToReal(call[0]) * scale;
  const double threshold = call.arguments.size() > 2 ? ToReal(call[2]) : 0.5;
  return (scaled - std::trunc(scaled) >= threshold ? std::ceil(scaled) : std::floor(scaled)) / scale;
}

Answer AddOneReal(const Call& call) {
  const List operands = {call[0], 1.0};
  return FoldReals<std::plus<>>({operands, call.budget, call.patterns});
}

// Seconds as Go prints a duration: "1h0m5s".
Answer DurationText(const Call& call) {
  const int64_t seconds = call[0].text() ? ParseDecimal(call.Text(0)).value_or(0) : ToInteger(call[0]);
  const uint64_t size = seconds < 0 ? 0 - static_cast<uint64_t>(seconds) : static_cast<uint64_t>(seconds);
  std::string text = seconds < 0 ? "-" : "";
  if (size >= 3600) text += fmt::format("{}h", size / 3600);
  if (size >= 60) text += fmt::format("{}m", size / 60 % 60);
  return text + fmt::format("{}s", size % 60);
}

// "50h" is "2d": the count of the largest unit that the duration exceeds.
Answer RoundedDuration(const Call& call) {
  using std::chrono::hours;
  using std::chrono::nanoseconds;
  constexpr auto kUnits = std::to_array<std::pair<nanoseconds, std::string_view>>({{hours(24 * 365), "y"},
                                                                                   {hours(24 * 30), "mo"},
                                                                                   {hours(24), "d"},
                                                                                   {hours(1), "h"},
                                                                                   {std::chrono::minutes(1), "m"},
                                                                                   {std::chrono::seconds(1), "s"}});
  const nanoseconds length = call[0].text() ? ParseDuration(Trim(call.Text(0), "+-")).value_or(nanoseconds())
                                            : nanoseconds(ToInteger(call[0]));
  for (const auto& [unit, suffix] : kUnits) {
    if (length > unit || length < -unit) return fmt::format("{}{}", std::abs(length / unit), suffix);
  }
  return "0s";
}

constexpr auto kNumberFunctions = std::to_array<Function>({
    {"atoi", "s", [](const Call& c) -> Answer { return ParseDecimal(c.Text(0)).value_or(0); }},
    {"int", "a", [](const Call& c) -> Answer { return ToInteger(c[0]); }},
    {"int64", "a", [](const Call& c) -> Answer { return ToInteger(c[0]); }},
    {"float64", "a", [](const Call& c) -> Answer { return ToReal(c[0]); }},
    {"add", "a*", [](const Call& c) { return Fold<std::plus<>>(c, 0, 0); }},
    {"add1", "a", [](const Call& c) { return Fold<std::plus<>>(c, 1, 0); }},
    {"sub", "aa", Subtract},
    {"mul", "aa*", [](const Call& c) { return Fold<std::multiplies<>>(c, 1, 0); }},
    {"div", "aa", [](const Call& c) { return Divide(c, false); }},
    {"mod", "aa", [](const Call& c) { return Divide(c, true); }},
    {"max", "aa*", [](const Call& c) { return Extreme(c, ToInteger, true); }},
    {"min", "aa*", [](const Call& c) { return Extreme(c, ToInteger, false); }},
    {"addf", "aa*", FoldReals<std::plus<>>},
    {"subf", "aa*", FoldReals<std::minus<>>},
    {"mulf", "aa*", FoldReals<std::multiplies<>>},
    {"divf", "aa*", FoldReals<std::divides<>>},
    {"maxf", "aa*", [](const Call& c) { return Extreme(c, ToReal, true); }},
    {"minf", "aa*", [](const Call& c) { return Extreme(c, ToReal, false); }},
    {"floor", "a", [](const Call& c) -> Answer { return std::floor(ToReal(c[0])); }},
    {"ceil", "a", [](const Call& c) -> Answer { return std::ceil(ToReal(c[0])); }},
    {"round", "aia*", Round},
    {"add1f", "a", AddOneReal},
    {"biggest", "aa*", [](const Call& c) { return Extreme(c, ToInteger, true); }},
    {"toDecimal", "a", [](const Call& c) -> Answer { return ParseInteger<int64_t>(c[0].ToText(), 8).value_or(0); }},
    {"duration", "a", DurationText},
    {"durationRound", "a", RoundedDuration},
});

}  // namespace

std::span<const Function> NumberFunctions() { return kNumberFunctions; }

}  // namespace assay::templates
