#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/config/config.h"
#include "agent/inventory/machine_record.h"
#include "agent/nfd_controller/group_rules.h"
#include "agent/nfd_controller/node_facts.h"

namespace assay::agent {

// An undecided node stays in the group, or out of it, as the status has it.
enum class Membership : uint8_t { kUndecided, kMember, kNotMember };

// Runs one group's rules on nodes. It unpacks only the sections that the rules can see, and runs once for all nodes
// that have the same. The nodes' facts must outlive it.
class GroupMatcher {
 public:
  explicit GroupMatcher(GroupRules rules);

  Membership Match(const NodeFacts& node);

  // The first rule that failed on a node's values, and so did not match there.
  const std::optional<std::string>& failure() const { return failure_; }
  // The first feature that some node has never heard of, which may be a typo.
  const std::optional<std::string>& unknown_feature() const { return unknown_feature_; }

 private:
  using Sections = std::vector<const PackedSection*>;

  bool Reads(std::string_view section) const;
  bool CanSee(const NodeFeature& object) const;
  const Result<Config>& ConfigOf(const PackedSection& section);
  Result<Features> FeaturesOfNode(const Sections& sections, std::vector<NodeFeature> reported, bool may_lack_reports);
  Status AddRequestedFeatures(const StringMap& sections, Features& features) const;
  Membership Evaluate(const Result<Features>& features);

  // In the form that EvaluateRules takes.
  std::vector<RuleSet> sets_;
  StringSet features_;
  GroupNeeds needs_;
  bool has_template_;
  bool is_valid_;
  // The SOURCE of each feature that comes from the usual sections.
  StringSet sources_;
  RecordUnpacker unpacker_;
  std::map<const PackedSection*, Result<Config>> configs_;
  std::map<Sections, Membership> answers_;
  std::optional<std::string> failure_;
  std::optional<std::string> unknown_feature_;
};

}  // namespace assay::agent
