#include "labels/rules/evaluate.h"

#include <algorithm>
#include <utility>

#include "labels/rules/run_rule.h"
#include "probes/nfd/sources.h"

namespace assay {
namespace {

using RuleOutcome = RuleTrace::Outcome;

// Of what all rules of one kind give, in memory. That is several times what fits on a Node.
constexpr size_t kMaxOutputBytes = 2 * kMiB;
// A rule that gives no more than this is never held to that limit, which others have used up.
constexpr size_t kSmallOutputBytes = kKiB;
// Longer than any label's value, and any quantity.
constexpr size_t kMaxReferencedValue = 256;

size_t OutputSize(const Rule& rule, const RuleRun& run) {
  const size_t bytes_per_key = 128 + rule.origin.text().size();
  size_t bytes = rule.taints.size() * bytes_per_key;
  for (const StringMap* values : {&run.labels, &run.vars, &rule.annotations, &rule.resources}) {
    for (const auto& [key, value] : *values) bytes += bytes_per_key + key.size() + value.size();
  }
  return bytes;
}

// Whether some machine could have it with no help from a NodeFeature.
bool IsBuiltInFeature(std::string_view name) {
  return IsNfdFeature(name) || name == "local.feature" || name == "local.label" || name == kBackReferences ||
         name.starts_with("assay.");
}

Entries EntriesOf(const StringMap& values, const Origin& origin) {
  Entries entries;
  for (const auto& [key, value] : values) entries.emplace_hint(entries.end(), key, Entry{value, origin});
  return entries;
}

RuleOutcome OutcomeOf(const Rule& rule, MatchOutcome outcome) {
  if (outcome == MatchOutcome::kMatch) return RuleOutcome::kMatched;
  if (outcome == MatchOutcome::kError || rule.state == Rule::State::kFlawed) return RuleOutcome::kFailed;
  return outcome == MatchOutcome::kMiss ? RuleOutcome::kNotMatched : RuleOutcome::kUndecided;
}

bool HasLostItsName(const Rule& rule) { return rule.name.empty() && rule.state == Rule::State::kInvalid; }

// Runs the rules of one kind, which share their back-references.
class RulePass {
 public:
  RulePass(const Features& features, const PublishPolicy& policy, const RuleHistory& history, Desired below,
           std::vector<RuleTrace>& trace, MissDetail detail = MissDetail::kFirst)
      : features_(features),
        policy_(policy),
        history_(history),
        desired_(std::move(below)),
        trace_(trace),
        detail_(detail) {}

  void RunSet(const RuleSet& set) {
    std::ranges::move(set.Errors(), std::back_inserter(desired_.problems));
    std::ranges::copy(set.warnings, std::back_inserter(desired_.problems));
    // In these cases there is no telling which rules are meant.
    if (set.error || std::ranges::any_of(set.rules, HasLostItsName)) desired_.incomplete_sources.AddBelow(set.origin());
    if (set.error && set.rules.empty()) {
      trace_.push_back({set.origin(), RuleOutcome::kFailed, {}, set.error});
      any_rule_ran_ = true;
      matched_is_partial_ = matched_is_partial_ || history_.HasProduced({.parents = {set.origin()}});
    }
    RuleSetUsage usage;
    for (const Rule& rule : set.rules) Run(rule, set.kind, usage);
  }

  // Discards the output and the trace. Must come first.
  void RunForBackReferences(const RuleSet& set) {
    RunSet(set);
    desired_ = {};
    trace_.clear();
    setting_vars_.clear();
  }

  const StringSet& setting_vars() const { return setting_vars_; }

  Desired Finish() && {
    ResolveReferences(desired_.labels, "label");
    ResolveReferences(desired_.resources, "extended resource");
    return std::move(desired_);
  }

 private:
  FeatureView Lookup(std::string_view name) const {
    if (name != kBackReferences) return ViewOf(features_, name);
    return {.attributes = any_rule_ran_ ? &matched_ : nullptr,
            .partial = matched_is_partial_ || features_.IsUnknown(name),
            .undecided = &undecided_};
  }

  void Run(const Rule& rule, RuleSet::Kind kind, RuleSetUsage& usage) {
    RuleRun run = rule.state == Rule::State::kInvalid
                      ? RuleRun{.outcome = MatchOutcome::kError}
                      : RunRule(rule, [this](std::string_view name) { return Lookup(name); }, usage, detail_);
    if (run.outcome == MatchOutcome::kMatch) LimitOutput(rule, run);
    const RuleOutcome outcome = OutcomeOf(rule, run.outcome);
    const bool flawed = rule.state == Rule::State::kFlawed;
    const bool settled = outcome == RuleOutcome::kMatched || outcome == RuleOutcome::kNotMatched;
    if (!settled || flawed || run.tentative) desired_.incomplete_sources.Add(rule.origin);
    if (run.error && !flawed) desired_.problems.push_back({rule.origin.text(), run.error->message});
    if (outcome == RuleOutcome::kNotMatched) ReportWhatIsNoFeature(rule, run.terms);
    if (outcome == RuleOutcome::kMatched) Publish(rule, kind, run);
    if (outcome == RuleOutcome::kMatched && !run.vars.empty()) setting_vars_.insert(rule.origin.text());
    // As in NFD, a rule that fails counts as not matching, unless later rules may rest on what it gave before.
    if (outcome == RuleOutcome::kUndecided || (outcome == RuleOutcome::kFailed && HasProduced(rule)))
      MarkOutputsUndecided(rule);
    matched_is_partial_ = matched_is_partial_ || (outcome == RuleOutcome::kMatched && run.templates_withheld);
    any_rule_ran_ = true;
    trace_.push_back({rule.origin, outcome, std::move(run.terms), rule.error ? rule.error : run.error});
  }

  void LimitOutput(const Rule& rule, RuleRun& run) {
    const size_t bytes = OutputSize(rule, run);
    if (bytes <= kSmallOutputBytes || output_bytes_ + bytes <= kMaxOutputBytes) {
      output_bytes_ += bytes;
      return;
    }
    run = {.outcome = MatchOutcome::kError,
           .error = Invalid("with its output, that of all rules would take more than the limit of {} bytes of memory",
                            kMaxOutputBytes)
                        .value()};
  }

  void Publish(const Rule& rule, RuleSet::Kind kind, const RuleRun& run) {
    Desired own{.labels = EntriesOf(run.labels, rule.origin),
                .annotations = EntriesOf(rule.annotations, rule.origin),
                .resources = EntriesOf(rule.resources, rule.origin)};
    // A later rule wins whichever form of a key it uses. A custom list's bare keys yield to default labels, as in NFD.
    if (kind == RuleSet::Kind::kObject) AddDefaultNamespace(own.labels, policy_);
    AddDefaultNamespace(own.annotations, policy_);
    AddDefaultNamespace(own.resources, policy_);
    for (const RuleTaint& taint : rule.taints) own.taints[taint.key + ":" + taint.effect] = {taint.value, rule.origin};
    // Not Desired::Merge, whose cost grows with all that is there already.
    for (const auto entries : {&Desired::labels, &Desired::annotations, &Desired::resources, &Desired::taints}) {
      for (auto& [key, entry] : own.*entries) (desired_.*entries)[key] = std::move(entry);
    }
    for (const StringMap* values : {&run.labels, &run.vars}) {
      for (const auto& [key, value] : *values) {
        matched_[key] = value;
        undecided_.erase(key);
      }
    }
  }

  bool HasProduced(const Rule& rule) const {
    // A rule that has lost its name may be any of its set.
    if (HasLostItsName(rule)) return history_.HasProduced({.parents = {rule.origin.Parent()}});
    return history_.HasProduced({.origins = {rule.origin}});
  }

  // Only later rules that ask for what this one might have set become undecided with it.
  void MarkOutputsUndecided(const Rule& rule) {
    for (const StringMap* values : {&rule.labels, &rule.vars}) {
      for (const auto& item : *values) undecided_.insert(item.first);
    }
    if (!rule.outputs_known || rule.labels_template || rule.vars_template) matched_is_partial_ = true;
  }

  void ReportWhatIsNoFeature(const Rule& rule, std::vector<TermTrace>& failed_terms) {
    StringSet reported;
    for (const Term* term : rule.Terms()) {
      const std::string name = Lower(term->feature);
      const FeatureView feature = Lookup(name);
      if (feature.exists() || feature.partial || IsBuiltInFeature(name) || !reported.insert(name).second) continue;
      desired_.problems.push_back(
          {rule.origin.text(),
           fmt::format("{} is not a feature of assay's, and no NodeFeature gives it; `assay features` lists them",
                       Quoted(term->feature))});
    }
    for (TermTrace& term : failed_terms) {
      if (reported.contains(Lower(term.feature))) term.reason = "there is no such feature";
    }
  }

  // Nothing if it cannot be known for now.
  Result<std::optional<std::string>> Resolve(std::string_view value) const {
    const auto reference = ParseReference(value);
    if (!reference) return Invalid("expected @SOURCE.FEATURE.ELEMENT");
    const FeatureView feature = Lookup(reference->feature);
    if (feature.IsUndecided(reference->element)) return std::nullopt;
    if (feature.attributes) {
      const auto element = feature.attributes->find(reference->element);
      if (element != feature.attributes->end()) {
        if (element->second.size() > kMaxReferencedValue) return Invalid("the value is too long");
        return element->second;
      }
    }
    if (feature.partial || feature.IsLeftOut(reference->element)) return std::nullopt;
    if (!feature.attributes) return Invalid("there is no attribute feature {}", Quoted(reference->feature));
    return Invalid("{} has no element {}", Printable(reference->feature), Quoted(reference->element));
  }

  void ResolveReferences(Entries& entries, std::string_view what) {
    for (auto next = entries.begin(); next != entries.end();) {
      const auto place = next++;
      Entry& entry = place->second;
      if (!entry.value.starts_with('@')) continue;
      const auto value = Resolve(entry.value);
      if (value && *value) {
        entry.value = **value;
        continue;
      }
      if (value) {
        desired_.incomplete_sources.Add(entry.origin);
      } else {
        desired_.problems.push_back(
            {entry.origin.text(), fmt::format("{} {} is dropped: {}: {}", what, Quoted(place->first),
                                              Quoted(entry.value), value.error().message)});
      }
      entries.erase(place);
    }
  }

  const Features& features_;
  const PublishPolicy& policy_;
  const RuleHistory& history_;
  Desired desired_;
  std::vector<RuleTrace>& trace_;
  const MissDetail detail_;
  // The feature kBackReferences, which is missing until a rule has run.
  StringMap matched_;
  StringSet undecided_;
  StringSet setting_vars_;
  bool matched_is_partial_ = false;
  bool any_rule_ran_ = false;
  size_t output_bytes_ = 0;
};

// NFD's worker runs these before any custom rule, which can then refer to them. The labels themselves are default ones.
RuleSet RdmaRules() {
  const Term mellanox{"pci.device", Expressions{{"vendor", {Operator::kIn, {"15b3"}}}}};
  const Term modules{"kernel.loadedmodule", Expressions{{"ib_uverbs", {}}, {"rdma_ucm", {}}}};
  return {.kind = RuleSet::Kind::kCustom,
          .rules = {{.name = "rdma.capable", .match_features = {mellanox}, .vars = {{"rdma.capable", "true"}}},
                    {.name = "rdma.available", .match_features = {modules}, .vars = {{"rdma.available", "true"}}}}};
}

}  // namespace

Evaluation EvaluateRuleSets(const std::vector<const RuleSet*>& sets, const Features& features,
                            const PublishPolicy& policy, Desired node_feature_labels, const RuleHistory& history) {
  Evaluation evaluation;
  RulePass custom(features, policy, history, {}, evaluation.trace);
  custom.RunForBackReferences(RdmaRules());
  std::vector<const RuleSet*> objects;
  for (const RuleSet* set : sets) {
    if (set->kind == RuleSet::Kind::kCustom) {
      custom.RunSet(*set);
    } else {
      objects.push_back(set);
    }
  }
  StringSet setting_vars = custom.setting_vars();
  evaluation.desired = std::move(custom).Finish();

  std::ranges::stable_sort(objects, {}, &RuleSet::name);
  RulePass cluster(features, policy, history, std::move(node_feature_labels), evaluation.trace);
  for (const RuleSet* set : objects) cluster.RunSet(*set);
  setting_vars.insert(cluster.setting_vars().begin(), cluster.setting_vars().end());
  evaluation.desired.Merge(std::move(cluster).Finish());
  const auto refers_back = [](const RuleSet* set) { return std::ranges::any_of(set->rules, ReadsBackReferences); };
  if (std::ranges::any_of(sets, refers_back)) evaluation.desired.setting_vars = std::move(setting_vars);
  return evaluation;
}

std::vector<std::vector<RuleTrace>> TraceRuleSets(const std::vector<const RuleSet*>& sets, const Features& features) {
  const PublishPolicy policy;
  const RuleHistory history{.setting_vars = StringSet{kAnyRuleOrigin}};
  std::vector<RuleTrace> trace;
  RulePass pass(features, policy, history, {}, trace, MissDetail::kEvery);
  std::vector<std::vector<RuleTrace>> traces;
  for (const RuleSet* set : sets) {
    pass.RunSet(*set);
    traces.push_back(std::exchange(trace, {}));
  }
  return traces;
}

Evaluation EvaluateRules(const std::vector<RuleSet>& sets, const Features& features, const PublishPolicy& policy,
                         Desired node_feature_labels, const RuleHistory& history) {
  std::vector<const RuleSet*> pointers(sets.size());
  std::ranges::transform(sets, pointers.begin(), [](const RuleSet& set) { return &set; });
  return EvaluateRuleSets(pointers, features, policy, std::move(node_feature_labels), history);
}

}  // namespace assay
