#include <algorithm>
#include <map>

#include "agent/inventory/node_inventory.h"
#include "agent/plan/feature_group.h"
#include "agent/plan/nfd_master.h"
#include "agent/plan/own_resource_topology.h"
#include "agent/plan/publish_once.h"
#include "cli/cluster.h"
#include "cli/object_names.h"
#include "lib/base/log.h"
#include "lib/base/names.h"
#include "lib/kube/api/small_kinds.h"
#include "publisher/node_diff.h"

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

// What could not be removed.
struct LeftOvers {
  // These fail the command.
  StringSet failed;
  // A missing right is only a warning, since a role from before inventories, topologies and groups still removes the
  // labels.
  bool any_forbidden = false;

  void Add(const Error& error, const std::string& subject) {
    LogWarning("{}", error.message);
    if (kube::IsForbidden(error)) {
      any_forbidden = true;
    } else {
      failed.insert(subject);
    }
  }
};

bool WasDeleted(const Result<bool>& deleted, const std::string& node, LeftOvers& left) {
  if (!deleted) left.Add(deleted.error(), node);
  return deleted.value_or(false);
}

// By namespace. The manager's entry goes with the last field that it owns.
std::map<std::string, std::vector<kube::ManagedObject>> GroupsFilledByAssay(kube::Client& client, LeftOvers& left) {
  std::map<std::string, std::vector<kube::ManagedObject>> filled;
  const auto groups = client.ListAll(NodeFeatureGroups().MetadataOnly(), kube::ParseManagedObject);
  if (!groups) {
    if (!groups.error().not_found()) left.Add(groups.error(), "the NodeFeatureGroups");
    return filled;
  }
  for (const kube::ManagedObject& group : *groups) {
    if (std::ranges::count(group.managed_fields, kFieldManager, &kube::ManagedObject::Entry::manager) > 0)
      filled[group.in_namespace].push_back(group);
  }
  return filled;
}

// Removes the status of the groups that no master of NFD serves, since it would go stale. Gives a line for each. The
// JSON output is by node, so there they go to the log.
std::string ClearGroups(kube::Client& client, Format format, LeftOvers& left) {
  std::string text;
  for (const auto& [space, groups] : GroupsFilledByAssay(client, left)) {
    const Result<bool> is_served = HasNfdMasterOfGroups(client, space);
    if (!is_served) left.Add(is_served.error(), "the NodeFeatureGroups in " + space);
    if (is_served.value_or(true)) continue;
    for (const kube::ManagedObject& group : groups) {
      const std::string subject = "NodeFeatureGroup " + group.key();
      const Status removed = RemoveGroupStatus(client, group);
      if (removed) {
        text += subject + "\n- status\n";
        if (format != Format::kText) LogInfo("{}: - status", subject);
      } else if (!removed.error().not_found()) {
        left.Add(removed.error(), subject);
      }
    }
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
  LeftOvers left;
  for (const kube::Node& node : nodes) {
    const auto removed = PublishOnce(*client, node, nothing);
    if (!removed && !removed.error().not_found()) {
      LogWarning("{}", removed.error().message);
      left.failed.insert(node.name);
    }
    if (removed && removed->refused) {
      for (const Problem& problem : removed->problems) LogWarning("Node {}: {}", node.name, problem.message);
      left.failed.insert(node.name);
    }
    if (!removed) continue;
    const bool had_inventory = nothing.devices && WasDeleted(DeleteInventory(*client, node.name), node.name, left);
    const bool had_topology =
        nothing.devices && WasDeleted(DeleteOwnResourceTopology(*client, node.name), node.name, left);
    if (removed->Describe().empty() && !had_inventory && !had_topology) continue;
    text += fmt::format("Node {}\n{}{}", node.name, removed->Describe(), had_inventory ? "- NodeInventory\n" : "");
    if (had_topology) text += "- NodeResourceTopology\n";
    by_node.push_back({node.name, ToValue(*removed)});
    by_node.back().value.At("resourceTopology") = had_topology;
    by_node.back().value.At("inventory") = had_inventory;
  }
  if (names.empty() && nothing.devices) text += ClearGroups(*client, invocation.format, left);
  if (text.empty() && left.failed.empty() && !left.any_forbidden) text = "nothing to remove\n";
  if (invocation.format != Format::kText) text = Serialize(Value::Map(std::move(by_node)), invocation.format);
  if (left.failed.empty()) return text;
  const std::vector failed(left.failed.begin(), left.failed.end());
  return FailAfter(text, fmt::format("could not prune {}; run it again", SomeOf(failed)));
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
