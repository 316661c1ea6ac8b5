#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"

namespace assay {

struct Flag {
  // Without dashes.
  std::string_view name;
  // What the value is called in the help; empty for a switch.
  std::string_view value_name;
  std::string_view help;
  char letter = 0;
};

// A parsed command line: `--name value`, `--name=value`, `-n value`, `-nvalue`, and operands anywhere.
class Arguments {
 public:
  // Errors are kUsage.
  static Result<Arguments> Parse(std::span<const std::string> words, std::span<const Flag> flags);

  bool Has(std::string_view flag) const { return values_.contains(flag); }
  // The last one given.
  std::optional<std::string> Get(std::string_view flag) const;
  std::vector<std::string> GetAll(std::string_view flag) const;
  const std::vector<std::string>& operands() const { return operands_; }

  // Makes each operand one more value of this flag.
  void MoveOperandsTo(const std::string& flag);

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
  std::vector<std::string> operands_;
};

std::string DescribeFlags(std::span<const Flag> flags);

// A program that takes only flags.
struct Program {
  std::string_view name;
  // What follows the name in the usage line.
  std::string_view usage;
  std::string_view summary;
  // Without --help and --version.
  std::vector<Flag> flags;
};
struct CommandLine {
  Arguments arguments;
  // The help or the version, to print in place of running.
  std::string message;
};
Result<CommandLine> ParseCommandLine(std::span<const std::string> words, Program program);

// Logs the error, if any: 0 for success, 2 for bad usage, otherwise 1.
int ExitCode(const Status& status);

// Nothing when unset or empty.
std::optional<std::string> Environment(const char* name);

}  // namespace assay
