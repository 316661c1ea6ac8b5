#pragma once

#include <span>
#include <string>
#include <string_view>

namespace assay {

// A key of the configuration file, for the reference. A test holds this table to what ReadConfig takes.
struct ConfigKey {
  std::string_view path;
  // As YAML; empty where leaving the key out cannot be written any other way.
  std::string_view default_value;
  std::string_view meaning;
};

std::span<const ConfigKey> ConfigKeys();

// The page docs/settings.md.
std::string ConfigReference();

}  // namespace assay
