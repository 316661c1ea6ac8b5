#include "lib/base/flags.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdlib>

#include "lib/base/log.h"
#include "lib/base/spelling.h"
#include "lib/base/text.h"
#include "lib/base/version.h"

namespace assay {
namespace {

// Go's flags, and so kubectl's, may be written `-o=json` and `--name=`. CLI11 reads neither, and wants the last word
// first.
std::vector<std::string> ForCli11(std::span<const std::string> words) {
  std::vector<std::string> spelt;
  bool only_operands = false;
  for (const std::string& word : words) {
    if (word == "--") only_operands = true;
    const size_t equals = word.find('=');
    const bool letter_with_equals = word.starts_with('-') && equals == 2;
    const bool empty_value = word.starts_with("--") && equals + 1 == word.size();
    if (!only_operands && (letter_with_equals || empty_value)) {
      spelt.insert(spelt.end(), {word.substr(0, equals), word.substr(equals + 1)});
    } else {
      spelt.push_back(word);
    }
  }
  std::ranges::reverse(spelt);
  return spelt;
}

// CLI11's message begins with the flag's name, and goes on in terms of its own.
Failure ExplainMismatch(std::string_view message, std::span<const Flag> flags) {
  const std::string_view name = Trim(message.substr(0, message.find(' ')), "-:");
  const auto flag = std::ranges::find(flags, name, &Flag::name);
  if (flag == flags.end()) return Fail(Error::Kind::kUsage, "{}; see --help", Printable(message));
  if (flag->value_name.empty()) return Fail(Error::Kind::kUsage, "--{} takes no value", name);
  return Fail(Error::Kind::kUsage, "--{} needs a value: {}", name, flag->value_name);
}

Failure UnknownFlag(std::string_view word, std::span<const Flag> flags) {
  const std::string_view name = Trim(word.substr(0, word.find('=')), "-");
  const auto meant = std::ranges::find_if(flags, [name](const Flag& flag) { return IsMisspelling(name, flag.name); });
  if (meant == flags.end()) return Fail(Error::Kind::kUsage, "unknown flag {}; see --help", Quoted(word));
  return Fail(Error::Kind::kUsage, "unknown flag {}; did you mean --{}? See --help", Quoted(word), meant->name);
}

}  // namespace

Result<Arguments> Arguments::Parse(std::span<const std::string> words, std::span<const Flag> flags) {
  CLI::App parser;
  parser.set_help_flag();
  parser.allow_extras();
  for (const Flag& flag : flags) {
    std::string names = fmt::format("--{}", flag.name);
    if (flag.letter != 0) names += fmt::format(",-{}", flag.letter);
    if (flag.value_name.empty()) {
      parser.add_flag(names)->disable_flag_override();
    } else {
      parser.add_option(names)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
  }
  try {
    parser.parse(ForCli11(words));
  } catch (const CLI::ParseError& error) {
    return ExplainMismatch(error.what(), flags);
  }

  Arguments arguments;
  for (const CLI::Option* option : parser.get_options()) {
    if (!option->empty()) arguments.values_[option->get_lnames().front()] = option->results();
  }
  bool only_operands = false;
  for (const std::string& word : parser.remaining()) {
    if (only_operands || word.size() < 2 || word.front() != '-') {
      arguments.operands_.push_back(word);
    } else if (word == "--") {
      only_operands = true;
    } else {
      return UnknownFlag(word, flags);
    }
  }
  return arguments;
}

std::optional<std::string> Arguments::Get(std::string_view flag) const {
  const auto found = values_.find(flag);
  if (found == values_.end()) return std::nullopt;
  return found->second.back();
}

std::vector<std::string> Arguments::GetAll(std::string_view flag) const {
  const auto found = values_.find(flag);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

void Arguments::MoveOperandsTo(const std::string& flag) {
  for (std::string& operand : operands_) values_[flag].push_back(std::move(operand));
  operands_.clear();
}

std::string DescribeFlags(std::span<const Flag> flags) {
  std::vector<std::vector<std::string>> rows;
  for (const Flag& flag : flags) {
    const std::string letter = flag.letter != 0 ? fmt::format("-{},", flag.letter) : "   ";
    rows.push_back({fmt::format("  {} --{} {}", letter, flag.name, flag.value_name), std::string(flag.help)});
  }
  return FormatTable(rows);
}

Result<CommandLine> ParseCommandLine(std::span<const std::string> words, Program program) {
  program.flags.insert(program.flags.end(), {{"help", "", "show this help", 'h'}, {"version", "", "show the version"}});
  ASSAY_ASSIGN(Arguments arguments, Arguments::Parse(words, program.flags));
  const std::string usage = fmt::format("usage: {} {}", program.name, program.usage);
  if (arguments.Has("version")) return CommandLine{.message = fmt::format("{} {}\n", program.name, Version())};
  if (arguments.Has("help")) {
    return CommandLine{.message = fmt::format("{}\n\n{}\n\n{}", usage, program.summary, DescribeFlags(program.flags))};
  }
  if (arguments.operands().empty()) return CommandLine{std::move(arguments)};
  return Fail(Error::Kind::kUsage, "unexpected argument {}; {}, and see --help", Quoted(arguments.operands().front()),
              usage);
}

int ExitCode(const Status& status) {
  if (status) return 0;
  LogError("{}", status.error().message);
  return status.error().kind == Error::Kind::kUsage ? 2 : 1;
}

std::optional<std::string> Environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): set only before threads start.
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace assay
