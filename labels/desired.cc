#include "labels/desired.h"

#include <algorithm>

namespace assay {

bool KeyFilter::Allows(std::string_view key) const {
  const auto matches = [key](const std::string& pattern) { return MatchesWildcard(pattern, key); };
  return (include.empty() || std::ranges::any_of(include, matches)) && std::ranges::none_of(exclude, matches);
}

void Desired::Merge(Desired later) {
  for (const auto entries :
       {&Desired::labels, &Desired::annotations, &Desired::resources, &Desired::taints, &Desired::retracted}) {
    (later.*entries).merge(this->*entries);
    this->*entries = std::move(later.*entries);
  }
  undecided.merge(later.undecided);
  std::ranges::move(later.problems, std::back_inserter(problems));
}

bool Desired::IsUndecided(std::string_view origin) const {
  return std::ranges::any_of(undecided,
                             [origin](const std::string& pattern) { return MatchesWildcard(pattern, origin); });
}

StringMap ValuesOf(const Entries& entries) {
  StringMap values;
  for (const auto& [key, entry] : entries) values.emplace_hint(values.end(), key, entry.value);
  return values;
}

}  // namespace assay
