#include "agent/config_reloader.h"

#include "labels/rules/rule_file.h"
#include "lib/base/log.h"

namespace assay::agent {

ConfigReloader::ConfigReloader(ConfigPaths paths, ConfigFile first)
    : FileReloader(
          first.files, [this](const auto& files) { return Parse(files); }, kUserFileLimits.bytes),
      paths_(std::move(paths)),
      file_(std::make_shared<const ConfigFile>(std::move(first))) {}

Result<std::vector<std::string>> ConfigReloader::Parse(const std::vector<FileContent>& files) {
  ASSAY_ASSIGN(ConfigFile parsed, ParseConfig(paths_, files));
  if (parsed.common.instance != file_->common.instance) {
    return Invalid("{}: instance: cannot change while the daemon runs; prune and restart it",
                   paths_.config.value_or(""));
  }
  // The chart changes the pod along with this key, so the file is for the daemon that comes next.
  if (parsed.common.labels_only() != file_->common.labels_only()) {
    LogWarning("labelsOnly has changed, which takes a restart; until then the earlier configuration stays in use");
    return {};
  }
  RuleSet& rules = parsed.common.labels.worker_rules;
  rules = KeepLastGood(file_->common.labels.worker_rules, std::move(rules));
  file_ = std::make_shared<const ConfigFile>(std::move(parsed));
  for (const std::string& warning : file_->warnings) LogWarning("{}", warning);
  return {};
}

}  // namespace assay::agent
