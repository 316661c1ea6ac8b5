#include "agent/nfd_controller/group_matcher.h"

#include <algorithm>

#include "agent/inventory/recorded_features.h"
#include "agent/inventory/replay.h"
#include "agent/inventory/section_codec.h"
#include "labels/rules/evaluate.h"

namespace assay::agent {
namespace {

std::string_view SourceOfFeature(std::string_view feature) { return feature.substr(0, feature.find('.')); }

bool OnlyNodeFeaturesGive(std::string_view feature) {
  const std::string_view source = SourceOfFeature(feature);
  return !DefaultNfdSources().contains(source) && source != "assay" && feature != kBackReferences;
}

void MarkFeatureAbsent(const std::string& name, Features& features) {
  MarkFeatureUnknown(name, features);
  features.unknown.erase(name);
}

Result<Config> ParseConfigSection(const PackedSection& section) {
  ASSAY_ASSIGN(const auto texts, stored::UnpackSection<ConfigTexts>({{section.name, section.packed}}, section.name));
  ASSAY_ASSIGN(ConfigFile file, RestoreConfig(*texts));
  return std::move(file.common);
}

}  // namespace

GroupMatcher::GroupMatcher(GroupRules rules)
    : features_(std::move(rules.features)),
      needs_(std::move(rules.needs)),
      has_template_(rules.has_template),
      is_valid_(rules.set.Errors().empty()) {
  sets_.push_back(std::move(rules.set));
  for (const std::string& feature : features_) {
    if (!needs_.features.contains(feature)) sources_.emplace(SourceOfFeature(feature));
  }
}

bool GroupMatcher::Reads(std::string_view section) const {
  constexpr std::string_view kNfdPrefix = "nfd/";
  if (section == kConfigSection) return true;
  if (section == kGroupsSection) return !needs_.empty();
  if (section == kFeatureFilesSection) return sources_.contains("local");
  if (section.starts_with(kNfdPrefix)) return sources_.contains(section.substr(kNfdPrefix.size()));
  return sources_.contains("assay");
}

bool GroupMatcher::CanSee(const NodeFeature& object) const {
  const Features& given = object.features;
  return object.error || std::ranges::any_of(features_, [&given](const std::string& name) {
           return given.flags.contains(name) || given.attributes.contains(name) || given.instances.contains(name);
         });
}

Membership GroupMatcher::Match(const NodeFacts& node) {
  if (!node.inventory) return node.replaces_another ? Membership::kNotMember : Membership::kUndecided;
  Sections sections;
  for (const SharedSection& section : node.inventory->sections) {
    if (Reads(section->name)) sections.push_back(section.get());
  }
  std::vector<NodeFeature> reported;
  for (const auto& [object, namespace_labels] : node.reported) {
    if (!CanSee(*object)) continue;
    reported.push_back(*object);
    if (namespace_labels) reported.back().namespace_labels = *namespace_labels;
  }
  if (!reported.empty()) return Evaluate(FeaturesOfNode(sections, std::move(reported), node.may_lack_reports));
  const auto [answer, is_new] = answers_.try_emplace(sections);
  if (is_new) answer->second = Evaluate(FeaturesOfNode(sections, {}, node.may_lack_reports));
  return answer->second;
}

const Result<Config>& GroupMatcher::ConfigOf(const PackedSection& section) {
  if (!configs_.contains(&section)) configs_.emplace(&section, ParseConfigSection(section));
  return configs_.at(&section);
}

// What a NodeFeatureRule sees on the node.
Result<Features> GroupMatcher::FeaturesOfNode(const Sections& sections, std::vector<NodeFeature> reported,
                                              bool may_lack_reports) {
  const auto config_section = std::ranges::find(sections, kConfigSection, &PackedSection::name);
  if (config_section == sections.end()) return Invalid("the inventory has no configuration");
  const Result<Config>& config = ConfigOf(**config_section);
  if (!config) return Failure(config.error());
  StringMap packed;
  for (const PackedSection* section : sections) {
    if (section != *config_section) packed.emplace(section->name, section->packed);
  }
  ASSAY_ASSIGN(const MachineRecord record, unpacker_.Unpack(packed, RecordDetail::kEverything));
  Features features =
      FeaturesOf(record.inventory, record.feature_files.value_or(LocalFiles{.conclusive = false}), config->labels);
  ASSAY_TRY(AddRequestedFeatures(packed, features));

  const KeyFilter published{.exclude = config->labels.worker.no_publish_features};
  for (const std::string& name : features_) {
    if (!published.Allows(name)) MarkFeatureAbsent(name, features);
  }
  if (!config->nfd.node_features) return features;
  const Desired merged = MergeNodeFeatures(std::move(reported), features, config->labels.policy);
  if (may_lack_reports || !merged.incomplete_sources.empty()) {
    std::ranges::copy_if(features_, std::inserter(features.unknown, features.unknown.end()), OnlyNodeFeaturesGive);
  }
  return features;
}

// The usual sections have only a part of these features, and may have options that are not for groups.
Status GroupMatcher::AddRequestedFeatures(const StringMap& sections, Features& features) const {
  for (const std::string& name : needs_.features) MarkFeatureUnknown(name, features);
  ASSAY_ASSIGN(std::optional<GroupFacts> facts, stored::UnpackSection<GroupFacts>(sections, kGroupsSection));
  if (!facts || !facts->answered.Contains(needs_)) return {};
  for (const std::string& name : needs_.features) features.unknown.erase(name);
  features.Merge(std::move(facts->features));
  // One option is enough for a match, but a template would see them all.
  const auto is_truncated = [&facts](const std::string& it) { return facts->truncated_patterns.contains(it); };
  if (has_template_ && std::ranges::any_of(needs_.kernel_option_patterns, is_truncated)) {
    features.unknown.emplace(kKernelOptionsFeature);
  }
  return {};
}

Membership GroupMatcher::Evaluate(const Result<Features>& features) {
  if (!features) return Membership::kUndecided;
  const Evaluation evaluation = EvaluateRules(sets_, *features);
  const auto first_with = [&evaluation](RuleTrace::Outcome outcome) -> const RuleTrace* {
    const auto found = std::ranges::find(evaluation.trace, outcome, &RuleTrace::outcome);
    return found == evaluation.trace.end() ? nullptr : &*found;
  };
  const RuleTrace* failed = first_with(RuleTrace::Outcome::kFailed);
  const std::vector<Problem>& problems = evaluation.desired.problems;
  if (is_valid_ && failed != nullptr && failed->error && !failure_) {
    failure_ = fmt::format("{}: {}", failed->origin.text(), failed->error->message);
  }
  if (is_valid_ && failed == nullptr && !problems.empty() && !unknown_feature_) {
    unknown_feature_ = problems.front().message;
  }
  if (first_with(RuleTrace::Outcome::kMatched) != nullptr) return Membership::kMember;
  // A typo in a rule must not empty the group.
  if (!is_valid_ || first_with(RuleTrace::Outcome::kUndecided) != nullptr) return Membership::kUndecided;
  return Membership::kNotMember;
}

}  // namespace assay::agent
