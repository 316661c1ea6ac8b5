#include <string>
#include <vector>

#include "agent/inventory/replay.h"
#include "agent/plan/publish_once.h"
#include "cli/cluster.h"
#include "cli/fleet/nfd_objects.h"
#include "cli/fleet/on_nodes.h"
#include "cli/probing.h"
#include "lib/base/log.h"
#include "publisher/node_plan.h"

namespace assay::cli {
namespace {

// A key that stays on the Node as it is and no longer follows the machine, because a rule cannot run.
struct FrozenKey {
  NodeKey key;
  std::string value;
  std::string origin;
  std::string reason;
};

bool IsRuleOrigin(const Origin& origin) {
  const OriginKind kind = origin.kind();
  if (kind == OriginKind::kRule || kind == OriginKind::kCustomRule) return !origin.path().empty();
  return kind == OriginKind::kRuleFile;
}

// The first error of each rule, object or file that cannot run, by origin.
StringMap RuleFailures(const Desired& desired) {
  StringMap failures;
  for (const auto& [origin, message] : desired.problems) {
    if (IsRuleOrigin(origin) && (desired.IsUndecided(origin) || desired.incomplete_sources.parents.contains(origin))) {
      failures.emplace(origin, message);
    }
  }
  return failures;
}

std::string ReasonToFreeze(const std::string& origin, const StringMap& failures) {
  std::vector<std::string> suspects;
  for (const auto& [failed, message] : failures) {
    if (origin == failed || origin.starts_with(failed + "/")) return fmt::format("{} cannot run: {}", failed, message);
    suspects.push_back(failed);
  }
  // NFD's record does not say which rule gave a key.
  return fmt::format("it may {} a rule that cannot run ({})", origin == kAdoptedOrigin ? "come from" : "depend on",
                     SomeOf(suspects));
}

std::vector<FrozenKey> FindFrozenKeys(const NodePlan& plan, const Desired& desired) {
  const StringMap failures = RuleFailures(desired);
  if (failures.empty()) return {};
  const KeyMaps values = KeyValuesOf(plan.target);
  std::vector<FrozenKey> frozen;
  for (const KeyKind kind : kKeyKinds) {
    for (const auto& [name, origin] : plan.owned.Of(kind)) {
      const auto wanted = desired.Of(kind).find(name);
      const bool follows_machine = wanted != desired.Of(kind).end() && wanted->second.origin == origin;
      const bool may_be_from_rule = origin == kAdoptedOrigin || IsRuleOrigin(origin);
      if (follows_machine || !may_be_from_rule || !desired.IsUndecided(origin)) continue;
      frozen.push_back(
          {{kind, name}, values.Find({kind, name}).value_or(""), origin, ReasonToFreeze(origin, failures)});
    }
  }
  return frozen;
}

// "! label KEY=VALUE would freeze: REASON"
std::string Describe(const FrozenKey& frozen) {
  return Printable(fmt::format("! {} {}={} would freeze: {}", KeyKindName(frozen.key.kind), frozen.key.name,
                               Truncate(frozen.value, 100), frozen.reason));
}

Value ToValue(const FrozenKey& frozen) {
  return Value::Map({{"kind", KeyKindName(frozen.key.kind)},
                     {"key", frozen.key.name},
                     {"value", frozen.value},
                     {"origin", frozen.origin},
                     {"reason", frozen.reason}});
}

std::string DiffReport(const Invocation& invocation, const kube::Node& node, const DesiredState& state,
                       const PublishResult& changes, const std::vector<std::string>& unknown) {
  for (const Problem& problem : changes.problems) LogWarning("{}: {}", problem.origin, problem.message);
  std::string text = changes.Describe();
  Value document = ToValue(changes);
  Value& listed = document.At("frozen") = Value::List();
  for (const FrozenKey& frozen : FindFrozenKeys(PlanNode(node, state.node, {}, WallClock::now()), state.node.desired)) {
    text += Describe(frozen) + "\n";
    listed.Append(ToValue(frozen));
  }
  for (const std::string& origin : unknown) {
    text += fmt::format("? {} is unknown: the inventory leaves out what it depends on\n", Printable(origin));
  }
  if (invocation.node != nullptr) document.At("unknown") = unknown;
  if (invocation.format != Format::kText) return Serialize(document, invocation.format);
  return text.empty() ? "no changes\n" : text;
}

// Needs no right to write, unlike the API server's dry run.
Result<std::string> DiffThisMachine(const Invocation& invocation) {
  ASSAY_TRY(RequireMachine(invocation.host));
  ASSAY_ASSIGN(auto local, LocalInputReader::Open(invocation.host, invocation.arguments.GetAll("rules")));
  ASSAY_ASSIGN(const auto client, Connect(invocation));
  const auto node = client->Get(kube::Nodes(), invocation.NodeName(), kube::ParseNode);
  if (!node && node.error().not_found()) {
    return Invalid("there is no Node {}; give --node-name for this machine, or --node for another",
                   invocation.NodeName());
  }
  ASSAY_TRY(node);
  const Config config =
      invocation.arguments.Has("pool") ? invocation.config : invocation.config_file.ForNode(node->labels);
  ASSAY_ASSIGN(const DesiredState state, PlanOnce(*client, *node, config, local));
  ASSAY_ASSIGN(const PublishResult changes, PreviewPublish(*client, *node, state));
  return DiffReport(invocation, *node, state, changes, {});
}

Result<std::string> DiffRecordedNode(const Invocation& invocation, const FleetNfdObjects& objects) {
  const FleetNode& node = *invocation.node;
  const Config& config = invocation.config;
  ASSAY_ASSIGN(PlanInputs inputs, DiscoverWithWarnings(invocation, {}, objects.FactsFor(node.node, config)));
  if (CanPlanSlicesOnce(config)) inputs.devices = ReplayDevices(node.machine, config, &node.node, node.slices);
  inputs.faults = std::make_shared<const DeviceFaults>(PublishedHealth(config, node.node, node.slices).faults);
  const DesiredState state = PlanWithoutServices(inputs, node.slices);
  std::vector<std::string> unknown = UnknownOrigins(invocation, state.node.desired);
  if (CanPlanSlicesOnce(config) && !state.devices) unknown.emplace_back("slices");
  return DiffReport(invocation, node.node, state, PreviewPublish(node.node, node.slices, state), unknown);
}

Result<std::string> RunDiff(const Invocation& invocation) {
  ASSAY_ASSIGN(const auto selection, ReadNodeSelection(invocation.arguments));
  if (!selection) return ShowOnMachines(invocation, {}, DiffThisMachine).map_error(WithRoleHint);
  ASSAY_ASSIGN(const auto client, ConnectToFleet(invocation));
  ASSAY_ASSIGN(FleetNfdObjects objects, FleetNfdObjects::List(*client, *selection).map_error(WithRoleHint));
  return ShowOnMachines(invocation, {.detail = RecordDetail::kEverything, .slices = true},
                        [&objects](const Invocation& on_node) { return DiffRecordedNode(on_node, objects); });
}

}  // namespace

Command DiffCommand() {
  return {.name = "diff",
          .summary = "show what installing or reconfiguring would change on a Node",
          .run = RunDiff,
          .flags = WithNodeFlags(),
          .uses = kAllCommonFlags,
          .examples = {{"What a new configuration would change on every node", "assay diff --all --config config.yaml"},
                       {"What installing would change on a node, from its snapshot",
                        "assay diff --root snapshot --node-name gpu-1"}}};
}

}  // namespace assay::cli
