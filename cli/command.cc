#include "cli/command.h"

#include <unistd.h>

#include <algorithm>

#include "base/json.h"
#include "base/version.h"
#include "base/yaml.h"
#include "config/config_file.h"

namespace assay::cli {
namespace {

std::vector<Flag> FlagsOf(const Command& command) {
  std::vector<Flag> flags = command.flags;
  flags.insert(flags.end(),
               {{"output", "FORMAT", command.draws_svg ? "text, json, yaml or svg" : "text, json or yaml", 'o'},
                {"root", "DIR", "read the machine from DIR, a mount of the host or an unpacked snapshot"},
                {"config", "FILE", "the daemon's configuration"},
                {"kubeconfig", "FILE", "how to reach the cluster, for commands that need one"},
                {"help", "", "show this help", 'h'},
                {"version", "", "show the version"}});
  return flags;
}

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

// Takes the command's name out of `words`. Common flags may stand before it.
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

Result<Format> ChooseFormat(const Command& command, const std::string& name) {
  if (name == "text") return Format::kText;
  if (name == "json") return Format::kJson;
  if (name == "yaml") return Format::kYaml;
  if (name == "svg" && command.draws_svg) return Format::kSvg;
  return Fail(Error::Kind::kUsage, "{} has no output format {}; use text, json{}", command.name, Quoted(name),
              command.draws_svg ? ", yaml or svg" : " or yaml");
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
  const Command* command = TakeCommand(commands, words);
  if (command == nullptr) return RunWithoutCommand(commands, words);

  ASSAY_ASSIGN(Arguments arguments, Arguments::Parse(words, FlagsOf(*command)));
  if (arguments.Has("version")) return VersionLine();
  if (arguments.Has("help")) {
    return fmt::format("usage: {}\n\n{}\n\n{}", Usage(*command), command->summary, DescribeFlags(FlagsOf(*command)));
  }
  if (arguments.operands().size() != command->operands.size()) {
    return Fail(Error::Kind::kUsage, "wrong number of arguments; usage: {}", Usage(*command));
  }
  ASSAY_ASSIGN(const Format format, ChooseFormat(*command, arguments.Get("output").value_or("text")));
  ASSAY_ASSIGN(HostFs host, HostFs::Open(arguments.Get("root").value_or("/")));
  Config config;
  if (const auto path = arguments.Get("config")) {
    ASSAY_ASSIGN(config, LoadConfig(*path));
  }
  return command->run({std::move(arguments), format, std::move(host), std::move(config)});
}

}  // namespace

std::string Serialize(const Value& value, Format format) {
  return format == Format::kJson ? ToPrettyJson(value) : ToYaml(value);
}

Status Run(const std::vector<std::string>& words) {
  ASSAY_ASSIGN(const std::string output, Dispatch(words));
  return WriteAll(STDOUT_FILENO, output, "standard output");
}

}  // namespace assay::cli
