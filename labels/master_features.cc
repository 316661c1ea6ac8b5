#include "labels/master_features.h"

#include "probes/nfd/sources.h"

namespace assay {
namespace {

// The features that the rules name and that no probe gives, so that only a NodeFeature can.
StringSet ForeignFeatures(const std::vector<const RuleSet*>& sets) {
  StringSet names;
  for (const RuleSet* set : sets) {
    for (const Rule& rule : set->rules) {
      for (const Term* term : rule.Terms()) names.insert(Lower(term->feature));
    }
  }
  std::erase_if(names, [own = DefaultNfdSources()](std::string_view name) {
    const std::string_view source = name.substr(0, name.find('.'));
    return own.contains(source) || source == "assay" || name == kBackReferences;
  });
  return names;
}

}  // namespace

Desired MakeMasterFeatures(const ClusterInputs& cluster, const LabelSettings& settings,
                           const std::vector<const RuleSet*>& sets, Features& features) {
  const auto withheld = [published = KeyFilter{.exclude = settings.worker.no_publish_features}](const auto& feature) {
    return !published.Allows(feature.first);
  };
  std::erase_if(features.flags, withheld);
  std::erase_if(features.attributes, withheld);
  std::erase_if(features.instances, withheld);
  Desired reported = MergeNodeFeatures(cluster.node_features, features, settings.policy);
  const bool servers_disagree =
      cluster.node_feature_listing == Listing::kNotServed && cluster.rule_listing == Listing::kComplete;
  if (!reported.incomplete_sources.empty() || servers_disagree) features.unknown.merge(ForeignFeatures(sets));
  return reported;
}

}  // namespace assay
