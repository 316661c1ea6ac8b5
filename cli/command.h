#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/config/config_file.h"
#include "lib/base/flags.h"
#include "lib/base/host_fs.h"
#include "lib/base/result.h"
#include "lib/base/value.h"

namespace assay::cli {

struct FleetNode;

enum class Format { kText, kJson, kYaml, kSvg, kWide };

// What the common flags come to.
struct Invocation {
  Arguments arguments;
  Format format;
  HostFs host;
  ConfigFile config_file;
  // Of the pool named by --pool, or the common settings.
  Config config;
  // The node of the cluster that the command is about, if any. `config` is then that node's, and `host` is not.
  const FleetNode* node = nullptr;

  // From --node-name or $NODE_NAME.
  std::optional<std::string> GivenNodeName() const;
  // That of `node`, or the given one, or else the machine's host name.
  std::string NodeName() const;
};

// The common flags that make a difference to a command. Help and completion show only those; all are accepted.
struct CommonFlags {
  bool root = false;
  bool node_name = false;
  // --config and --pool
  bool config = false;
  bool nfd_config = false;
  bool rules = false;
  // --kubeconfig and --context
  bool cluster = false;
  // --no-truncate
  bool long_lists = false;
};

constexpr CommonFlags kAllCommonFlags = {.root = true,
                                         .node_name = true,
                                         .config = true,
                                         .nfd_config = true,
                                         .rules = true,
                                         .cluster = true,
                                         .long_lists = true};

struct Example {
  std::string_view purpose;
  // Words with spaces between them, and nothing that a shell would change.
  std::string_view line;
};

struct Command {
  // One or two words.
  std::string_view name;
  std::string_view summary;
  // Gives what goes to standard output. Warnings go through the log.
  Result<std::string> (*run)(const Invocation&);
  // Beyond the common ones.
  std::vector<Flag> flags = {};
  // Their names. All are required, but a last one such as "[NODE...]" stands for any number.
  std::vector<std::string_view> operands = {};
  bool draws_svg = false;
  bool has_wide_form = false;
  CommonFlags uses = {};
  // At least one.
  std::vector<Example> examples = {};
};

// One for each file in cli/commands; the build writes this function.
std::vector<Command> AllCommands();

// What -o takes: "text|json|yaml"
std::string_view FormatsOf(const Command& command);
// Its own and the common ones that it uses.
std::vector<Flag> UsedFlags(const Command& command);
// Its own and all common ones.
std::vector<Flag> AcceptedFlags(const Command& command);
// Takes the command's name out of `words`. Flags may stand before it. Null if they name none.
const Command* TakeCommand(const std::vector<Command>& commands, std::vector<std::string>& words);
// Reads the words that TakeCommand has left, and checks the number of operands and the format.
Result<Arguments> ParseArguments(const Command& command, const std::vector<std::string>& words);

// "assay 1.2.3", with a newline.
std::string VersionLine();

// As JSON if that was asked for, otherwise as YAML. Either is safe to show in a terminal.
std::string Serialize(const Value& value, Format format);

// For a command that has a report to show and must still exit with 1.
Failure FailAfter(std::string_view output, std::string_view message);

// Everything after the program's name.
Status Run(const std::vector<std::string>& words);

}  // namespace assay::cli
