#include "cli/rule_trial.h"

#include <algorithm>

#include "labels/master_features.h"

namespace assay::cli {
namespace {

OriginSet OriginsOf(const RuleFile& file) {
  OriginSet origins;
  for (const RuleSet& set : file.sets) {
    origins.Add(set.origin());
    origins.AddBelow(set.origin());
  }
  for (const NodeFeature& object : file.node_features) origins.Add(object.origin());
  return origins;
}

// Those of one kind, in the daemon's order.
std::vector<const RuleSet*> SetsOnceApplied(RuleSet::Kind kind, const RuleFile& tried,
                                            const InstalledRules& installed) {
  std::vector<const RuleSet*> present = {&installed.settings.worker_rules};
  for (const SharedRuleSets* shared : {&installed.local.rules, &installed.cluster.rules}) {
    for (const auto& set : *shared) present.push_back(set.get());
  }
  std::vector<const RuleSet*> sets;
  for (const RuleSet& set : tried.sets) {
    if (set.kind == kind) sets.push_back(&set);
  }
  // A tried set takes the place of its namesake, and otherwise comes last.
  auto place = sets.begin();
  for (const RuleSet* set : present) {
    if (set->kind != kind) continue;
    const auto is_namesake = [set](const RuleSet& it) { return it.kind == set->kind && it.name == set->name; };
    if (std::ranges::none_of(tried.sets, is_namesake)) {
      place = std::next(sets.insert(place, set));
    } else if (const auto own = std::ranges::find(place, sets.end(), set->name, &RuleSet::name); own != sets.end()) {
      std::rotate(place, own, std::next(own));
      ++place;
    }
  }
  return sets;
}

ClusterInputs ObjectsOnceApplied(const RuleFile& tried, ClusterInputs cluster) {
  std::erase_if(cluster.node_features, [&tried](const NodeFeature& object) {
    return std::ranges::count(tried.node_features, object.origin(), &NodeFeature::origin) > 0;
  });
  std::ranges::copy(tried.node_features, std::back_inserter(cluster.node_features));
  return cluster;
}

// A label that an installed rule takes over would otherwise be missing from the output without a word.
void ReportOverriddenLabels(const RuleFile& tried, const OriginSet& own, Evaluation& evaluation) {
  const Entries& labels = evaluation.desired.labels;
  for (const RuleSet& set : tried.sets) {
    for (const Rule& rule : set.rules) {
      const auto trace = std::ranges::find(evaluation.trace, rule.origin, &RuleTrace::origin);
      if (trace == evaluation.trace.end() || trace->outcome != RuleTrace::Outcome::kMatched) continue;
      for (const auto& [key, value] : rule.labels) {
        auto winner = labels.find(key);
        if (winner == labels.end()) winner = labels.find(fmt::format("{}/{}", kDefaultNamespace, key));
        if (winner == labels.end() || own.Contains(winner->second.origin)) continue;
        evaluation.desired.problems.push_back(
            {rule.origin.text(),
             fmt::format("label {} is overridden by {}", Quoted(key), winner->second.origin.text())});
      }
    }
  }
}

void KeepOnly(const OriginSet& own, Evaluation& evaluation) {
  Desired& desired = evaluation.desired;
  for (const auto entries : {&Desired::labels, &Desired::annotations, &Desired::resources, &Desired::taints}) {
    std::erase_if(desired.*entries, [&own](const auto& it) { return !own.Contains(it.second.origin); });
  }
  std::erase_if(desired.problems, [&own](const Problem& it) { return !own.Contains(it.origin); });
  std::erase_if(evaluation.trace, [&own](const RuleTrace& it) { return !own.Contains(it.origin); });
}

}  // namespace

Evaluation TryRules(const RuleFile& tried, Features features, const InstalledRules& installed) {
  using enum RuleSet::Kind;
  const PublishPolicy& policy = installed.settings.policy;
  const RuleHistory& history = installed.history;
  if (history.HasProduced(installed.local.rule_faults.incomplete_sources)) features.unknown.emplace(kBackReferences);

  // As in NFD's worker, a custom list sees none of the cluster's NodeFeatures.
  Evaluation evaluation;
  if (std::ranges::count(tried.sets, kCustom, &RuleSet::kind) > 0) {
    Features of_worker = features;
    MergeNodeFeatures(tried.node_features, of_worker, policy);
    evaluation = EvaluateRuleSets(SetsOnceApplied(kCustom, tried, installed), of_worker, policy, {}, history);
  }
  const std::vector<const RuleSet*> objects = SetsOnceApplied(kObject, tried, installed);
  Desired reported =
      MakeMasterFeatures(ObjectsOnceApplied(tried, installed.cluster), installed.settings, objects, features);
  Evaluation of_objects = EvaluateRuleSets(objects, features, policy, std::move(reported), history);
  evaluation.desired.Merge(std::move(of_objects.desired));
  std::ranges::move(of_objects.trace, std::back_inserter(evaluation.trace));

  const OriginSet own = OriginsOf(tried);
  ReportOverriddenLabels(tried, own, evaluation);
  KeepOnly(own, evaluation);
  return evaluation;
}

}  // namespace assay::cli
