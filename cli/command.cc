#include "cli/command.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "cli/completion.h"
#include "cli/fleet/fleet_node.h"
#include "cli/help.h"
#include "cli/object_names.h"
#include "lib/base/json.h"
#include "lib/base/log.h"
#include "lib/base/names.h"
#include "lib/base/short_list.h"
#include "lib/base/terminal_controls.h"
#include "lib/base/version.h"
#include "lib/base/yaml.h"

namespace assay::cli {
namespace {

bool TakesOperands(const Command& command, size_t count) {
  const bool any_number = !command.operands.empty() && command.operands.back().ends_with("...]");
  return any_number ? count + 1 >= command.operands.size() : count == command.operands.size();
}

Result<Format> ChooseFormat(const Command& command, const std::string& name) {
  constexpr std::array<std::pair<std::string_view, Format>, 5> kFormatNames = {{{"text", Format::kText},
                                                                                {"json", Format::kJson},
                                                                                {"yaml", Format::kYaml},
                                                                                {"svg", Format::kSvg},
                                                                                {"wide", Format::kWide}}};
  const std::vector<std::string_view> offered = Split(FormatsOf(command), '|');
  for (const auto& [word, format] : kFormatNames) {
    if (word == name && std::ranges::count(offered, word) > 0) return format;
  }
  return Fail(Error::Kind::kUsage, "{} has no output format {}; use one of {}", command.name, Quoted(name),
              Join(offered, ", "));
}

// They can stand only inside double quotes, where JSON and YAML have the same escape.
std::string EscapeTerminalControls(std::string_view document) {
  std::string escaped;
  escaped.reserve(document.size());
  while (!document.empty()) {
    const auto control = LeadingTerminalControl(document);
    if (control) {
      escaped += fmt::format("\\u{:04x}", control->code_point);
    } else {
      escaped += document.front();
    }
    document.remove_prefix(control ? control->bytes : 1);
  }
  return escaped;
}

Result<Config> ChoosePool(const ConfigFile& file, const std::optional<std::string>& name) {
  if (!name) return file.common;
  const auto pool = std::ranges::find(file.pools, *name, &Pool::name);
  if (pool == file.pools.end()) return Invalid("--pool: the configuration has no pool named {}", Quoted(*name));
  return file.ForPool(&*pool);
}

std::vector<Flag> WithCommonFlags(const Command& command, const CommonFlags& uses) {
  std::vector<Flag> flags = command.flags;
  const auto add = [&flags](bool used, const Flag& flag) {
    if (used && std::ranges::count(flags, flag.name, &Flag::name) == 0) flags.push_back(flag);
  };
  add(true, {"output", "FORMAT", FormatsOf(command), 'o'});
  add(uses.long_lists, {"no-truncate", "", "show whole lists, in place of \"and 35 more\""});
  add(uses.root, {"root", "DIR", "read the machine from DIR, a mount of the host or an unpacked snapshot"});
  add(uses.node_name, {"node-name", "NAME", "the Node that this machine is; $NODE_NAME by default"});
  for (const Flag& flag : ConfigPaths::Flags()) {
    if (flag.name == "config") add(uses.config, flag);
    if (flag.name == "nfd-config") add(uses.nfd_config, flag);
    if (flag.name == "rules") add(uses.rules, flag);
  }
  add(uses.config, {"pool", "NAME", "use the settings of this pool of the configuration"});
  add(uses.cluster, {"kubeconfig", "FILE", "the kubeconfig; $KUBECONFIG or ~/.kube/config by default"});
  add(uses.cluster, {"context", "NAME", "the kubeconfig's context; its current one by default"});
  add(true, {"help", "", "show this help", 'h'});
  return flags;
}

bool HoldsOnlyFlags(std::span<const std::string> words, const Command& command) {
  const auto arguments = Arguments::Parse(words, AcceptedFlags(command));
  return arguments && arguments->operands().empty();
}

// Where the command's name is expected, after any common flags.
std::vector<std::string>::iterator FindFirstOperand(std::vector<std::string>& words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with('-') && HoldsOnlyFlags({words.begin(), word}, {})) return word;
  }
  return words.end();
}

// `assay help labels` is `assay --help labels`.
void TurnHelpIntoFlag(std::vector<std::string>& words) {
  const auto first = FindFirstOperand(words);
  if (first != words.end() && *first == "help") *first = "--help";
}

bool TakesNodesAsOperands(const Command& command) {
  return command.operands.empty() && std::ranges::count(command.flags, "node", &Flag::name) > 0;
}

// `assay labels node/a node/b` is `assay labels --node a --node b`, which suits `kubectl get nodes -o name`.
bool OperandsAreNodes(const Command& command, const Arguments& arguments) {
  const auto is_node = [](const std::string& word) { return WithoutNodeKind(word) != word; };
  return TakesNodesAsOperands(command) && std::ranges::all_of(arguments.operands(), is_node);
}

Result<std::string> RunWithoutCommand(const std::vector<Command>& commands, std::vector<std::string> words) {
  if (const auto first = FindFirstOperand(words); first != words.end()) {
    // `assay rules --help` is about `assay rules test`.
    const auto longer = std::ranges::find_if(
        commands, [&first](const Command& command) { return command.name.starts_with(*first + " "); });
    if (longer != commands.end() && std::ranges::count(words, "--help") > 0) return HelpOfCommand(*longer);
    return UnknownCommand(commands, {first, words.end()});
  }
  ASSAY_ASSIGN(const Arguments arguments, Arguments::Parse(words, AcceptedFlags({})));
  if (arguments.Has("version")) return VersionLine();
  if (arguments.Has("help")) return HelpOfProgram(commands);
  ASSAY_TRY(WriteAll(STDERR_FILENO, HelpOfProgram(commands), "standard error"));
  return Fail(Error::Kind::kUsage, "no command was given");
}

Result<std::string> Dispatch(std::vector<std::string> words) {
  const std::vector<Command> commands = AllCommands();
  if (!words.empty() && words.front() == "__complete") {
    const std::vector<std::string> choices = Complete(commands, {words.begin() + 1, words.end()});
    return Join(choices, "\n") + (choices.empty() ? "" : "\n");
  }
  TurnHelpIntoFlag(words);
  const Command* command = TakeCommand(commands, words);
  if (command == nullptr) return RunWithoutCommand(commands, words);

  ASSAY_ASSIGN(Arguments arguments, ParseArguments(*command, words));
  if (arguments.Has("version")) return VersionLine();
  if (arguments.Has("help")) return HelpOfCommand(*command);
  if (arguments.Has("no-truncate")) ShowWholeLists();
  ASSAY_ASSIGN(const Format format, ChooseFormat(*command, arguments.Get("output").value_or("text")));
  ASSAY_ASSIGN(HostFs host, HostFs::Open(arguments.Get("root").value_or("/")));
  ASSAY_ASSIGN(ConfigFile file, LoadConfig(ConfigPaths::From(arguments)));
  for (const std::string& warning : file.warnings) LogWarning("{}", warning);
  ASSAY_ASSIGN(Config config, ChoosePool(file, arguments.Get("pool")));
  const Invocation invocation{std::move(arguments), format, std::move(host), std::move(file), std::move(config)};
  if (const auto name = invocation.GivenNodeName(); name && !IsDnsSubdomain(*name)) {
    return Fail(Error::Kind::kUsage, "--node-name {} is not a Node's name; see kubectl get nodes", Quoted(*name));
  }
  return command->run(invocation);
}

}  // namespace

std::string_view FormatsOf(const Command& command) {
  if (command.draws_svg) return "text|json|yaml|svg";
  return command.has_wide_form ? "text|json|yaml|wide" : "text|json|yaml";
}

std::vector<Flag> UsedFlags(const Command& command) { return WithCommonFlags(command, command.uses); }

std::vector<Flag> AcceptedFlags(const Command& command) {
  std::vector<Flag> flags = WithCommonFlags(command, kAllCommonFlags);
  flags.push_back({"version", "", "show the version"});
  // As with kubectl, it may be given where it means nothing, so that an alias can hold it.
  if (std::ranges::count(flags, "namespace", &Flag::name) == 0) flags.push_back({"namespace", "NAME", "", 'n'});
  return flags;
}

const Command* TakeCommand(const std::vector<Command>& commands, std::vector<std::string>& words) {
  for (auto first = words.begin(); first != words.end(); ++first) {
    for (const Command& command : commands) {
      const std::vector<std::string_view> name = Words(command.name);
      if (std::ssize(name) > words.end() - first || !std::equal(name.begin(), name.end(), first)) continue;
      if (!HoldsOnlyFlags({words.begin(), first}, command)) continue;
      words.erase(first, first + std::ssize(name));
      return &command;
    }
  }
  return nullptr;
}

Result<Arguments> ParseArguments(const Command& command, const std::vector<std::string>& words) {
  ASSAY_ASSIGN(Arguments arguments, Arguments::Parse(words, AcceptedFlags(command)));
  if (arguments.Has("help") || arguments.Has("version")) return arguments;
  if (OperandsAreNodes(command, arguments)) arguments.MoveOperandsTo("node");
  if (TakesNodesAsOperands(command) && !arguments.operands().empty()) {
    return Fail(Error::Kind::kUsage, "unexpected argument; to name a node, write `assay {} --node NAME` or node/NAME",
                command.name);
  }
  if (!TakesOperands(command, arguments.operands().size())) {
    return Fail(Error::Kind::kUsage, "wrong number of arguments; usage: {}, as in `{}`", UsageOf(command),
                command.examples.empty() ? "" : command.examples.front().line);
  }
  ASSAY_TRY(ChooseFormat(command, arguments.Get("output").value_or("text")));
  return arguments;
}

std::string VersionLine() { return fmt::format("assay {}\n", Version()); }

std::optional<std::string> Invocation::GivenNodeName() const {
  const auto name = arguments.Get("node-name");
  return name ? WithoutNodeKind(*name) : Environment("NODE_NAME");
}

std::string Invocation::NodeName() const {
  if (node != nullptr) return node->node.name;
  const std::string host_name = Lower(host.Attribute("/proc/sys/kernel/hostname").value_or(""));
  return GivenNodeName().value_or(IsDnsSubdomain(host_name) ? host_name : "node");
}

std::string Serialize(const Value& value, Format format) {
  return EscapeTerminalControls(format == Format::kJson ? ToPrettyJson(value) : ToYaml(value));
}

Failure FailAfter(std::string_view output, std::string_view message) {
  const Status written = WriteAll(STDOUT_FILENO, output, "standard output");
  return written ? Invalid("{}", message) : Failure(written.error());
}

Status Run(const std::vector<std::string>& words) {
  ASSAY_ASSIGN(const std::string output, Dispatch(words));
  return WriteAll(STDOUT_FILENO, output, "standard output");
}

}  // namespace assay::cli
