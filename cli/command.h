#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/flags.h"
#include "base/host_fs.h"
#include "base/result.h"
#include "base/value.h"
#include "config/config.h"

namespace assay::cli {

enum class Format { kText, kJson, kYaml, kSvg };

// What the common flags come to.
struct Invocation {
  Arguments arguments;
  Format format;
  HostFs host;
  Config config;
};

struct Command {
  // One or two words.
  std::string_view name;
  std::string_view summary;
  // Gives what goes to standard output. Warnings go through the log.
  Result<std::string> (*run)(const Invocation&);
  // Beyond the common ones.
  std::vector<Flag> flags = {};
  // Their names; all are required.
  std::vector<std::string_view> operands = {};
  bool draws_svg = false;
};

// One for each file in cli/commands; the build writes this function.
std::vector<Command> AllCommands();

// As JSON if that was asked for, otherwise as YAML.
std::string Serialize(const Value& value, Format format);

// Everything after the program's name.
Status Run(const std::vector<std::string>& words);

}  // namespace assay::cli
