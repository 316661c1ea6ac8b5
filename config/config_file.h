#pragma once

#include <string>

#include "config/config.h"

namespace assay {

Result<Config> LoadConfig(const std::string& path);

}  // namespace assay
