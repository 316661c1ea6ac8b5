#include "labels/rules/match.h"

#include <algorithm>

#include "labels/rules/near_miss.h"

namespace assay {
namespace {

using templates::Dict;

template <class Map>
const Map::mapped_type* Find(const Map* map, std::string_view key) {
  if (!map) return nullptr;
  const auto found = map->find(key);
  return found == map->end() ? nullptr : &found->second;
}

Result<bool> TestElement(const Expression& expression, const std::string* value) {
  return value ? expression.Test(*value) : expression.TestPresence(false);
}

// `flags` and `attributes` are those of a feature, or of one instance. Either may be null.
std::string Mismatch(std::string_view element, const StringSet* flags, const StringMap* attributes,
                     const Expression& wanted) {
  const std::string* value = Find(attributes, element);
  const char* without_value = flags && flags->contains(element) ? "a flag" : "absent";
  return fmt::format("{} is {}, wanted {}{}", Printable(element), value ? Quoted(*value) : without_value,
                     wanted.Describe(),
                     value ? HintForValue(wanted, *value) : HintForElement(element, flags, attributes));
}

// How far an instance is from passing. A miss in spelling alone counts less, so that its hint is the one shown.
size_t DistanceOf(const StringMap& instance, const Expressions& expressions) {
  size_t distance = 0;
  for (const auto& [element, expression] : expressions) {
    const std::string* value = Find(&instance, element);
    if (TestElement(expression, value).value_or(true)) continue;
    distance += value && IsNearMiss(expression, *value) ? 1 : expressions.size() + 1;
  }
  return distance;
}

constexpr size_t kNameBytesShown = 120;

std::string_view ElementName(const std::string& flag) { return flag; }
std::string_view ElementName(const StringMap::value_type& attribute) { return attribute.first; }

// As many as a message can show.
template <class Elements>
void AddFirstNames(const Elements* elements, StringSet& names) {
  if (!elements) return;
  size_t bytes = 0;
  for (auto next = elements->begin(); next != elements->end() && bytes <= 2 * kNameBytesShown; ++next) {
    names.emplace(ElementName(*next));
    bytes += ElementName(*next).size() + 2;
  }
}

// Matches one term. Each step records a failure in `match_`, and the items go on after one.
class TermMatcher {
 public:
  TermMatcher(const FeatureView& feature, bool with_items, MissDetail detail)
      : feature_(feature), with_items_(with_items), detail_(detail) {}

  TermMatch Run(const Term& term) && {
    if (term.expressions) MatchExpressions(*term.expressions);
    if (term.name) MatchNames(*term.name);
    return std::move(match_);
  }

 private:
  void Record(MatchOutcome outcome, std::string reason) {
    const bool another_miss = outcome == MatchOutcome::kMiss && match_.outcome == MatchOutcome::kMiss;
    if (another_miss && detail_ == MissDetail::kEvery) match_.reason += "; " + reason;
    if (outcome <= match_.outcome) return;
    match_.outcome = outcome;
    match_.reason = std::move(reason);
  }

  bool Passes(const Result<bool>& test, std::string_view element) {
    if (!test) Record(MatchOutcome::kError, fmt::format("{}: {}", Printable(element), test.error().message));
    return test && *test;
  }

  void AddFlag(const std::string& name) {
    if (with_items_) match_.items.emplace_back(Dict{{"Name", name}});
  }
  void AddAttribute(const std::string& name, const std::string& value) {
    if (with_items_) match_.items.emplace_back(Dict{{"Name", name}, {"Value", value}});
  }
  void AddInstance(const StringMap& attributes) {
    if (with_items_) match_.items.emplace_back(Dict(attributes.begin(), attributes.end()));
  }

  // Where a feature has instances and other elements too, either half is enough.
  void MatchExpressions(const Expressions& expressions) {
    const bool has_elements = feature_.flags || feature_.attributes;
    if (has_elements) {
      for (const auto& [element, expression] : expressions) MatchElement(element, expression);
    }
    if (!feature_.instances || match_.outcome == MatchOutcome::kError) return;
    const bool elements_match = has_elements && match_.outcome == MatchOutcome::kMatch;
    if (!elements_match) match_ = {};
    match_.items_partial = feature_.partial;
    if (!MatchInstances(expressions) && !elements_match && match_.outcome == MatchOutcome::kMatch) {
      Record(MatchOutcome::kMiss, DescribeClosest(expressions));
    }
  }

  void MatchElement(const std::string& element, const Expression& expression) {
    if (feature_.IsUndecided(element)) {
      Record(MatchOutcome::kUnknown, fmt::format("{} comes from a rule that is undecided", Printable(element)));
      return;
    }
    const std::string* value = Find(feature_.attributes, element);
    const bool flag = feature_.flags && feature_.flags->contains(element);
    const Result<bool> of_flag = feature_.flags ? expression.TestPresence(flag) : false;
    const Result<bool> of_attribute = feature_.attributes ? TestElement(expression, value) : false;
    const bool as_flag = Passes(of_flag, element);
    const bool as_attribute = Passes(of_attribute, element);
    if (!of_flag || !of_attribute) return;
    const bool misses = expression.op == Operator::kDoesNotExist ? flag || value : !as_flag && !as_attribute;
    if (misses) {
      Record(MatchOutcome::kMiss, Mismatch(element, feature_.flags, feature_.attributes, expression));
    }
    if (as_flag) AddFlag(element);
    if (as_attribute) AddAttribute(element, value ? *value : "");
  }

  bool MatchInstances(const Expressions& expressions) {
    bool any = false;
    for (const StringMap& instance : *feature_.instances) {
      const auto test = [&instance](const auto& each) { return TestElement(each.second, Find(&instance, each.first)); };
      // A miss comes before an error, so that the order of the expressions does not matter.
      if (!std::ranges::all_of(expressions, [&](const auto& each) { return test(each).value_or(true); })) continue;
      if (!std::ranges::all_of(expressions, [&](const auto& each) { return Passes(test(each), each.first); })) continue;
      AddInstance(instance);
      any = true;
    }
    return any;
  }

  std::string DescribeClosest(const Expressions& expressions) const {
    if (feature_.instances->empty()) return "there are no instances";
    const auto distance = [&expressions](const StringMap& instance) { return DistanceOf(instance, expressions); };
    const StringMap& closest = *std::ranges::min_element(*feature_.instances, {}, distance);
    std::vector<std::string> reasons;
    for (const auto& [element, expression] : expressions) {
      if (TestElement(expression, Find(&closest, element)).value_or(true)) continue;
      reasons.push_back(Mismatch(element, nullptr, &closest, expression));
    }
    const size_t count = feature_.instances->size();
    return fmt::format("{} {}",
                       count == 1 ? "in its only instance" : fmt::format("in the closest of {} instances", count),
                       Join(reasons, "; "));
  }

  // Adds those of `elements` whose names pass. The feature "rule.matched" grows with each rule, so this looks at as few
  // as it can.
  template <class Elements>
  void FindNames(const Elements* elements, const Expression& expression, bool skip_undecided, StringSet& passing) {
    if (!elements) return;
    const auto counts = [&](std::string_view name) { return !skip_undecided || !feature_.IsUndecided(name); };
    if (expression.op == Operator::kIn && !expression.fault) {
      for (const std::string& name : expression.values) {
        if (elements->contains(name) && counts(name)) passing.insert(name);
      }
      return;
    }
    // An ordering operator fails on any name that is no number, so it must see them all.
    const bool one_is_enough = !with_items_ && expression.op < Operator::kGt;
    for (const auto& element : *elements) {
      if (one_is_enough && !passing.empty()) return;
      const std::string_view name = ElementName(element);
      ++match_.names_tested;
      if (counts(name) && Passes(expression.Test(name), "matchName")) passing.emplace(name);
    }
  }

  std::string DescribeNames() const {
    StringSet names;
    AddFirstNames(feature_.flags, names);
    AddFirstNames(feature_.attributes, names);
    if (feature_.instances) {
      for (const StringMap& instance : *feature_.instances) AddFirstNames(&instance, names);
    }
    const std::string all = Join(names, ", ");
    return Printable(Truncate(all, kNameBytesShown)) + (all.size() > kNameBytesShown ? "..." : "");
  }

  void MatchNames(const Expression& expression) {
    StringSet names;
    FindNames(feature_.flags, expression, true, names);
    FindNames(feature_.attributes, expression, true, names);
    for (const std::string& name : names) {
      if (feature_.flags && feature_.flags->contains(name)) AddFlag(name);
      if (const std::string* value = Find(feature_.attributes, name)) AddAttribute(name, *value);
    }
    bool any = !names.empty();
    for (size_t i = 0; feature_.instances && i < feature_.instances->size(); ++i) {
      StringSet attributes;
      FindNames(&(*feature_.instances)[i], expression, false, attributes);
      if (attributes.empty()) continue;
      any = true;
      AddInstance((*feature_.instances)[i]);
    }
    StringSet undecided_names;
    FindNames(feature_.undecided, expression, false, undecided_names);
    match_.items_partial = match_.items_partial || feature_.partial || !undecided_names.empty();
    if (any || match_.outcome == MatchOutcome::kError) return;
    if (!undecided_names.empty()) {
      Record(MatchOutcome::kUnknown, "matchName depends on a rule that is undecided");
      return;
    }
    Record(MatchOutcome::kMiss,
           fmt::format("no name is {} among [{}]{}", expression.Describe(), DescribeNames(), HintForNames(expression)));
  }

  std::string HintForNames(const Expression& expression) const {
    if (expression.op != Operator::kIn) return "";
    for (const std::string& name : expression.values) {
      if (std::string hint = HintForElement(name, feature_.flags, feature_.attributes); !hint.empty()) return hint;
    }
    return "";
  }

  const FeatureView& feature_;
  bool with_items_;
  MissDetail detail_;
  TermMatch match_;
};

bool ReliesOnAbsence(const Term& term) {
  return term.expressions && std::ranges::any_of(*term.expressions, [](const auto& each) {
           return each.second.op == Operator::kDoesNotExist;
         });
}

}  // namespace

bool FeatureView::IsLeftOut(const Term& term) const {
  if (known == nullptr) return false;
  if (term.name) {
    const auto is_left_out = [this](const std::string& name) { return IsLeftOut(name); };
    if (term.name->op != Operator::kIn || std::ranges::any_of(term.name->values, is_left_out)) return true;
  }
  if (!term.expressions || term.expressions->empty()) return !term.name;
  return std::ranges::any_of(*term.expressions, [this](const auto& each) { return IsLeftOut(each.first); });
}

FeatureView ViewOf(const Features& features, std::string_view name) {
  return {Find(&features.flags, name),
          Find(&features.attributes, name),
          Find(&features.instances, name),
          features.IsUnknown(name),
          nullptr,
          Find(&features.known_elements, name)};
}

TermMatch MatchTerm(const Term& term, const FeatureView& feature, bool with_items, MissDetail detail) {
  TermMatch match = feature.exists() ? TermMatcher(feature, with_items, detail).Run(term)
                                     : TermMatch{MatchOutcome::kMiss, "this machine does not have the feature"};
  if (feature.partial && (match.outcome != MatchOutcome::kMatch || ReliesOnAbsence(term))) {
    return {.outcome = MatchOutcome::kUnknown,
            .reason = "unknown, since the feature is not known in full",
            .names_tested = match.names_tested};
  }
  return match;
}

std::optional<Reference> ParseReference(std::string_view value) {
  if (!value.starts_with('@')) return std::nullopt;
  const auto source = Cut(value, '.');
  const auto name = source ? Cut(source->second, '.') : std::nullopt;
  if (!name) return std::nullopt;
  return Reference{value.substr(1, source->first.size() + name->first.size()), name->second};
}

}  // namespace assay
