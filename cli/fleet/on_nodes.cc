#include "cli/fleet/on_nodes.h"

#include <algorithm>
#include <span>

#include "agent/inventory/replay.h"
#include "lib/base/log.h"
#include "lib/base/log_capture.h"
#include "lib/kube/leader_elector.h"

namespace assay::cli {
namespace {

constexpr size_t kMaxWarningsOfNode = 50;
constexpr size_t kMaxMessageBytes = 2 * kKiB;
constexpr size_t kMaxCachedConfigs = 16;

// The settings for each node. Most nodes have the same files, and parsing those is slow.
class NodeConfigs {
 public:
  explicit NodeConfigs(const Invocation& invocation)
      : invocation_(invocation), paths_(ConfigPaths::From(invocation.arguments)) {}

  // Also takes out of the node's record what does not hold under these settings.
  Result<Config> Apply(FleetNode& node) {
    if (!node.machine.config) return Invalid("its configuration is too large for its inventory; run this on the node");
    ASSAY_ASSIGN(const Parsed* parsed, Parse(*node.machine.config));
    const ConfigFile& file = parsed->chosen;
    const auto name = invocation_.arguments.Get("pool");
    // The pool's name has been checked, and the node's own file has no pools.
    const Pool* pool = name ? &*std::ranges::find(file.pools, *name, &Pool::name) : file.PoolOf(node.node.labels);
    Config config = file.ForPool(pool);
    ForgetWhatSettingsChange(parsed->in_use, config, node.machine);
    return config;
  }

 private:
  struct Parsed {
    Config in_use;
    ConfigFile chosen;
  };

  Result<const Parsed*> Parse(const ConfigTexts& texts) {
    const std::pair key(texts.own, texts.nfd_worker);
    if (const auto cached = parsed_.find(key); cached != parsed_.end()) return &cached->second;
    const auto in_use = RestoreConfig(texts);
    if (!in_use) return Invalid("{}; use the assay command of the daemon's release", in_use.error().message);
    ASSAY_ASSIGN(ConfigFile chosen, RestoreConfig(texts, paths_, invocation_.config_file));
    if (parsed_.size() == kMaxCachedConfigs) parsed_.clear();
    return &parsed_.emplace(key, Parsed{in_use->common, std::move(chosen)}).first->second;
  }

  const Invocation& invocation_;
  const ConfigPaths paths_;
  std::map<std::pair<std::string, std::string>, Parsed> parsed_;
};

// The files of --rules, which are on this machine whichever one is asked about.
Result<std::optional<LocalInputs>> ReadRulesFlag(const Invocation& invocation) {
  if (!invocation.arguments.Has("rules")) return std::nullopt;
  Config without_host_files;
  without_host_files.nfd.features_directory.clear();
  without_host_files.nfd.rules_directory.clear();
  auto reader = LocalInputReader::Open(invocation.host, invocation.arguments.GetAll("rules"));
  if (!reader) return Fail(Error::Kind::kUsage, "{}", reader.error().message);
  return reader->Read(without_host_files, WallClock::now());
}

Result<std::string> ShowOnOneNode(const Invocation& invocation, kube::Client& client, const FleetQuery& query,
                                  const ShowMachine& show) {
  std::string output;
  const auto visit = [&](const Invocation& on_node) -> Status {
    ASSAY_ASSIGN(output, show(on_node));
    return {};
  };
  ASSAY_ASSIGN(NodeGroups failures, ForEachMachine(invocation, client, query, visit));
  if (failures.empty()) return output;
  return Invalid("{}: {}", *query.nodes.names.begin(), failures.Take().front().text);
}

Result<std::string> ShowAsGroups(const Invocation& invocation, kube::Client& client, const FleetQuery& query,
                                 const ShowMachine& show) {
  NodeGroups answers;
  const auto visit = [&](const Invocation& on_node) -> Status {
    ASSAY_ASSIGN(std::string answer, show(on_node));
    answers.Add(std::move(answer), on_node.NodeName());
    return {};
  };
  ASSAY_ASSIGN(NodeGroups failures, ForEachMachine(invocation, client, query, visit));
  std::string text;
  for (const auto& [answer, nodes] : answers.Take()) text += fmt::format("== {}\n{}\n", DescribeNodes(nodes), answer);
  text += DescribeFailures(std::move(failures));
  if (text.empty()) return "the cluster has no nodes\n";
  text.pop_back();
  return text;
}

// Joins the answers as text, since a tree of Values for thousands of nodes would take gigabytes.
class AnswerDocument {
 public:
  explicit AnswerDocument(Format format)
      : is_json_(format == Format::kJson), format_(format), text_(is_json_ ? "{\n  \"nodes\": {" : "nodes:") {}

  void Add(const std::string& node, std::string_view answer) {
    if (is_json_) {
      text_ += fmt::format("{}\n    \"{}\": {}", has_nodes_ ? "," : "", node, Trim(Indented(answer, 4)));
    } else {
      text_ += fmt::format("\n  \"{}\":\n{}", node, Indented(answer, 4));
    }
    has_nodes_ = true;
  }

  std::string Finish(const StringMap& errors) && {
    const std::string listed = Indented(Serialize(errors, format_), 2);
    if (is_json_) {
      text_ += fmt::format("\n  }},\n  \"errors\": {}\n}}\n", Trim(listed));
    } else {
      text_ += fmt::format("{}\nerrors:\n{}\n", has_nodes_ ? "" : " {}", listed);
    }
    return std::move(text_);
  }

 private:
  // Without a final newline.
  static std::string Indented(std::string_view text, size_t columns) {
    const std::string indent(columns, ' ');
    return indent + Join(Lines(text), "\n" + indent);
  }

  const bool is_json_;
  const Format format_;
  std::string text_;
  bool has_nodes_ = false;
};

Result<std::string> ShowAsDocument(const Invocation& invocation, kube::Client& client, const FleetQuery& query,
                                   const ShowMachine& show) {
  AnswerDocument document(invocation.format);
  const auto visit = [&](const Invocation& on_node) -> Status {
    ASSAY_ASSIGN(const std::string answer, show(on_node));
    document.Add(on_node.NodeName(), answer);
    return {};
  };
  ASSAY_ASSIGN(NodeGroups failures, ForEachMachine(invocation, client, query, visit));
  return std::move(document).Finish(TextsByNode(failures.Take()));
}

std::string HowToReachNode(ClusterFlags flags, const std::optional<std::string>& name) {
  if (flags == ClusterFlags::kNone) return "Run it on the node, or give";
  if (flags == ClusterFlags::kCluster) return "Give --cluster to read the cluster's nodes, or";
  return name ? fmt::format("Give --node {} to read that node from the cluster, or", *name)
              : "Give --node, -l or --all, or";
}

}  // namespace

std::vector<Flag> WithNodeFlags(std::vector<Flag> flags) {
  std::ranges::copy(NodeSelectionFlags(), std::back_inserter(flags));
  return flags;
}

Status CheckThisMachineIsMeant(const Invocation& invocation, ClusterFlags flags) {
  const auto name = invocation.GivenNodeName();
  if (invocation.arguments.Has("root")) return {};
  if (!name && invocation.arguments.Has("context")) {
    return Fail(Error::Kind::kUsage,
                "this would read this machine, and no node of --context. {} --root / if you mean this machine",
                HowToReachNode(flags, name));
  }
  if (!name || name == Environment("NODE_NAME")) return {};
  const std::string host = Lower(kube::HostName());
  // Either may have the domain that the other lacks.
  if (*name == host || name->starts_with(host + ".") || host.starts_with(*name + ".")) return {};
  return Fail(Error::Kind::kUsage, "--node-name {} would read this machine, {}. {} --root / if this is it", *name, host,
              HowToReachNode(flags, name));
}

bool SelectsSeveralNodes(const Arguments& arguments) {
  return arguments.Has("all") || arguments.Has("selector") || arguments.GetAll("node").size() > 1;
}

Result<NodeGroups> ForEachMachine(const Invocation& invocation, kube::Client& client, const FleetQuery& query,
                                  const std::function<Status(const Invocation&)>& visit) {
  ASSAY_ASSIGN(const std::optional<LocalInputs> own_rules, ReadRulesFlag(invocation));
  NodeConfigs configs(invocation);
  Invocation on_node = invocation;
  NodeGroups failures;
  NodeGroups warnings;
  const auto answer = [&](FleetNode& node) -> Status {
    if (node.state != InventoryState::kPresent) return Invalid("{}", node.problem);
    ASSAY_ASSIGN(on_node.config, configs.Apply(node));
    node.own_rules = own_rules ? &*own_rules : nullptr;
    on_node.node = &node;
    return visit(on_node);
  };
  ASSAY_TRY(ReadFleet(client, query, [&](FleetNode& node) -> Status {
    const LogCapture log;
    Status answered = answer(node);
    const std::span messages(log.messages());
    for (const std::string& message : messages.first(std::min(messages.size(), kMaxWarningsOfNode))) {
      warnings.Add(std::string(Truncate(message, kMaxMessageBytes)), node.node.name);
    }
    if (answered || answered.error().kind == Error::Kind::kUsage) return answered;
    failures.Add(std::string(Truncate(answered.error().message, kMaxMessageBytes)), node.node.name);
    return {};
  }));
  for (const auto& [message, nodes] : warnings.Take()) LogWarning("{}: {}", DescribeNodes(nodes), message);
  return failures;
}

Result<std::string> ShowOnMachines(const Invocation& invocation, FleetQuery query, const ShowMachine& show) {
  ASSAY_ASSIGN(const auto selection, ReadNodeSelection(invocation.arguments));
  if (!selection) {
    ASSAY_TRY(CheckThisMachineIsMeant(invocation));
    return show(invocation);
  }
  const bool several = SelectsSeveralNodes(invocation.arguments);
  if (several && invocation.format == Format::kSvg) {
    return Fail(Error::Kind::kUsage, "-o svg draws one machine; give one --node");
  }
  query.nodes = *selection;
  ASSAY_ASSIGN(const auto client, ConnectToFleet(invocation));
  if (!several) return ShowOnOneNode(invocation, *client, query, show);
  if (invocation.format == Format::kText) return ShowAsGroups(invocation, *client, query, show);
  return ShowAsDocument(invocation, *client, query, show);
}

std::string DescribeFailures(NodeGroups failures) {
  std::string text;
  for (const auto& [message, nodes] : failures.Take()) {
    text += fmt::format("== {}\nno answer: {}\n\n", DescribeNodes(nodes), Printable(message));
  }
  return text;
}

}  // namespace assay::cli
