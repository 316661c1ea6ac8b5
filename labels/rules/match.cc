#include "labels/rules/match.h"

#include <algorithm>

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

std::string Mismatch(std::string_view element, const std::string* value, bool flag, const Expression& wanted) {
  const char* without_value = flag ? "a flag" : "absent";
  return fmt::format("{} is {}, wanted {}", Printable(element), value ? Quoted(*value) : without_value,
                     wanted.Describe());
}

// Matches one term. Each step records a failure in `match_`, and the items go on after one.
class TermMatcher {
 public:
  TermMatcher(const FeatureView& feature, bool with_items) : feature_(feature), with_items_(with_items) {}

  TermMatch Run(const Term& term) && {
    if (term.expressions) MatchExpressions(*term.expressions);
    if (term.name) MatchNames(*term.name);
    return std::move(match_);
  }

 private:
  void Record(Outcome outcome, std::string reason) {
    if (outcome <= match_.outcome) return;
    match_.outcome = outcome;
    match_.reason = std::move(reason);
  }

  bool Holds(const Result<bool>& test, std::string_view element) {
    if (!test) Record(Outcome::kError, fmt::format("{}: {}", Printable(element), test.error().message));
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
    if (!feature_.instances || match_.outcome == Outcome::kError) return;
    const bool elements_match = has_elements && match_.outcome == Outcome::kMatch;
    if (!elements_match) match_ = {};
    match_.items_partial = feature_.partial;
    if (!MatchInstances(expressions) && !elements_match && match_.outcome == Outcome::kMatch) {
      Record(Outcome::kMiss, DescribeClosest(expressions));
    }
  }

  void MatchElement(const std::string& element, const Expression& expression) {
    if (feature_.IsDoubtful(element)) {
      Record(Outcome::kUnknown, fmt::format("{} comes from a rule that is undecided", Printable(element)));
      return;
    }
    const std::string* value = Find(feature_.attributes, element);
    const bool flag = feature_.flags && feature_.flags->contains(element);
    const Result<bool> of_flag = feature_.flags ? expression.TestPresence(flag) : false;
    const Result<bool> of_attribute = feature_.attributes ? TestElement(expression, value) : false;
    const bool as_flag = Holds(of_flag, element);
    const bool as_attribute = Holds(of_attribute, element);
    if (!of_flag || !of_attribute) return;
    if (expression.op == Operator::kDoesNotExist ? flag || value : !as_flag && !as_attribute) {
      Record(Outcome::kMiss, Mismatch(element, value, flag, expression));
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
      if (!std::ranges::all_of(expressions, [&](const auto& each) { return Holds(test(each), each.first); })) continue;
      AddInstance(instance);
      any = true;
    }
    return any;
  }

  std::string DescribeClosest(const Expressions& expressions) const {
    if (feature_.instances->empty()) return "there are no instances";
    const auto misses = [](const StringMap& instance, const auto& each) {
      return !TestElement(each.second, Find(&instance, each.first)).value_or(true);
    };
    const StringMap& closest = *std::ranges::min_element(*feature_.instances, {}, [&](const StringMap& instance) {
      return std::ranges::count_if(expressions, [&](const auto& each) { return misses(instance, each); });
    });
    std::vector<std::string> reasons;
    for (const auto& each : expressions) {
      if (misses(closest, each))
        reasons.push_back(Mismatch(each.first, Find(&closest, each.first), false, each.second));
    }
    const size_t count = feature_.instances->size();
    return fmt::format("{} {}",
                       count == 1 ? "in its only instance" : fmt::format("in the closest of {} instances", count),
                       Join(reasons, "; "));
  }

  StringSet ElementNames() const {
    StringSet names = feature_.flags ? *feature_.flags : StringSet();
    if (feature_.attributes) {
      for (const auto& attribute : *feature_.attributes) names.insert(attribute.first);
    }
    return names;
  }

  void MatchNames(const Expression& expression) {
    const auto passes = [&](const std::string& name) { return Holds(expression.Test(name), "matchName"); };
    StringSet names = ElementNames();
    bool any = false;
    for (const std::string& name : names) {
      if (feature_.IsDoubtful(name) || !passes(name)) continue;
      any = true;
      if (feature_.flags && feature_.flags->contains(name)) AddFlag(name);
      if (const std::string* value = Find(feature_.attributes, name)) AddAttribute(name, *value);
    }
    for (size_t i = 0; feature_.instances && i < feature_.instances->size(); ++i) {
      const StringMap& instance = (*feature_.instances)[i];
      if (std::ranges::count_if(instance, [&](const auto& each) { return passes(*names.insert(each.first).first); }) ==
          0)
        continue;
      any = true;
      AddInstance(instance);
    }
    const bool doubts = feature_.doubtful && std::ranges::any_of(*feature_.doubtful, passes);
    match_.items_partial = match_.items_partial || feature_.partial || doubts;
    if (any || match_.outcome == Outcome::kError) return;
    if (doubts) {
      Record(Outcome::kUnknown, "matchName depends on a rule that is undecided");
      return;
    }
    const std::string all = Join(names, ", ");
    Record(Outcome::kMiss, fmt::format("no name is {} among [{}{}]", expression.Describe(),
                                       Printable(Truncate(all, 120)), all.size() > 120 ? "..." : ""));
  }

  const FeatureView& feature_;
  bool with_items_;
  TermMatch match_;
};

bool ReliesOnAbsence(const Term& term) {
  return term.expressions && std::ranges::any_of(*term.expressions, [](const auto& each) {
           return each.second.op == Operator::kDoesNotExist;
         });
}

}  // namespace

FeatureView ViewOf(const Features& features, std::string_view name) {
  return {Find(&features.flags, name), Find(&features.attributes, name), Find(&features.instances, name),
          features.IsUnknown(name)};
}

TermMatch MatchTerm(const Term& term, const FeatureView& feature, bool with_items) {
  TermMatch match = feature.exists() ? TermMatcher(feature, with_items).Run(term)
                                     : TermMatch{Outcome::kMiss, "this machine does not have the feature"};
  if (feature.partial && (match.outcome != Outcome::kMatch || ReliesOnAbsence(term))) {
    return {Outcome::kUnknown, "the feature is not known in full"};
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
