#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/command.h"

namespace assay::cli {

// What `assay --help` prints.
std::string HelpOfProgram(const std::vector<Command>& commands);
// What `assay COMMAND --help` prints.
std::string HelpOfCommand(const Command& command);

// "assay explain POD [FLAGS]"
std::string UsageOf(const Command& command);

// The error for `words`, which start with one that names no command. It suggests those that may be meant.
Failure UnknownCommand(const std::vector<Command>& commands, std::span<const std::string> words);

}  // namespace assay::cli
