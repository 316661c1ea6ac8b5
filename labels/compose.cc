#include "labels/compose.h"

#include <algorithm>

#include "labels/label_filter.h"
#include "labels/master_features.h"
#include "labels/nfd/adoption.h"
#include "labels/nfd/worker_labels.h"
#include "labels/own_labels.h"
#include "labels/rules/evaluate.h"
#include "labels/rules/needs.h"
#include "probes/nfd/sources.h"

namespace assay {
namespace {

// Far more than anyone reads, and each pass copies them.
constexpr size_t kMaxProblems = 500;

// The origins of all that NFD would publish, but for NodeFeature objects.
void AddWorkerAndRuleOrigins(OriginSet& origins) {
  using enum OriginKind;
  for (const OriginKind kind : {kNfdSource, kCustomRule, kFile, kRule, kRuleFile}) origins.AddAll(kind);
}

void AddSetsOfKind(RuleSet::Kind kind, const SharedRuleSets& sets, std::vector<const RuleSet*>& chosen) {
  for (const auto& set : sets) {
    if (set->kind == kind) chosen.push_back(set.get());
  }
}

Desired RuleOutput(const std::vector<const RuleSet*>& sets, const Features& features, const PublishPolicy& policy,
                   const RuleHistory& history, Desired node_feature_labels = {}) {
  Evaluation evaluation = EvaluateRuleSets(sets, features, policy, std::move(node_feature_labels), history);
  evaluation.desired.unmatched = KeysOfUnmatchedRules(sets, evaluation.trace, features, policy);
  evaluation.desired.in_doubt = KeysOfUndecidedRules(sets, evaluation.trace, policy);
  return std::move(evaluation.desired);
}

// What NFD's worker does: default labels, its own rules, then features.d.
Desired WorkerOutput(const Features& features, const LocalInputs& local, const LabelSettings& settings,
                     const RuleHistory& history) {
  Desired desired = settings.nfd_default_labels ? NfdDefaultLabels(features, settings.worker) : Desired();
  desired.unmatched = KeysOfUnsetKernelOptions(features, settings.worker);
  if (settings.worker.label_sources.contains("custom")) {
    std::vector<const RuleSet*> sets = {&settings.worker_rules};
    AddSetsOfKind(RuleSet::Kind::kCustom, local.rules, sets);
    desired.Merge(RuleOutput(sets, features, settings.policy, history));
  }
  desired.Merge(LocalLabels(local.features, settings.worker));
  if (settings.worker_white_list) KeepWhiteListed(desired, *settings.worker_white_list);
  for (const std::string& misspelling : settings.worker.misspellings) {
    desired.problems.push_back(
        {"config", misspelling + "; until it is corrected or deleted, none of NFD's keys is removed"});
    AddWorkerAndRuleOrigins(desired.incomplete_sources);
  }
  return desired;
}

// What NFD's master does: NodeFeature objects, then NodeFeatureRule objects.
Desired MasterOutput(Features features, const LocalInputs& local, const ClusterInputs& cluster,
                     const LabelSettings& settings, const RuleHistory& history) {
  std::vector<const RuleSet*> sets;
  AddSetsOfKind(RuleSet::Kind::kObject, local.rules, sets);
  AddSetsOfKind(RuleSet::Kind::kObject, cluster.rules, sets);
  Desired reported = MakeMasterFeatures(cluster, settings, sets, features);
  Desired desired = RuleOutput(sets, features, settings.policy, history, std::move(reported));
  desired.Merge(cluster.faults);
  // A rule may match on a NodeFeature, or on another rule, that has yet to come.
  if (cluster.pending()) {
    desired.incomplete_sources.AddAll(OriginKind::kRule);
    desired.incomplete_sources.AddAll(OriginKind::kRuleFile);
  }
  if (cluster.node_feature_listing == Listing::kPending) desired.incomplete_sources.AddAll(OriginKind::kNodeFeature);
  return desired;
}

Desired NfdOutput(Features features, const LocalInputs& local, const ClusterInputs& cluster,
                  const LabelSettings& settings, const RuleHistory& history) {
  if (settings.worker.no_publish || settings.policy.no_publish) {
    Desired nothing;
    AddWorkerAndRuleOrigins(nothing.incomplete_sources);
    nothing.incomplete_sources.AddAll(OriginKind::kNodeFeature);
    nothing.incomplete_sources.AddAll(OriginKind::kAdopted);
    return nothing;
  }
  Desired desired = WorkerOutput(features, local, settings, history);
  desired.Merge(local.rule_faults);
  AddDefaultNamespace(desired.labels, settings.policy);
  AddDefaultNamespace(desired.retracted, settings.policy);
  Desired master = MasterOutput(std::move(features), local, cluster, settings, history);
  AddDefaultNamespace(master.labels, settings.policy);
  desired.Merge(std::move(master));

  // NFD's record does not say where a key came from, so any open question may be about it.
  if (!desired.incomplete_sources.empty()) desired.incomplete_sources.AddAll(OriginKind::kAdopted);
  // A 404 never means that all were deleted: during an upgrade it may come from one API server of several.
  if (cluster.rule_listing == Listing::kNotServed) desired.incomplete_sources.AddAll(OriginKind::kRule);
  if (cluster.node_feature_listing == Listing::kNotServed) desired.incomplete_sources.AddAll(OriginKind::kNodeFeature);
  return ApplyPublishPolicy(std::move(desired), settings.policy);
}

// A record lists the rules that set vars whenever some rule could match on them. If one of those has published and
// there is no list, the record is from a release that kept none.
bool LacksListOfVars(const RuleHistory& history, const LocalInputs& local, const ClusterInputs& cluster,
                     const LabelSettings& settings) {
  const auto has_published_by_them = [&history](const RuleSet& set) {
    return std::ranges::any_of(set.rules, [&](const Rule& rule) {
      return history.publishing.contains(rule.origin.text()) && ReadsBackReferences(rule);
    });
  };
  const auto any_has = [&](const SharedRuleSets& sets) {
    return std::ranges::any_of(sets, [&](const auto& set) { return has_published_by_them(*set); });
  };
  return !history.setting_vars &&
         (has_published_by_them(settings.worker_rules) || any_has(local.rules) || any_has(cluster.rules));
}

// A rule that may have set vars earlier stays on record while it is undecided.
void KeepUndecidedSetters(const RuleHistory& history, Desired& desired) {
  if (!history.setting_vars) return;
  if (!desired.setting_vars) desired.setting_vars.emplace();
  for (const std::string& origin : *history.setting_vars) {
    // Adopted keys are undecided whenever any of NFD's origins is.
    if (desired.IsUndecided(origin == kAnyRuleOrigin ? Origin(OriginKind::kAdopted) : Origin(origin)))
      desired.setting_vars->insert(origin);
  }
}

Features AllFeatures(const Inventory& inventory, const Entries& own_labels, const LocalFiles& local,
                     const LabelSettings& settings) {
  Features features = OwnFeatures(inventory, own_labels);
  for (const auto& [probe, probed] : inventory.nfd) features.Merge(probed.value.value_or(Features()));
  for (const NfdSource& source : NfdSources()) {
    if (StatusOf(inventory, source.probe).pending()) features.unknown.merge(source.FeatureNames());
  }
  if (settings.labels_only) {
    features.unknown.emplace("assay.handler");
    features.attributes["assay.cpuset"].erase("kubelet_reserved");
  }
  features.Merge(LocalFeatures(local, settings.worker));
  return features;
}

}  // namespace

NfdNeeds NeedsOf(const LabelSettings& settings, const LocalInputs& local, const ClusterInputs& cluster) {
  NfdNeeds needs = settings.nfd_default_labels ? NfdDefaultLabelNeeds(settings.worker) : NfdNeeds();
  AddNeeds(settings.worker_rules, needs);
  for (const auto& set : local.rules) AddNeeds(*set, needs);
  for (const auto& set : cluster.rules) AddNeeds(*set, needs);
  for (const NodeFeature& object : cluster.node_features) AddNeeds(object, needs);
  return needs;
}

Features FeaturesOf(const Inventory& inventory, const LocalFiles& local, const LabelSettings& settings) {
  return AllFeatures(inventory, OwnLabels(inventory).labels, local, settings);
}

Desired Compose(const Inventory& inventory, const LocalInputs& local, const ClusterInputs& cluster,
                const LabelSettings& settings, RuleHistory history) {
  if (LacksListOfVars(history, local, cluster, settings)) history.setting_vars = StringSet{kAnyRuleOrigin};
  Desired own = OwnLabels(inventory);
  Features features = AllFeatures(inventory, own.labels, local.features, settings);
  // The rules of a file that cannot be read may have set anything, if they ever ran.
  if (history.HasProduced(local.rule_faults.incomplete_sources)) features.unknown.emplace(kBackReferences);
  Desired desired = NfdOutput(std::move(features), local, cluster, settings, history);
  KeepUndecidedSetters(history, desired);
  desired.Merge(std::move(own));

  ApplyLabelFilter(settings.filter, desired);
  desired.problems = InterleaveByOrigin(std::move(desired.problems));
  desired.problems.resize(std::min(desired.problems.size(), kMaxProblems));
  desired.problems.shrink_to_fit();
  return desired;
}

}  // namespace assay
