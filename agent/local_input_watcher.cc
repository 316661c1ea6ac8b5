#include "agent/local_input_watcher.h"

namespace assay::agent {

LocalInputWatcher::LocalInputWatcher(LocalInputReader reader)
    : reader_(std::move(reader)), host_files_(reader_.host()), own_files_(reader_.own()) {}

std::shared_ptr<const LocalInputs> LocalInputWatcher::Refresh(const Config& config) {
  for (PathWatcher* watcher : {&host_files_, &own_files_}) {
    if (watcher->TakeChange()) read_at_ = Earliest({read_at_, After(kSettleTime)});
  }
  if (!IsDue(read_at_)) return inputs_;

  const std::vector<std::string> host_paths = reader_.HostPaths(config);
  const std::vector<std::string> own_paths = reader_.OwnPaths();
  const Status watching = host_files_.Watch(host_paths).and_then([&] { return own_files_.Watch(own_paths); });
  const auto now = WallClock::now();
  LocalInputs inputs = reader_.Read(config, now);
  grace_.set_period(config.nfd.grace_period);
  const bool read_whole = inputs.features.conclusive;
  inputs.features = grace_.Apply(std::move(inputs.features), now);
  inputs.features_settling = read_whole && !inputs.features.conclusive;
  if (!watching) inputs.rule_faults.problems.push_back({"file", watching.error().message});
  inputs_ = std::make_shared<const LocalInputs>(std::move(inputs));

  read_at_ = config.RescanInterval().count() > 0 ? After(config.RescanInterval()) : Deadline();
  for (const auto& due : {grace_.NextDeadline(), reader_.GraceEnd()}) {
    if (!due) continue;
    // In steps, since the wall clock can be set meanwhile.
    const auto wait = std::min(*due, now + std::chrono::minutes(1)) - now;
    read_at_ = Earliest({read_at_, After(std::chrono::ceil<Milliseconds>(wait))});
  }
  // A folder that appeared between the listing and the watch is not watched yet.
  if (reader_.HostPaths(config) != host_paths || reader_.OwnPaths() != own_paths) read_at_ = After(kSettleTime);
  return inputs_;
}

}  // namespace assay::agent
