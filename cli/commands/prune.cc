#include "agent/inventory/node_inventory.h"
#include "agent/plan/own_resource_topology.h"
#include "agent/plan/publish_once.h"
#include "cli/cluster.h"
#include "cli/migrate/group_status.h"
#include "cli/object_names.h"
#include "lib/base/log.h"
#include "lib/base/names.h"

namespace assay::cli {
namespace {

// An empty set stands for all Nodes.
Result<StringSet> NamesToPrune(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  if (arguments.Has("namespace")) {
    return Fail(Error::Kind::kUsage, "Nodes have no namespace, so --namespace would not limit prune; leave it out");
  }
  StringSet names;
  for (const std::string& operand : arguments.operands()) names.insert(WithoutNodeKind(operand));
  if (const auto name = arguments.Get("node-name")) names.insert(WithoutNodeKind(*name));
  if (arguments.Has("all")) {
    if (!names.empty()) return Fail(Error::Kind::kUsage, "give the names of Nodes or --all, not both");
    return names;
  }
  if (const auto name = invocation.GivenNodeName(); name && names.empty()) names.insert(*name);
  if (names.empty())
    return Fail(Error::Kind::kUsage, "which Nodes? Give their names, or --all; --dry-run shows what would go");
  for (const std::string& name : names) {
    if (!IsDnsSubdomain(name))
      return Fail(Error::Kind::kUsage, "{} is not a Node's name; see kubectl get nodes", Quoted(name));
  }
  return names;
}

// A wrong name stops the command before it has changed anything.
Result<std::vector<kube::Node>> NodesToPrune(const StringSet& names, kube::Client& client) {
  if (names.empty()) return client.ListAll(kube::Nodes(), kube::ParseNode);
  std::vector<kube::Node> nodes;
  for (const std::string& name : names) {
    ASSAY_ASSIGN(nodes.emplace_back(), client.Get(kube::Nodes(), name, kube::ParseNode));
  }
  return nodes;
}

// Whether there was one. A cluster without the CRD has none.
Result<bool> DeleteInventory(kube::Client& client, const std::string& node) {
  const auto deleted = client.Call({.verb = kube::Verb::kDelete, .collection = NodeInventories(), .name = node});
  if (!deleted && !deleted.error().not_found()) return Failure(deleted.error());
  return deleted.has_value();
}

// A failure is only a warning: the labels are gone, which is what a role from before these objects allows.
bool WasDeleted(const Result<bool>& deleted) {
  if (!deleted) LogWarning("{}", deleted.error().message);
  return deleted.value_or(false);
}

// A line for each. The JSON output is by node, so there they go to the log.
std::string ClearGroups(kube::Client& client, Format format, std::vector<std::string>& failed) {
  const auto groups = migrate::ClearGroupStatuses(client);
  if (!groups) {
    // As with the inventories, a role from before groups cannot list them.
    LogWarning("{}", groups.error().message);
    return "";
  }
  for (const std::string& group : groups->failed) failed.push_back("NodeFeatureGroup " + group);
  std::string text;
  for (const std::string& group : groups->cleared) {
    text += fmt::format("NodeFeatureGroup {}\n- status\n", group);
    if (format != Format::kText) LogInfo("NodeFeatureGroup {}: - status", group);
  }
  return text;
}

Result<std::string> Prune(const Invocation& invocation) {
  ASSAY_ASSIGN(const StringSet names, NamesToPrune(invocation));
  ASSAY_ASSIGN(const auto client, Connect(invocation, {.dry_run = invocation.arguments.Has("dry-run")}));
  ASSAY_ASSIGN(const std::vector<kube::Node> nodes, NodesToPrune(names, *client));
  DesiredState nothing{.node = {.instance = invocation.config.instance}};
  if (nothing.node.instance.empty()) nothing.devices.emplace();

  std::string text;
  std::vector<Value::Member> by_node;
  std::vector<std::string> failed;
  for (const kube::Node& node : nodes) {
    const auto removed = PublishOnce(*client, node, nothing);
    if (!removed && !removed.error().not_found()) {
      LogWarning("{}", removed.error().message);
      failed.push_back(node.name);
    }
    if (removed && removed->refused) {
      for (const Problem& problem : removed->problems) LogWarning("Node {}: {}", node.name, problem.message);
      failed.push_back(node.name);
    }
    if (!removed) continue;
    const bool had_inventory = nothing.devices && WasDeleted(DeleteInventory(*client, node.name));
    const bool had_topology = nothing.devices && WasDeleted(DeleteOwnResourceTopology(*client, node.name));
    if (removed->Describe().empty() && !had_inventory && !had_topology) continue;
    text += fmt::format("Node {}\n{}{}", node.name, removed->Describe(), had_inventory ? "- NodeInventory\n" : "");
    if (had_topology) text += "- NodeResourceTopology\n";
    by_node.push_back({node.name, ToValue(*removed)});
    by_node.back().value.At("resourceTopology") = had_topology;
    by_node.back().value.At("inventory") = had_inventory;
  }
  if (names.empty() && nothing.devices) text += ClearGroups(*client, invocation.format, failed);
  if (text.empty() && failed.empty()) text = "nothing to remove\n";
  if (invocation.format != Format::kText) text = Serialize(Value::Map(std::move(by_node)), invocation.format);
  if (!failed.empty()) return FailAfter(text, fmt::format("could not prune {}; run it again", SomeOf(failed)));
  return text;
}

}  // namespace

Command PruneCommand() {
  return {.name = "prune",
          .summary = "remove what assay published from the Nodes named, apart from what NFD now lists",
          .run = Prune,
          .flags = {{"all", "", "prune every Node"}, {"dry-run", "", "show what would be removed, and remove nothing"}},
          .operands = {"[NODE...]"},
          .uses = {.config = true, .cluster = true, .long_lists = true},
          .examples = {{"What would be removed from every Node, after an uninstall", "assay prune --all --dry-run"},
                       {"Clean one Node", "assay prune node/gpu-1"}}};
}

}  // namespace assay::cli
