#include "base/log.h"
#include "base/names.h"
#include "cli/cluster.h"
#include "cli/explain/explanation.h"
#include "cli/explain/image_rule.h"
#include "cli/image_flags.h"
#include "extender/view/feed.h"

namespace assay::cli {
namespace {

Result<Value> GetNamedPod(kube::Client& client, const Arguments& arguments) {
  std::string name = arguments.operands().front();
  kube::Collection pods = kube::AllPods();
  pods.in_namespace = arguments.Get("namespace").value_or(client.connection().default_namespace);
  if (const auto parts = Cut(arguments.operands().front(), '/')) {
    // "pod/NAME" is how kubectl prints a name.
    if (parts->first != "pod") pods.in_namespace = parts->first;
    name = parts->second;
  }
  if (!IsDnsSubdomain(name) || !IsDnsLabel(pods.in_namespace)) {
    return Fail(Error::Kind::kUsage, "{} in {} is not a pod's name; write NAME or NAMESPACE/NAME", Quoted(name),
                Quoted(pods.in_namespace));
  }
  Result<Value> pod = client.Get(pods, name);
  if (pod || !pod.error().not_found()) return pod;
  return Invalid("there is no pod {} in the namespace {}; name another with --namespace", name, pods.in_namespace);
}

Status ReadPlacementFacts(kube::Client& client, Explanation& explanation) {
  using extender::Source;
  const extender::PodFacts& pod = explanation.pod();
  const std::map<Source, bool> needed = {{Source::kNodes, true},
                                         {Source::kPods, pod.profile != nullptr},
                                         {Source::kRuntimeClasses, !pod.runtime_class.empty()}};
  for (const auto& [source, wanted] : needed) {
    const auto add = [&explanation, each = source](const Value& object) { explanation.Add(each, object); };
    if (const auto listed = wanted ? client.List(extender::CollectionOf(source), add) : ""; !listed) {
      if (source != Source::kPods) return Failure(listed.error());
      LogWarning("{}; pods that their nodes have yet to report are not counted", listed.error().message);
    }
    explanation.EndList(source);
  }
  return {};
}

// What the scheduler last said, which covers all of its filters.
std::string SchedulersWord(const Value& pod) {
  for (const Value& condition : pod["status"]["conditions"].items()) {
    if (condition["type"].text() == "PodScheduled") return condition["message"].text();
  }
  return "";
}

Result<std::string> ExplainPod(const Invocation& invocation) {
  ASSAY_ASSIGN(const auto client, Connect(invocation));
  ASSAY_ASSIGN(const Value object, GetNamedPod(*client, invocation.arguments));
  extender::PlatformRule platform;
  if (invocation.arguments.Has("images")) {
    ASSAY_ASSIGN(platform, ReadImageRule(*client, object, invocation.arguments));
  }
  Explanation explanation(object, std::move(platform));
  ASSAY_TRY(ReadPlacementFacts(*client, explanation));
  const extender::PodFacts& pod = explanation.pod();
  const std::string word = SchedulersWord(object);

  std::string text =
      fmt::format("{}/{} is {}\n", pod.in_namespace, pod.name, pod.node.empty() ? "not bound" : "bound to " + pod.node);
  if (!word.empty()) text += fmt::format("{} says: {}\n", object["spec"]["schedulerName"].text(), Printable(word));
  Value groups = Value::List();
  for (const auto& [fits, why, nodes] : explanation.Groups()) {
    text += fmt::format("\n{:4} {} {}\n     {}\n", fits ? "yes" : "no", nodes.size(), Printable(why.message),
                        SomeOf(nodes));
    if (!why.cure.empty()) text += fmt::format("     cure: {}\n", why.cure);
    groups.Append(Value::Map(
        {{"fits", fits}, {"reason", why.reason}, {"message", why.message}, {"cure", why.cure}, {"nodes", nodes}}));
  }
  Value remedies = Value::List();
  for (const auto& [change, nodes] : explanation.Remedies()) {
    if (remedies.items().empty()) text += "\nIt would fit\n";
    text += fmt::format("     {}: on {}\n", change, SomeOf(nodes));
    remedies.Append(Value::Map({{"change", change}, {"nodes", nodes}}));
  }
  if (invocation.format == Format::kText) return text;
  return Serialize(Value::Map({{"pod", pod.in_namespace + "/" + pod.name},
                               {"node", pod.node},
                               {"scheduler", word},
                               {"groups", groups},
                               {"remedies", remedies}}),
                   invocation.format);
}

}  // namespace

Command ExplainCommand() {
  return {"explain",
          "show where a pod fits, why not elsewhere, and what would make it fit",
          ExplainPod,
          WithImageFlags({{"namespace", "NAME", "the pod's; that of the kubeconfig by default", 'n'},
                          {"images", "", "also ask the registries where its images run"}}),
          {"POD"}};
}

}  // namespace assay::cli
