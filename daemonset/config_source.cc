#include "daemonset/config_source.h"

#include <algorithm>

#include "base/log.h"
#include "labels/rules/rule.h"

namespace assay::daemon {
namespace {

constexpr std::chrono::seconds kWriterPatience(2);

}  // namespace

ConfigSource::ConfigSource(ConfigPaths paths, ConfigFile first, HostFs own_files)
    : paths_(std::move(paths)),
      watcher_(std::move(own_files)),
      file_(std::make_shared<const ConfigFile>(std::move(first))) {
  for (const auto& path : {paths_.config, paths_.nfd_worker}) {
    if (path) files_.push_back(AbsolutePath(*path));
  }
  // The files may have changed between their first reading and the start of the watch.
  if (!files_.empty()) ReloadNow();
}

ConfigSource::Contents ConfigSource::WatchAndRead() {
  if (const Status watching = watcher_.Watch(files_); !watching) {
    LogWarning("{}; send SIGHUP to reload the configuration", watching.error().message);
  }
  Contents contents;
  for (const std::string& path : files_) {
    auto text = ReadFile(path, DocumentLimits().bytes);
    contents.push_back(text ? std::optional(*std::move(text)) : std::nullopt);
  }
  return contents;
}

void ConfigSource::Refresh() {
  if (watcher_.TakeChange()) reload_at_ = Earliest({reload_at_, After(kSettleTime)});
  if (!IsDue(reload_at_)) return;
  reload_at_.reset();
  Contents contents = WatchAndRead();
  const bool first = contents_.empty();
  // An empty file is valid and means the defaults, but it is far more often one that is about to be written.
  bool unfinished = false;
  for (size_t i = 0; i < contents_.size(); ++i)
    unfinished |= contents[i] != contents_[i] && contents[i].value_or("").empty();
  if (unfinished && !writer_due_) writer_due_ = After(kWriterPatience);
  if (unfinished && !IsDue(writer_due_)) {
    reload_at_ = writer_due_;
    return;
  }
  writer_due_.reset();
  if (contents == contents_) return;

  auto loaded = LoadConfig(paths_);
  if (WatchAndRead() != contents) {
    reload_at_ = After(kSettleTime);
    return;
  }
  contents_ = std::move(contents);
  if (loaded && loaded->common.instance != file_->common.instance) {
    loaded =
        Invalid("{}: instance: cannot change while the daemon runs; prune and restart it", paths_.config.value_or(""));
  }
  error_ = loaded ? "" : loaded.error().message + "; the last good configuration stays in use";
  if (!loaded) return;
  const auto keep_rules = [this](Config& config) {
    config.labels.worker_rules = KeepLastGood(file_->common.labels.worker_rules, std::move(config.labels.worker_rules));
  };
  keep_rules(loaded->common);
  for (Pool& pool : loaded->pools) keep_rules(pool.config);
  file_ = std::make_shared<const ConfigFile>(*std::move(loaded));
  if (first) return;
  LogInfo("reloaded {}", Join(files_, " and "));
  for (const std::string& warning : file_->warnings) LogWarning("{}", warning);
}

}  // namespace assay::daemon
