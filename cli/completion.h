#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace assay::cli {

// The choices for the last of `words`, which may be empty. None leaves it to the shell, which offers files.
std::vector<std::string> Complete(const std::vector<Command>& commands, std::vector<std::string> words);

}  // namespace assay::cli
