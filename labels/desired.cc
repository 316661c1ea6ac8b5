#include "labels/desired.h"

#include <algorithm>

#include "base/wildcard_list.h"

namespace assay {

bool KeyFilter::Allows(std::string_view key) const {
  return (include.empty() || MatchesAnyWildcard(include, key)) && !MatchesAnyWildcard(exclude, key);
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

bool Desired::IsUndecided(std::string_view origin) const { return MatchesAnyWildcard(undecided, origin); }

StringMap ValuesOf(const Entries& entries) {
  StringMap values;
  for (const auto& [key, entry] : entries) values.emplace_hint(values.end(), key, entry.value);
  return values;
}

}  // namespace assay
