#include <algorithm>

#include "cli/cluster.h"
#include "cli/fleet/nfd_objects.h"
#include "cli/fleet/on_nodes.h"
#include "cli/probing.h"
#include "cli/rule_report.h"
#include "cli/rule_trial.h"
#include "labels/rules/needs.h"
#include "labels/rules/rule_file.h"
#include "lib/base/log.h"

namespace assay::cli {
namespace {

Result<RuleFile> ReadRuleFiles(const std::vector<std::string>& paths) {
  if (paths.empty()) return Fail(Error::Kind::kUsage, "which rules? Give -f FILE");
  RuleFile all;
  for (const std::string& path : paths) {
    ASSAY_ASSIGN(const std::string text, ReadFile(path == "-" ? "/dev/stdin" : path, kUserFileLimits.bytes));
    ASSAY_ASSIGN(RuleFile file, ParseRuleFile(text, path));
    for (const std::string& note : file.skipped) LogWarning("{}", note);
    for (const std::string& note : file.refused_in_cluster) LogWarning("{}", note);
    std::ranges::move(file.sets, std::back_inserter(all.sets));
    std::ranges::move(file.node_features, std::back_inserter(all.node_features));
  }
  if (all.sets.empty() && all.node_features.empty()) {
    return Invalid("{}: no rules; expected a NodeFeatureRule or a list of rules", Join(paths, ", "));
  }
  return all;
}

// `objects` are there if the machine is a node of the cluster.
Result<Evaluation> TryOnMachine(const Invocation& invocation, const RuleFile& rules,
                                const std::optional<FleetNfdObjects>& objects) {
  const Config& config = invocation.config;
  if (const auto path = invocation.arguments.Get("features")) {
    ASSAY_ASSIGN(Features features, ReadFeatureFile(*path));
    return TryRules(rules, std::move(features), {config.labels, LocalInputs(), ClusterInputs(), RuleHistory()});
  }
  NfdNeeds needs;
  for (const RuleSet& set : rules.sets) AddNeeds(set, needs);
  for (const NodeFeature& object : rules.node_features) AddNeeds(object, needs);
  ClusterFacts cluster = objects ? objects->FactsFor(invocation.node->node, config) : ClusterFacts();
  ASSAY_ASSIGN(const PlanInputs inputs, DiscoverWithWarnings(invocation, needs, std::move(cluster)));
  return TryRules(rules, FeaturesOf(*inputs.inventory, inputs.local->features, config.labels),
                  {config.labels, *inputs.local, *inputs.cluster, *inputs.history});
}

Result<Evaluation> EvaluateOnMachine(const Invocation& invocation, const RuleFile& rules,
                                     const std::optional<FleetNfdObjects>& objects) {
  ASSAY_ASSIGN(Evaluation evaluation, TryOnMachine(invocation, rules, objects));
  PublishPolicy policy = invocation.config.labels.policy;
  // Whoever tests a rule with a taint wants to see it.
  const bool taints_were_off = !policy.enable_taints;
  policy.enable_taints = true;
  evaluation.desired = ApplyPublishPolicy(std::move(evaluation.desired), policy);

  for (const Problem& problem : evaluation.desired.problems) LogWarning("{}: {}", problem.origin, problem.message);
  if (taints_were_off && !evaluation.desired.taints.empty()) {
    LogWarning("the daemon sets taints only with nfd.master.enableTaints: true");
  }
  return evaluation;
}

Result<std::string> ReportByRule(const Invocation& invocation, kube::Client& client, const NodeSelection& nodes,
                                 const RuleFile& rules, const std::optional<FleetNfdObjects>& objects) {
  FleetRuleReport report;
  const auto add = [&](const Invocation& on_node) -> Status {
    ASSAY_ASSIGN(const Evaluation evaluation, EvaluateOnMachine(on_node, rules, objects));
    report.Add(on_node.NodeName(), evaluation);
    return {};
  };
  ASSAY_ASSIGN(NodeGroups failures,
               ForEachMachine(invocation, client, {.nodes = nodes, .detail = RecordDetail::kEverything}, add));
  const std::string text = report.TakeText() + "\n" + DescribeFailures(std::move(failures));
  return fmt::format("{}\n", Trim(text));
}

Result<std::string> TestRules(const Invocation& invocation) {
  ASSAY_ASSIGN(const auto selection, ReadNodeSelection(invocation.arguments));
  if (selection && invocation.arguments.Has("features")) {
    return Fail(Error::Kind::kUsage, "give either --features or nodes of the cluster");
  }
  ASSAY_ASSIGN(const RuleFile rules, ReadRuleFiles(invocation.arguments.GetAll("file")));
  std::unique_ptr<kube::Client> client;
  std::optional<FleetNfdObjects> objects;
  if (selection) {
    ASSAY_ASSIGN(client, ConnectToFleet(invocation));
    ASSAY_ASSIGN(objects, FleetNfdObjects::List(*client, *selection).map_error(WithRoleHint));
  }
  const bool several = SelectsSeveralNodes(invocation.arguments);
  bool faulty = std::ranges::any_of(rules.sets, [](const RuleSet& set) { return !set.Errors().empty(); });
  const auto show = [&](const Invocation& machine) -> Result<std::string> {
    ASSAY_ASSIGN(const Evaluation evaluation, EvaluateOnMachine(machine, rules, objects));
    // Among several nodes, one whose values make a rule fail is only reported.
    if (!several && std::ranges::count(evaluation.trace, RuleTrace::Outcome::kFailed, &RuleTrace::outcome) > 0)
      faulty = true;
    return machine.format == Format::kText ? RuleReportText(evaluation)
                                           : Serialize(RuleReportValue(evaluation), machine.format);
  };
  ASSAY_ASSIGN(std::string report, several && invocation.format == Format::kText
                                       ? ReportByRule(invocation, *client, *selection, rules, objects)
                                       : ShowOnMachines(invocation, {.detail = RecordDetail::kEverything}, show));
  if (faulty) return FailAfter(report, "some rules are invalid or failed; the warnings above say where");
  return report;
}

}  // namespace

Command RulesTestCommand() {
  return {
      .name = "rules test",
      .summary = "show what rules give, and why a rule does not match",
      .run = TestRules,
      .flags = WithNodeFlags(
          {{"file", "FILE", "the rules, or - for standard input; may be repeated", 'f'},
           {"features", "FILE", "match a NodeFeature or the output of `assay features`, in place of a machine"}}),
      .uses =
          {.root = true, .node_name = true, .config = true, .nfd_config = true, .cluster = true, .long_lists = true},
      .examples = {{"Try rules on this machine", "assay rules test -f rules.yaml"},
                   {"Which nodes they match, and why not the others", "assay rules test -f rules.yaml --all"}}};
}

}  // namespace assay::cli
