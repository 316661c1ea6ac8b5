#include "agent/inventory_scanner.h"

#include <malloc.h>

#include <algorithm>

#include "agent/daemon_metrics.h"
#include "agent/deadline.h"
#include "lib/base/log.h"

namespace assay::agent {
namespace {

// A driver fills in procfs and its device nodes some time after the kernel's last event.
constexpr std::chrono::seconds kHotplugRescanDelay(2);
// Long enough for a runtime or a driver that works to answer.
constexpr std::chrono::seconds kBlockingProbeWait(1);
constexpr Milliseconds kLongestPauseBetweenScans(1000);

bool RunsApart(ProbeId probe) { return MayBlock(GroupLeaderOf(probe)); }

void LogNewReadErrors(const ProbeReport& report, const ReadErrors& earlier) {
  constexpr size_t kMaxLines = 10;
  const StringSet logged(earlier.begin(), earlier.end());
  size_t lines = 0;
  for (const std::string& error : StringSet(report.read_errors.begin(), report.read_errors.end())) {
    if (logged.contains(error)) continue;
    if (++lines > kMaxLines) return;
    LogWarning("{}: {}", ToString(report.probe), error);
  }
}

}  // namespace

InventoryScanner::InventoryScanner(HostFs host, metrics::Registry& registry, const Wakeup& changed)
    : host_(std::move(host)),
      registry_(registry),
      changed_(changed),
      runtime_files_(host_),
      queue_({.max_workers = 1 + static_cast<size_t>(std::ranges::count_if(AllProbes(), MayBlock))}) {
  if (!host_.live()) return;
  auto monitor = HotplugMonitor::Open(WatchedSubsystems());
  if (monitor) hotplug_ = *monitor;
  if (!monitor) LogWarning("{}; new devices will show at the next rescan", monitor.error().message);
}

void InventoryScanner::Configure(const ProbeSettings& settings, Milliseconds rescan_interval) {
  const MutexLock lock(mutex_);
  if (!rescan_interval_) {
    Invalidate(AllProbes());
  } else if (settings != settings_) {
    Invalidate(WithDependents(ProbesAffectedBy(settings_, settings)));
  }
  if (rescan_interval != rescan_interval_) Schedule(AllProbes());
  settings_ = settings;
  rescan_interval_ = rescan_interval;
}

InventoryScanner::Snapshot InventoryScanner::Latest() const {
  const MutexLock lock(mutex_);
  const bool publishable = awaits_blocking_probes_ ? invalid_.empty() : std::ranges::all_of(invalid_, RunsApart);
  return {inventory_, publishable};
}

void InventoryScanner::RescanNow() {
  const MutexLock lock(mutex_);
  Schedule(AllProbes());
}

void InventoryScanner::HandleEvents() {
  const HotplugEvents events = hotplug_ ? hotplug_->Drain() : HotplugEvents();
  ProbeSet affected;
  for (const std::string& subsystem : events.subsystems) affected.merge(ProbesAffectedBy(subsystem));
  const MutexLock lock(mutex_);
  if (!affected.empty()) {
    hotplugged_.insert(affected.begin(), affected.end());
    queue_.Forget("hotplug");
    AddTask("hotplug", kHotplugRescanDelay, [this] {
      const MutexLock task_lock(mutex_);
      Schedule(std::exchange(hotplugged_, {}));
    });
  }
  if (runtime_files_.TakeChange()) {
    affected.insert(ProbeId::kRuntimes);
    retry_.Reset();
  }
  if (events.lost) affected = AllProbes();
  // Waiting as long as the last scan took keeps a storm of events from taking more than half a core.
  if (!affected.empty()) Schedule(affected, std::clamp(last_duration_, kSettleTime, kLongestPauseBetweenScans));
}

std::array<int, 2> InventoryScanner::fds() const {
  const MutexLock lock(mutex_);
  return {runtime_files_.fd(), hotplug_ ? hotplug_->fd() : -1};
}

Status InventoryScanner::CheckLiveness() const {
  const MutexLock lock(mutex_);
  for (const auto& [probe, liveness] : liveness_) ASSAY_TRY(liveness.Check("probing"));
  return {};
}

void InventoryScanner::AddTask(const std::string& key, Milliseconds delay, std::function<void()> task) {
  queue_.AddAt(key, SteadyClock::now() + delay, [task = std::move(task)](const Wakeup&) {
    task();
    return WorkQueue::Outcome::kDone;
  });
}

void InventoryScanner::Schedule(ProbeSet probes, Milliseconds delay) {
  stale_.merge(probes);
  AddTask("scan", delay, [this] { ScanStale(); });
}

void InventoryScanner::Invalidate(const ProbeSet& probes) {
  invalid_.insert(probes.begin(), probes.end());
  UpdateInventory();
  Schedule(probes);
  if (std::ranges::none_of(probes, RunsApart)) return;
  awaits_blocking_probes_ = true;
  queue_.Forget("wait");
  AddTask("wait", kBlockingProbeWait, [this] {
    const MutexLock lock(mutex_);
    awaits_blocking_probes_ = false;
    if (!invalid_.empty()) changed_.Raise();
  });
}

void InventoryScanner::ScanStale() {
  ProbeSet probes;
  {
    const MutexLock lock(mutex_);
    probes = WithDependents(std::exchange(stale_, {}));
  }
  const auto started = SteadyClock::now();
  ProbeSet quick = probes;
  std::erase_if(quick, RunsApart);
  // NRI needs the topology alone.
  if (quick.erase(ProbeId::kTopology) > 0) Run({ProbeId::kTopology});
  if (!quick.empty()) Run(quick);

  const MutexLock lock(mutex_);
  for (const ProbeId probe : probes) {
    if (!RunsApart(probe)) continue;
    const ProbeId leader = GroupLeaderOf(probe);
    groups_[leader].stale.insert(probe);
    AddTask(ToString(leader), {}, [this, leader] { ScanGroup(leader); });
  }
  last_duration_ = std::chrono::ceil<Milliseconds>(SteadyClock::now() - started);
  if (probes != AllProbes()) return;
  queue_.Forget("rescan");
  const Milliseconds interval = rescan_interval_.value_or(Milliseconds(0));
  if (interval.count() > 0) AddTask("rescan", RandomBetween(interval * 9 / 10, interval), [this] { RescanNow(); });
}

void InventoryScanner::ScanGroup(ProbeId leader) {
  const auto started = SteadyClock::now();
  ProbeSet probes;
  {
    const MutexLock lock(mutex_);
    BlockingGroup& group = groups_[leader];
    if (started < group.not_before) {
      AddTask(ToString(leader), std::chrono::ceil<Milliseconds>(group.not_before - started),
              [this, leader] { ScanGroup(leader); });
      return;
    }
    probes.swap(group.stale);
  }
  if (probes.empty()) return;
  if (leader == ProbeId::kRuntimes) {
    ScanRuntimes();
  } else {
    Run(probes);
  }
  // A pause as long as the run keeps a storm of events from starting one after another.
  const auto ended = SteadyClock::now();
  const MutexLock lock(mutex_);
  groups_[leader].not_before = ended + std::min<SteadyClock::duration>(ended - started, kLongestPauseBetweenScans);
}

// The runtime's files are watched before they are read, so that no change falls between.
void InventoryScanner::ScanRuntimes() {
  const auto paths = [this]() ASSAY_REQUIRES(mutex_) {
    return WatchedPaths(host_, settings_.runtimes, results_->runtimes.value);
  };
  StringSet watched;
  {
    const MutexLock lock(mutex_);
    watched = paths();
    const Status watching = runtime_files_.Watch({watched.begin(), watched.end()});
    if (!watching && results_->runtimes.pending()) {
      LogWarning("{}; runtime changes will show at the next rescan", watching.error().message);
    }
  }
  Run({ProbeId::kRuntimes});
  const MutexLock lock(mutex_);
  if (paths() != watched) Schedule({ProbeId::kRuntimes}, kSettleTime);
}

void InventoryScanner::Run(const ProbeSet& probes) {
  ProbeSettings settings;
  std::shared_ptr<const Inventory> before;
  {
    const MutexLock lock(mutex_);
    settings = settings_;
    before = results_;
    liveness_[*probes.begin()].BeginWork();
  }
  // A probe that fails keeps its last value.
  auto after = std::make_unique<Inventory>(*before);
  const std::vector<ProbeReport> reports = RunProbes(host_, settings, *after, probes);
  RecordProbes(reports, registry_);
  for (const ProbeReport& report : reports) LogNewReadErrors(report, StatusOf(*before, report.probe).read_errors);
  const bool found_change = *after != *before;
  {
    const MutexLock lock(mutex_);
    liveness_[*probes.begin()].EndWork();
    RetryFailures(reports);
    if (found_change) {
      // Other probes may have finished meanwhile.
      auto merged = std::make_shared<Inventory>(*results_);
      for (const ProbeId probe : probes) CopyProbeResult(probe, *after, *merged);
      results_ = merged;
      RecordInventory(*results_, registry_);
    }
    const size_t invalid_before = invalid_.size();
    const ProbeSet superseded = WithDependents(ProbesAffectedBy(settings, settings_));
    for (const ProbeReport& report : reports) {
      if (!superseded.contains(report.probe)) invalid_.erase(report.probe);
    }
    if (found_change || invalid_.size() != invalid_before) UpdateInventory();
  }
  after.reset();
  // A scan of a large machine leaves megabytes of freed heap behind.
  malloc_trim(0);
}

void InventoryScanner::UpdateInventory() {
  inventory_ = results_;
  if (!invalid_.empty()) {
    auto partial = std::make_shared<Inventory>();
    for (const ProbeId probe : AllProbes()) {
      if (!invalid_.contains(probe)) CopyProbeResult(probe, *results_, *partial);
    }
    inventory_ = partial;
  }
  changed_.Raise();
}

void InventoryScanner::RetryFailures(const std::vector<ProbeReport>& reports) {
  bool any_failed = false;
  for (const ProbeReport& report : reports) {
    failing_.erase(report.probe);
    if (!report.failure && report.read_errors.empty()) continue;
    failing_.insert(report.probe);
    any_failed = true;
  }
  if (failing_.empty()) retry_.Reset();
  if (!any_failed) return;
  AddTask("retry", retry_.Next(), [this] {
    const MutexLock lock(mutex_);
    Schedule(failing_);
  });
}

}  // namespace assay::agent
