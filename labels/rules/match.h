#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "labels/rules/rule.h"
#include "labels/template/datum.h"
#include "probes/features.h"

namespace assay {

// One feature's elements. A type that the feature does not have is null.
struct FeatureView {
  const StringSet* flags = nullptr;
  const StringMap* attributes = nullptr;
  const std::vector<StringMap>* instances = nullptr;
  // The elements are true, but some may be missing.
  bool partial = false;
  // Elements of which nothing can be said.
  const StringSet* undecided = nullptr;
  // As in Features::known_elements. Null if all are known.
  const StringSet* known = nullptr;

  bool exists() const { return flags || attributes || instances; }
  bool IsUndecided(std::string_view element) const { return undecided && undecided->contains(element); }
  bool IsLeftOut(std::string_view element) const { return known && !known->contains(element); }
  // Whether the term looks at more than the known elements.
  bool IsLeftOut(const Term& term) const;
};

FeatureView ViewOf(const Features& features, std::string_view name);

// In rising order of weight: of several conditions that must all hold, the heaviest outcome counts.
enum class MatchOutcome { kMatch, kUnknown, kError, kMiss };

struct TermMatch {
  MatchOutcome outcome = MatchOutcome::kMatch;
  // For any outcome but a match.
  std::string reason;
  // The matching elements, as templates see it.
  templates::List items;
  // More items might match if the feature were known in full.
  bool items_partial = false;
  // The work that `matchName` took.
  size_t names_tested = 0;
};

// How much a reason names. The first miss is enough to decide, and is quicker to find.
enum class MissDetail { kFirst, kEvery };

// Gathers items only if `with_items`.
TermMatch MatchTerm(const Term& term, const FeatureView& feature, bool with_items,
                    MissDetail detail = MissDetail::kFirst);

// "@SOURCE.FEATURE.ELEMENT"
struct Reference {
  std::string_view feature;
  std::string_view element;
};
std::optional<Reference> ParseReference(std::string_view value);

}  // namespace assay
