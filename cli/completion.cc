#include "cli/completion.h"

#include <algorithm>

namespace assay::cli {
namespace {

std::vector<std::string> ValuesOf(const Command& command, const Flag& flag) {
  std::string_view choices = flag.value_name;
  if (flag.name == "output") choices = FormatsOf(command);
  if (choices.find('|') == std::string_view::npos) return {};
  const std::vector<std::string_view> values = Split(choices, '|');
  return {values.begin(), values.end()};
}

// The word of each command's name that follows those typed.
std::vector<std::string> NextWords(const std::vector<Command>& commands, const std::vector<std::string>& words) {
  const auto typed = Arguments::Parse(words, AcceptedFlags({}));
  if (!typed) return {};
  const std::vector<std::string>& operands = typed->operands();
  StringSet next;
  for (const Command& command : commands) {
    const std::vector<std::string_view> name = Words(command.name);
    if (name.size() > operands.size() && std::equal(operands.begin(), operands.end(), name.begin())) {
      next.emplace(name[operands.size()]);
    }
  }
  return {next.begin(), next.end()};
}

}  // namespace

std::vector<std::string> Complete(const std::vector<Command>& commands, std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  const std::string begun = words.back();
  words.pop_back();
  if (!words.empty() && words.front() == "help") words.erase(words.begin());
  const std::string previous = words.empty() ? "" : words.back();
  const Command* chosen = TakeCommand(commands, words);
  const Command command = chosen != nullptr ? *chosen : Command();
  const std::vector<Flag> flags = AcceptedFlags(command);
  const auto awaiting = std::ranges::find_if(flags, [&previous](const Flag& flag) {
    return !flag.value_name.empty() &&
           (previous == fmt::format("--{}", flag.name) || previous == std::string{'-', flag.letter});
  });

  std::vector<std::string> choices;
  if (awaiting != flags.end()) {
    choices = ValuesOf(command, *awaiting);
  } else if (begun.starts_with('-')) {
    // Before the command's name, these are the flags that people put there.
    for (const Flag& flag : UsedFlags(chosen != nullptr ? command : Command{.uses = {.cluster = true}}))
      choices.push_back(fmt::format("--{}", flag.name));
  } else if (chosen == nullptr) {
    choices = NextWords(commands, words);
  }
  std::erase_if(choices, [&begun](const std::string& choice) { return !choice.starts_with(begun); });
  return choices;
}

}  // namespace assay::cli
