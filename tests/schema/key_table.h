#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lib/base/value.h"

namespace assay {

// A key of the configuration file, for the reference and the chart's schema. A test holds this table to what ReadConfig
// takes.
struct ConfigKey {
  std::string_view path;
  Value (*schema)();
  // As YAML; empty where leaving the key out cannot be written any other way.
  std::string_view default_value;
  std::string_view meaning;
};

std::span<const ConfigKey> ConfigKeys();

// The JSON Schema of the chart's value `config`. It refers to itself as "#/definitions/config".
Value ConfigSchema();

// The page docs/reference/settings.md.
std::string ConfigReference();

}  // namespace assay
