#include "agent/nri/noise_monitor.h"

#include <algorithm>
#include <ctime>

#include "agent/plan/holder_noise.h"
#include "lib/base/log.h"

namespace assay::agent {
namespace {

std::chrono::nanoseconds ThreadCpuTime() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

// Every series of the holder's level gets a sample, as a counter that begins above 0 shows no increase.
void RecordHolderNoise(const HolderNoise& noise, metrics::Samples& foreign_tasks, metrics::Registry& registry) {
  const std::string level(NameOf(LevelGivenBy(noise.partition)));
  const auto labels_of = [&level](std::string_view kind) {
    return metrics::Labels{{"isolation", level}, {"kind", std::string(kind)}};
  };
  for (size_t kind = 0; kind < kTaskKindNames.size(); ++kind) {
    const auto found = noise.foreign_tasks.find({static_cast<TaskKind>(kind), ""});
    const ForeignTasks tasks = found == noise.foreign_tasks.end() ? ForeignTasks() : found->second;
    const metrics::Labels labels = labels_of(kTaskKindNames[kind]);
    foreign_tasks[labels] = std::max<double>(foreign_tasks[labels], tasks.threads);
    registry.Add(kForeignSeconds, labels, static_cast<double>(tasks.run_nanoseconds) / 1e9);
  }
  for (const std::string_view kind : kInterruptKindNames) registry.Add(kHolderInterrupts, labels_of(kind), 0);
  for (const InterruptNoise& interrupts : noise.interrupts) {
    registry.Add(kHolderInterrupts, labels_of(kInterruptKindNames.at(static_cast<size_t>(interrupts.kind))),
                 static_cast<double>(interrupts.count));
  }
  const metrics::Labels labels = {{"isolation", level}};
  registry.Add(kHolderPreemptions, labels, static_cast<double>(noise.preemptions));
  registry.Add(kHolderWaitSeconds, labels, static_cast<double>(noise.wait_nanoseconds) / 1e9);
  const uint64_t throttled = noise.container_throttling.microseconds + noise.pod_throttling.microseconds;
  registry.Add(kHolderThrottledSeconds, labels, static_cast<double>(throttled) / 1e6);
}

}  // namespace

void NoiseMonitor::SetCgroupRoot(std::string cgroup_root) {
  const MutexLock lock(mutex_);
  cgroup_root_ = std::move(cgroup_root);
}

void NoiseMonitor::Enqueue() {
  // The first measurement gives only the counters to start from, and should not compete with the holder's start.
  constexpr Milliseconds kFirstDelay = std::chrono::seconds(2);
  const MutexLock lock(mutex_);
  if (scheduled_) return;
  scheduled_ = store_.Read([](const CpusetManager& manager) { return !manager.allocator().ledger().cores.empty(); });
  if (scheduled_) Schedule(std::min(kFirstDelay, interval_));
}

void NoiseMonitor::Schedule(SteadyClock::duration delay) {
  queue_.AddAt("measure", SteadyClock::now() + delay, [this](const Wakeup&) {
    Measure();
    return WorkQueue::Outcome::kDone;
  });
}

void NoiseMonitor::Measure() {
  constexpr int kIdleFactor = 200;
  std::vector<CpuSet> grants;
  std::string cgroup_root;
  {
    const MutexLock lock(mutex_);
    store_.Read([&grants](const CpusetManager& manager) {
      for (const auto& [owner, grant] : manager.allocator().ledger().cores) grants.push_back(grant.cpus);
    });
    scheduled_ = !grants.empty();
    cgroup_root = cgroup_root_;
  }
  const auto began = ThreadCpuTime();
  auto holders = meter_.Measure(grants, cgroup_root);
  metrics::Samples foreign_tasks;
  if (holders) {
    CapToWantedLevels(host_, *holders);
    for (const HolderNoise& noise : *holders) RecordHolderNoise(noise, foreign_tasks, registry_);
  } else if (holders.error() != logged_error_) {
    LogWarning("cannot measure the noise on reserved cores: {}", holders.error().message);
    logged_error_ = holders.error();
  }
  registry_.SetAll(kForeignTasks, foreign_tasks);
  if (!grants.empty()) Schedule(std::max<SteadyClock::duration>(interval_, (ThreadCpuTime() - began) * kIdleFactor));
}

}  // namespace assay::agent
