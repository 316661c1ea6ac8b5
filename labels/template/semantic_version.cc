#include "labels/template/semantic_version.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "labels/template/go_text.h"
#include "lib/base/text.h"

namespace assay::templates {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool IsAllDigits(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kDigits) == std::string_view::npos;
}

bool AreIdentifiers(std::string_view text, bool allow_leading_zeros) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  return std::ranges::all_of(Split(text, '.'), [&](std::string_view part) {
    const bool has_leading_zero = IsAllDigits(part) && part.size() > 1 && part[0] == '0';
    return !part.empty() && std::ranges::all_of(part, allowed) && (allow_leading_zeros || !has_leading_zero);
  });
}

// A version of which only the first numbers may be given.
struct PartialVersion {
  SemanticVersion version;
  size_t numbers_given = 0;
};

std::optional<PartialVersion> ParsePartialVersion(std::string_view text, bool allow_wildcards) {
  PartialVersion partial{{.original = std::string(text)}};
  SemanticVersion& version = partial.version;
  if (text.starts_with('v')) text.remove_prefix(1);
  if (const auto parts = Cut(text, '+')) {
    if (!AreIdentifiers(parts->second, true)) return std::nullopt;
    std::tie(text, version.metadata) = *parts;
  }
  if (const auto parts = Cut(text, '-')) {
    if (!AreIdentifiers(parts->second, false)) return std::nullopt;
    std::tie(text, version.prerelease) = *parts;
  }
  const std::vector<std::string_view> written = Split(text, '.');
  const std::array numbers = {&version.major, &version.minor, &version.patch};
  if (written.size() > numbers.size()) return std::nullopt;
  for (size_t i = 0; i < written.size(); ++i) {
    if (allow_wildcards && (written[i] == "x" || written[i] == "X" || written[i] == "*")) continue;
    const auto number = ParseInteger<int64_t>(written[i]);
    if (!number) return std::nullopt;
    // What follows a wildcard says nothing.
    if (partial.numbers_given == i) *numbers[partial.numbers_given++] = *number;
  }
  return partial;
}

// Numbers come before words.
auto PrereleaseOrder(std::string_view prerelease) {
  std::vector<std::tuple<bool, uint64_t, std::string_view>> order;
  for (const std::string_view part : Split(prerelease, '.')) {
    const auto number = ParseInteger<uint64_t>(part);
    order.emplace_back(!number, number.value_or(0), part);
  }
  return order;
}

struct Constraint {
  std::string_view operation;
  PartialVersion bound;

  // The sign of `version` less the bound, by the first `count` numbers alone.
  int CompareNumbers(const SemanticVersion& version, size_t count) const {
    const std::array ours = {version.major, version.minor, version.patch};
    const std::array theirs = {bound.version.major, bound.version.minor, bound.version.patch};
    for (size_t i = 0; i < count; ++i) {
      if (ours[i] != theirs[i]) return ours[i] < theirs[i] ? -1 : 1;
    }
    return 0;
  }

  // How many numbers "~" holds fixed: the minor one too, if it is given.
  size_t FixedByTilde() const {
    const bool is_zero = CompareNumbers({}, 3) == 0;
    if (is_zero && bound.numbers_given % 3 == 0) return 0;
    return std::min<size_t>(bound.numbers_given, 2);
  }

  // How many "^" does: up to the first that is not zero.
  size_t FixedByCaret() const {
    if (bound.version.major > 0 || bound.numbers_given == 1) return 1;
    return bound.version.minor > 0 || bound.numbers_given == 2 ? 2 : 3;
  }

  bool Excludes(const SemanticVersion& version) const {
    if (bound.numbers_given == 1) return CompareNumbers(version, 1) == 0;
    if (bound.numbers_given == 2)
      return CompareNumbers(version, 2) == 0 && version.prerelease == bound.version.prerelease;
    return CompareVersions(version, bound.version) == 0;
  }

  bool Allows(const SemanticVersion& version) const {
    const int order = CompareVersions(version, bound.version);
    const size_t given = bound.numbers_given;
    if (operation == "!=") return !Excludes(version);
    if (operation == "<") return order < 0;
    if (operation == ">=" || operation == "=>") return order >= 0;
    if (operation == ">") return (given == 1 || given == 2 ? CompareNumbers(version, given) : order) > 0;
    if (operation == "<=" || operation == "=<")
      return (given == 3 ? order : CompareNumbers(version, given == 1 ? 1 : 2)) <= 0;
    if (operation == "^") return order >= 0 && CompareNumbers(version, FixedByCaret()) == 0;
    if (operation.starts_with('~') || given < 3) return order >= 0 && CompareNumbers(version, FixedByTilde()) == 0;
    return order == 0;
  }
};

// Constraints that must all hold, separated by commas or blanks.
std::optional<std::vector<Constraint>> ParseAlternative(std::string_view text) {
  constexpr auto kOperations =
      std::to_array<std::string_view>({"", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^"});
  std::vector<Constraint> constraints;
  bool ends_range = false;
  do {
    TakeAnyOf(text, kWhitespace);
    const std::string_view operation = TakeAnyOf(text, "=!<>~^");
    TakeAnyOf(text, kWhitespace);
    const std::string_view written = text.substr(0, text.find_first_of(", \t\r\n"));
    text.remove_prefix(written.size());
    TakeAnyOf(text, kWhitespace);
    const auto bound = ParsePartialVersion(written, true);
    const bool starts_range = text.starts_with("- ") || text.starts_with("-\t");
    const bool in_range = starts_range || ends_range;
    if (!bound || std::ranges::count(kOperations, operation) == 0 || (in_range && !operation.empty()))
      return std::nullopt;
    constraints.push_back({operation, *bound});
    if (in_range) constraints.back().operation = ends_range ? "<=" : ">=";
    ends_range = starts_range;
    if (starts_range || (text.starts_with(',') && text.size() > 1)) text.remove_prefix(1);
  } while (!text.empty());
  return constraints;
}

}  // namespace

std::string SemanticVersion::ToString() const {
  return fmt::format("{}.{}.{}{}{}", major, minor, patch, prerelease.empty() ? "" : "-" + prerelease,
                     metadata.empty() ? "" : "+" + metadata);
}

Result<SemanticVersion> ParseSemanticVersion(std::string_view text) {
  auto partial = ParsePartialVersion(text, false);
  if (!partial) return Invalid("{} is not a semantic version", Quoted(text));
  return std::move(partial->version);
}

int CompareVersions(const SemanticVersion& a, const SemanticVersion& b) {
  const auto order = [](const SemanticVersion& version) {
    return std::tuple(version.major, version.minor, version.patch, version.prerelease.empty(),
                      PrereleaseOrder(version.prerelease));
  };
  const auto comparison = order(a) <=> order(b);
  if (std::is_eq(comparison)) return 0;
  return std::is_lt(comparison) ? -1 : 1;
}

Result<bool> MeetsConstraints(const SemanticVersion& version, std::string_view constraints) {
  bool met = false;
  for (size_t start = 0; start <= constraints.size();) {
    const size_t end = std::min(constraints.find("||", start), constraints.size());
    const auto alternative = ParseAlternative(constraints.substr(start, end - start));
    if (!alternative) return Invalid("{} is not a version constraint", Quoted(constraints));
    const auto names_prerelease = [](const Constraint& each) { return !each.bound.version.prerelease.empty(); };
    const auto allows = [&version](const Constraint& each) { return each.Allows(version); };
    if (version.prerelease.empty() || std::ranges::any_of(*alternative, names_prerelease)) {
      met = met || std::ranges::all_of(*alternative, allows);
    }
    start = end + 2;
  }
  return met;
}

}  // namespace assay::templates
