#include "labels/desired.h"

#include <algorithm>
#include <tuple>

#include "lib/base/wildcard_list.h"

namespace assay {

std::string_view KeyKindName(KeyKind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"label", "annotation", "resource", "taint"};
  return kNames.at(static_cast<size_t>(kind));
}

const Entries& Desired::Of(KeyKind kind) const {
  constexpr std::array kMembers = {&Desired::labels, &Desired::annotations, &Desired::resources, &Desired::taints};
  return this->*kMembers.at(static_cast<size_t>(kind));
}

bool KeyFilter::Allows(std::string_view key) const {
  return (include.empty() || MatchesAnyWildcard(include, key)) && !MatchesAnyWildcard(exclude, key);
}

void Desired::Merge(Desired later) {
  for (const auto entries :
       {&Desired::labels, &Desired::annotations, &Desired::resources, &Desired::taints, &Desired::retracted}) {
    (later.*entries).merge(this->*entries);
    this->*entries = std::move(later.*entries);
  }
  incomplete_sources.Merge(std::move(later.incomplete_sources));
  unmatched.merge(later.unmatched);
  in_doubt.merge(later.in_doubt);
  false_labels.merge(later.false_labels);
  spared.merge(later.spared);
  if (later.setting_vars && !setting_vars) setting_vars.emplace();
  if (later.setting_vars) setting_vars->merge(*later.setting_vars);
  std::ranges::move(later.problems, std::back_inserter(problems));
}

std::vector<Problem> InterleaveByOrigin(std::vector<Problem> problems) {
  std::ranges::sort(problems);
  problems.erase(std::ranges::unique(problems).begin(), problems.end());
  std::map<std::string_view, size_t> seen_of_origin;
  std::map<std::string_view, size_t> seen_of_kind;
  std::vector<std::tuple<size_t, size_t, size_t>> ranks;
  for (const Problem& problem : problems) {
    const std::string_view origin = problem.origin;
    ranks.emplace_back(seen_of_origin[origin]++, seen_of_kind[origin.substr(0, origin.find('/'))]++, ranks.size());
  }
  std::ranges::sort(ranks);
  std::vector<Problem> ordered;
  ordered.reserve(problems.size());
  for (const auto& [of_origin, of_kind, index] : ranks) ordered.push_back(std::move(problems[index]));
  return ordered;
}

StringMap ValuesOf(const Entries& entries) {
  StringMap values;
  for (const auto& [key, entry] : entries) values.emplace_hint(values.end(), key, entry.value);
  return values;
}

}  // namespace assay
