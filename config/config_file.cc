#include "config/config_file.h"

#include "base/yaml.h"

namespace assay {

Result<Config> LoadConfig(const std::string& path) {
  ASSAY_ASSIGN(const auto documents, ReadYamlFile(path));
  Config config;
  for (const Value& document : documents) {
    const Field root(document, path);
    ASSAY_TRY(root.AllowKeys({"nvml", "runtimes"}));
    ASSAY_TRY(ReadNvmlSettings(root["nvml"], config.nvml));
    ASSAY_TRY(ReadRuntimeSettings(root["runtimes"], config.runtimes));
  }
  return config;
}

}  // namespace assay
