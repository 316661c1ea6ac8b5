#include "base/log.h"
#include "cli/cluster.h"
#include "publisher/publish_once.h"

namespace assay::cli {
namespace {

Result<std::vector<kube::Node>> ChosenNodes(const Invocation& invocation, kube::Client& client) {
  const auto name = invocation.GivenNodeName();
  if (!name) return client.ListAll(kube::AllNodes(), kube::ParseNode);
  ASSAY_ASSIGN(kube::Node node, kube::GetNode(client, *name));
  return std::vector{std::move(node)};
}

Result<std::string> Prune(const Invocation& invocation) {
  ASSAY_ASSIGN(const auto client, Connect(invocation, {.dry_run = invocation.arguments.Has("dry-run")}));
  ASSAY_ASSIGN(const std::vector<kube::Node> nodes, ChosenNodes(invocation, *client));
  Goal nothing{.node = {.instance = invocation.config.instance}};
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
    if (!removed || removed->Describe().empty()) continue;
    text += fmt::format("Node {}\n{}", node.name, removed->Describe());
    by_node.push_back({node.name, ToValue(*removed)});
  }
  if (text.empty() && failed.empty()) text = "nothing to remove\n";
  if (invocation.format != Format::kText) text = Serialize(Value::Map(std::move(by_node)), invocation.format);
  if (!failed.empty()) return FailAfter(text, fmt::format("could not prune {}; run it again", SomeOf(failed)));
  return text;
}

}  // namespace

Command PruneCommand() {
  return {"prune",
          "remove exactly what assay published, from the Node named or from all",
          Prune,
          {{"dry-run", "", "show what would go, and remove nothing"}}};
}

}  // namespace assay::cli
