#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/fleet/node_groups.h"
#include "labels/rules/evaluate.h"
#include "lib/base/value.h"

namespace assay::cli {

// The `--features` file of `assay rules test`: NodeFeature objects, or what `assay features` prints as JSON or YAML.
Result<Features> ReadFeatureFile(const std::string& path);

// As `assay features` prints them for a node, with {unknown, knownElements}, so that such a file gives no wrong answer.
Value FeaturesWithUnknowns(const Features& features);

// "NAME does not match", and an indented line for each reason.
std::string RuleTraceText(std::string_view name, const RuleTrace& rule);
// {...identity, result, terms: [{place, feature, reason}], error}
Value RuleTraceValue(std::vector<Value::Member> identity, const RuleTrace& rule);

// Each rule's outcome with its reasons, then the outputs. Problems are left to the log.
std::string RuleReportText(const Evaluation& evaluation);
// {labels, annotations, taints, extendedResources, rules, problems}
Value RuleReportValue(const Evaluation& evaluation);

// The same rules on many nodes: for each rule, which nodes it matches and why not the others.
class FleetRuleReport {
 public:
  void Add(const std::string& node, const Evaluation& evaluation);
  std::string TakeText();

 private:
  struct RuleOutcomes {
    std::string origin;
    // By RuleTrace::Outcome, the nodes by their reasons.
    std::map<RuleTrace::Outcome, NodeGroups> nodes;
  };

  std::vector<RuleOutcomes> rules_;
  // By origin. A node runs a list in the place of its installed namesake, so the order differs among nodes.
  std::map<std::string, size_t> positions_;
  // By section, the nodes by line.
  std::map<size_t, NodeGroups> outputs_;
};

}  // namespace assay::cli
