#include "cli/help.h"

#include <algorithm>

#include "lib/base/spelling.h"

namespace assay::cli {
namespace {

// `assay lables`, `assay topo`, `assay get nodes` and `assay test` each have a command that they resemble.
bool Resembles(std::span<const std::string> words, const Command& command) {
  constexpr size_t kShortestPrefix = 3;
  const std::string first = Lower(words.front());
  return std::ranges::any_of(Words(command.name), [&](std::string_view part) {
    if (IsMisspelling(first, part) || (words.size() > 1 && words[1] == part)) return true;
    return first.size() >= kShortestPrefix && part.starts_with(first);
  });
}

}  // namespace

std::string HelpOfProgram(const std::vector<Command>& commands) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(commands.size());
  for (const Command& command : commands) {
    rows.push_back({fmt::format("  {}", command.name), std::string(command.summary)});
  }
  return fmt::format(
      "usage: assay COMMAND [FLAGS]\n\n"
      "Shows the hardware, labels, cores and devices of this machine, or of a Kubernetes cluster's nodes.\n\n"
      "Commands:\n{}\n`assay COMMAND --help` shows a command's flags and examples.\n",
      FormatTable(rows));
}

std::string HelpOfCommand(const Command& command) {
  std::string text = fmt::format("usage: {}\n\n{}.\n\nExamples:\n", UsageOf(command),
                                 Upper(command.summary.substr(0, 1)).append(command.summary.substr(1)));
  for (const Example& example : command.examples)
    text += fmt::format("  # {}\n  {}\n\n", example.purpose, example.line);
  return text + "Flags:\n" + DescribeFlags(UsedFlags(command));
}

std::string UsageOf(const Command& command) {
  std::vector<std::string_view> words = {"assay", command.name};
  words.insert(words.end(), command.operands.begin(), command.operands.end());
  return Join(words, " ") + " [FLAGS]";
}

Failure UnknownCommand(const std::vector<Command>& commands, std::span<const std::string> words) {
  std::vector<std::string> similar;
  for (const Command& command : commands) {
    if (Resembles(words, command)) similar.push_back(fmt::format("`assay {}`", command.name));
  }
  const std::string hint = similar.empty() ? "" : fmt::format(" did you mean {}?", Join(similar, " or "));
  return Fail(Error::Kind::kUsage, "unknown command {};{} `assay --help` lists the commands", Quoted(words.front()),
              hint);
}

}  // namespace assay::cli
