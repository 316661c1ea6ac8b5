#include "cli/cluster.h"
#include "cli/fleet/on_nodes.h"
#include "labels/runtime_classes.h"
#include "lib/base/log.h"
#include "lib/base/names.h"
#include "lib/kube/api/node.h"
#include "names/keys.h"

namespace assay::cli {
namespace {

Result<StringSet> HandlersOfMachine(const Invocation& call) {
  ASSAY_TRY(CheckThisMachineIsMeant(call, ClusterFlags::kCluster));
  ReadErrors read_errors;
  const Result<Runtime> runtime = ProbeRuntime(call.host, call.config.runtimes, read_errors);
  for (const std::string& error : read_errors) LogWarning("{}", error);
  if (!runtime) return runtime.error().not_found() ? Result<StringSet>() : Failure(runtime.error());
  StringSet names;
  for (const RuntimeHandler& handler : runtime->handlers) {
    names.insert(handler.name);
    if (!handler.ready())
      LogWarning("{} is {} on this machine: {}", handler.name, ToString(handler.state), handler.reason);
  }
  return names;
}

Result<StringSet> HandlersOfCluster(const Invocation& call) {
  ASSAY_ASSIGN(const auto client, Connect(call));
  StringSet names;
  ASSAY_TRY(client->ForEach(kube::Nodes(), kube::ParseNode, [&](const kube::Node& node) {
    for (const auto& [key, value] : node.labels) {
      if (key.starts_with(kHandlerLabelPrefix) && value == "true") names.insert(key.substr(kHandlerLabelPrefix.size()));
    }
  }));
  return names;
}

Result<StringSet> Handlers(const Invocation& call) {
  const bool cluster = call.arguments.Has("cluster");
  if (!call.arguments.Has("handler")) return cluster ? HandlersOfCluster(call) : HandlersOfMachine(call);
  if (cluster) return Fail(Error::Kind::kUsage, "give either --handler or --cluster");
  StringSet names;
  for (const std::string& name : call.arguments.GetAll("handler")) {
    if (!IsDnsLabel(name))
      return Invalid("--handler {}: use up to 63 lower-case letters, digits and dashes", Quoted(name));
    names.insert(name);
  }
  return names;
}

Result<std::string> WriteClasses(const Invocation& call) {
  ASSAY_ASSIGN(const StringSet handlers, Handlers(call));
  std::vector<RuntimeClassSettings> configured = call.config.runtimes.classes;
  if (call.arguments.Has("handler")) {
    std::erase_if(configured,
                  [&](const RuntimeClassSettings& settings) { return !handlers.contains(settings.handler); });
  }
  if (handlers.empty() && configured.empty()) {
    LogWarning("no handlers were found; --cluster reads the nodes' labels, and --handler names one");
  }
  return Serialize(RuntimeClasses(handlers, configured), call.format);
}

}  // namespace

Command RuntimeclassesCommand() {
  return {.name = "runtimeclasses",
          .summary = "write RuntimeClasses that select the nodes on which their handlers are ready",
          .run = WriteClasses,
          .flags = {{"cluster", "", "take the handlers from the labels of the cluster's nodes, not from this machine"},
                    {"handler", "NAME", "write the classes of this handler only, wherever it is; may be repeated"}},
          .uses = {.root = true, .config = true, .cluster = true},
          .examples = {{"Classes for every handler in the cluster, to give to kubectl apply",
                        "assay runtimeclasses --cluster"}}};
}

}  // namespace assay::cli
