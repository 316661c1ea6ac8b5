#include "labels/rules/run_rule.h"

#include <algorithm>

namespace assay {
namespace {

using templates::Datum;
using templates::Dict;
using templates::List;

constexpr size_t kMaxStepsInSet = 40 * templates::kMaxSteps;
constexpr size_t kMaxOutputOfSet = 4 * templates::kMaxText;
constexpr size_t kMaxNamesTestedInSet = 2'000'000;
constexpr size_t kMaxKeysOfRule = 10'000;
// Of what a rule's terms hand to its templates. Every option of a kernel is about half of this.
constexpr size_t kMaxMatchedValues = 50'000;

// By feature, as its term spells it.
using MatchedItems = std::map<std::string, List, std::less<>>;

void Append(List& items, const List& more) { items.insert(items.end(), more.begin(), more.end()); }

// {SOURCE: {NAME: items}}. A feature that the matcher does not name has what it matched in the rest of the rule.
Datum TemplateData(const MatchedItems& own, const std::map<std::string, Datum, std::less<>>& whole_rule) {
  std::map<std::string_view, Dict> sources;
  for (const auto& [feature, items] : whole_rule) {
    const auto parts = Cut(feature, '.');
    if (!parts) continue;
    const auto mine = own.find(feature);
    sources[parts->first].emplace(parts->second, mine == own.end() ? items : Datum(mine->second));
  }
  Dict data;
  for (auto& [source, features] : sources) data.emplace(source, std::move(features));
  return data;
}

Status ReadOutput(std::string_view text, StringMap& values) {
  for (std::string_view line : Split(text, '\n')) {
    line = Trim(line);
    if (line.empty()) continue;
    const auto parts = Cut(line, '=');
    if (!parts) return Invalid("it printed {}, and each line must be KEY=VALUE", Quoted(line));
    values[std::string(parts->first)] = parts->second;
    if (values.size() > kMaxKeysOfRule) return Invalid("it printed more than the limit of {} keys", kMaxKeysOfRule);
  }
  return {};
}

// Matches one rule and expands its templates.
class RuleRunner {
 public:
  RuleRunner(const Rule& rule, const FeatureLookup& lookup, RuleSetUsage& usage, MissDetail detail)
      : rule_(rule),
        lookup_(lookup),
        usage_(usage),
        detail_(detail),
        templated_(rule.labels_template || rule.vars_template) {}

  RuleRun Run() && {
    run_.outcome = MatchAny();
    if (GoesOnAfter(run_.outcome) && !rule_.match_features.empty()) {
      run_.outcome = std::max(run_.outcome, MatchAll(rule_.match_features, "matchFeatures"));
    }
    if (run_.outcome != MatchOutcome::kError) run_.error.reset();
    if (run_.outcome != MatchOutcome::kMatch) return std::move(run_);
    const Status expanded = ExpandTemplates();
    usage_.steps += budget_.spent();
    if (!expanded) return {.outcome = MatchOutcome::kError, .error = expanded.error()};
    for (const auto& [key, value] : rule_.labels) run_.labels[key] = value;
    for (const auto& [key, value] : rule_.vars) run_.vars[key] = value;
    return std::move(run_);
  }

 private:
  bool GoesOnAfter(MatchOutcome outcome) const {
    return outcome != MatchOutcome::kMiss || detail_ == MissDetail::kEvery;
  }

  MatchOutcome MatchAny() {
    if (rule_.match_any.empty()) return MatchOutcome::kMatch;
    MatchOutcome best = MatchOutcome::kMiss;
    bool unknown = false;
    // Without a template, further entries would add nothing to a match.
    for (size_t i = 0; i < rule_.match_any.size() && (templated_ || best != MatchOutcome::kMatch); ++i) {
      const MatchOutcome outcome = MatchAll(rule_.match_any[i], fmt::format("matchAny[{}].matchFeatures", i));
      if (outcome == MatchOutcome::kError) return outcome;
      unknown = unknown || outcome == MatchOutcome::kUnknown;
      best = std::min(best, outcome);
    }
    if (best != MatchOutcome::kMatch) return best;
    run_.terms.clear();
    if (unknown && templated_) {
      run_.tentative = true;
      run_.templates_withheld = true;
    }
    return best;
  }

  TermMatch MatchWithinLimits(const Term& term, const FeatureView& feature) {
    if (term.name && usage_.names_tested > kMaxNamesTestedInSet) {
      return {
          MatchOutcome::kError,
          fmt::format("these rules test more than the limit of {} names; use matchExpressions", kMaxNamesTestedInSet)};
    }
    TermMatch match = MatchTerm(term, feature, templated_, detail_);
    usage_.names_tested += match.names_tested;
    for (const Datum& item : match.items) matched_values_ += std::max<size_t>(item.dict()->size(), 2);
    if (matched_values_ <= kMaxMatchedValues) return match;
    return {MatchOutcome::kError,
            fmt::format("the rule matches more than the limit of {} values for its templates; narrow it",
                        kMaxMatchedValues)};
  }

  MatchOutcome MatchAll(const Matcher& terms, const std::string& place) {
    MatchOutcome outcome = MatchOutcome::kMatch;
    TermTrace failed;
    MatchedItems items;
    bool partial = false;
    bool items_partial = false;
    for (size_t i = 0; i < terms.size() && GoesOnAfter(outcome); ++i) {
      FeatureView feature = lookup_(Lower(terms[i].feature));
      feature.partial = feature.partial || feature.IsLeftOut(terms[i]);
      TermMatch match = MatchWithinLimits(terms[i], feature);
      if (match.outcome != MatchOutcome::kMatch) {
        TermTrace trace{fmt::format("{}[{}]", place, i), Printable(terms[i].feature), std::move(match.reason)};
        if (detail_ == MissDetail::kEvery && match.outcome != MatchOutcome::kError) run_.terms.push_back(trace);
        if (match.outcome > outcome) failed = std::move(trace);
        outcome = std::max(outcome, match.outcome);
      }
      partial = partial || feature.partial || match.items_partial;
      items_partial = items_partial || match.items_partial;
      Append(items[terms[i].feature], match.items);
    }
    if (outcome == MatchOutcome::kMatch) {
      matched_.push_back(std::move(items));
      run_.tentative = run_.tentative || partial;
      run_.templates_withheld = run_.templates_withheld || (templated_ && items_partial);
    } else if (outcome != MatchOutcome::kError) {
      if (detail_ == MissDetail::kFirst) run_.terms.push_back(std::move(failed));
    } else if (!run_.error) {
      run_.error = Invalid("{} ({}): {}", failed.place, failed.feature, failed.reason).value();
    }
    return outcome;
  }

  Status ExpandTemplates() {
    if (!templated_ || run_.templates_withheld) return {};
    MatchedItems all;
    for (const Term* term : rule_.Terms()) all.try_emplace(term->feature);
    for (const MatchedItems& items : matched_) {
      for (const auto& [feature, list] : items) Append(all[feature], list);
    }
    const Dict whole_rule(all.begin(), all.end());
    for (const MatchedItems& items : matched_) {
      const Datum data = TemplateData(items, whole_rule);
      if (const Status ran = Expand(rule_.labels_template, data, run_.labels); !ran)
        return Within("labelsTemplate", ran.error());
      if (const Status ran = Expand(rule_.vars_template, data, run_.vars); !ran)
        return Within("varsTemplate", ran.error());
    }
    return {};
  }

  Status Expand(const std::optional<templates::Template>& source, const Datum& data, StringMap& values) {
    if (!source) return {};
    if (usage_.steps > kMaxStepsInSet || usage_.bytes > kMaxOutputOfSet) {
      return Invalid("the templates of these rules are over the limit of {} steps or {} bytes in all; split them up",
                     kMaxStepsInSet, kMaxOutputOfSet);
    }
    ASSAY_ASSIGN(const std::string text, source->Run(data, budget_));
    usage_.bytes += text.size();
    return ReadOutput(text, values);
  }

  const Rule& rule_;
  const FeatureLookup& lookup_;
  RuleSetUsage& usage_;
  MissDetail detail_;
  bool templated_;
  templates::Budget budget_;
  // Of each matcher that matched, in order.
  std::vector<MatchedItems> matched_;
  size_t matched_values_ = 0;
  RuleRun run_;
};

}  // namespace

RuleRun RunRule(const Rule& rule, const FeatureLookup& lookup, RuleSetUsage& usage, MissDetail detail) {
  return RuleRunner(rule, lookup, usage, detail).Run();
}

}  // namespace assay
