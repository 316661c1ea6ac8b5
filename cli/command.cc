#include "cli/command.h"

#include <unistd.h>

#include <algorithm>

#include "cli/completion.h"
#include "cli/fleet/fleet_node.h"
#include "lib/base/json.h"
#include "lib/base/log.h"
#include "lib/base/names.h"
#include "lib/base/terminal_controls.h"
#include "lib/base/version.h"
#include "lib/base/yaml.h"

namespace assay::cli {
namespace {

std::string Overview(const std::vector<Command>& commands) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(commands.size());
  for (const Command& command : commands)
    rows.push_back({fmt::format("  {}", command.name), std::string(command.summary)});
  return fmt::format(
      "usage: assay COMMAND [FLAGS]\n\n{}\nFlags of every command:\n{}\n`assay COMMAND --help` has the rest.\n",
      FormatTable(rows), DescribeFlags(FlagsOf({})));
}

std::string Usage(const Command& command) {
  std::vector<std::string_view> words = {"assay", command.name};
  words.insert(words.end(), command.operands.begin(), command.operands.end());
  return Join(words, " ") + " [FLAGS]";
}

bool TakesOperands(const Command& command, size_t count) {
  const bool any_number = !command.operands.empty() && command.operands.back().ends_with("...]");
  return any_number ? count + 1 >= command.operands.size() : count == command.operands.size();
}

std::string_view FormatsInWords(const Command& command) {
  if (command.draws_svg) return "text, json, yaml or svg";
  return command.has_wide_form ? "text, json, yaml or wide" : "text, json or yaml";
}

Result<Format> ChooseFormat(const Command& command, const std::string& name) {
  if (name == "text") return Format::kText;
  if (name == "json") return Format::kJson;
  if (name == "yaml") return Format::kYaml;
  if (name == "svg" && command.draws_svg) return Format::kSvg;
  if (name == "wide" && command.has_wide_form) return Format::kWide;
  return Fail(Error::Kind::kUsage, "{} has no output format {}; use {}", command.name, Quoted(name),
              FormatsInWords(command));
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

std::string VersionLine() { return fmt::format("assay {}\n", Version()); }

Result<std::string> RunWithoutCommand(const std::vector<Command>& commands, const std::vector<std::string>& words) {
  const auto arguments = Arguments::Parse(words, FlagsOf({}));
  if (arguments && arguments->Has("version")) return VersionLine();
  if (arguments && (arguments->Has("help") || arguments->operands() == std::vector<std::string>{"help"})) {
    return Overview(commands);
  }
  std::vector<std::string_view> names(commands.size());
  std::ranges::transform(commands, names.begin(), &Command::name);
  const std::string fault = words.empty() ? "no command" : "no command in " + Quoted(Join(words, " "));
  return Fail(Error::Kind::kUsage, "{}; the commands are {}", fault, Join(names, ", "));
}

Result<std::string> Dispatch(std::vector<std::string> words) {
  const std::vector<Command> commands = AllCommands();
  if (!words.empty() && words.front() == "__complete") {
    const std::vector<std::string> choices = Complete(commands, {words.begin() + 1, words.end()});
    return Join(choices, "\n") + (choices.empty() ? "" : "\n");
  }
  const Command* command = TakeCommand(commands, words);
  if (command == nullptr) return RunWithoutCommand(commands, words);

  ASSAY_ASSIGN(Arguments arguments, Arguments::Parse(words, FlagsOf(*command)));
  if (arguments.Has("version")) return VersionLine();
  if (arguments.Has("help")) {
    return fmt::format("usage: {}\n\n{}\n\n{}", Usage(*command), command->summary, DescribeFlags(FlagsOf(*command)));
  }
  if (!TakesOperands(*command, arguments.operands().size())) {
    return Fail(Error::Kind::kUsage, "wrong number of arguments; usage: {}", Usage(*command));
  }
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

std::vector<Flag> FlagsOf(const Command& command) {
  std::vector<Flag> flags = command.flags;
  flags.push_back({"output", "FORMAT", FormatsInWords(command), 'o'});
  flags.push_back({"root", "DIR", "read the machine from DIR, a mount of the host or an unpacked snapshot"});
  std::ranges::copy(ConfigPaths::Flags(), std::back_inserter(flags));
  flags.insert(flags.end(), {{"pool", "NAME", "use the settings of this pool of the configuration"},
                             {"node-name", "NAME", "the Node that this machine is; $NODE_NAME by default"},
                             {"kubeconfig", "FILE", "how to reach the cluster, for commands that need one"},
                             {"help", "", "show this help", 'h'},
                             {"version", "", "show the version"}});
  return flags;
}

const Command* TakeCommand(const std::vector<Command>& commands, std::vector<std::string>& words) {
  for (size_t start = 0; start < words.size(); ++start) {
    const auto before = Arguments::Parse(std::span(words).first(start), FlagsOf({}));
    if (!before || !before->operands().empty()) continue;
    for (const Command& command : commands) {
      const std::vector<std::string_view> name = Words(command.name);
      if (start + name.size() > words.size()) continue;
      const auto first = words.begin() + static_cast<ptrdiff_t>(start);
      if (!std::equal(name.begin(), name.end(), first)) continue;
      words.erase(first, first + std::ssize(name));
      return &command;
    }
  }
  return nullptr;
}

std::optional<std::string> Invocation::GivenNodeName() const {
  return arguments.Has("node-name") ? arguments.Get("node-name") : Environment("NODE_NAME");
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
