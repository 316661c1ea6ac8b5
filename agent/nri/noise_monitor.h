#pragma once

#include <array>
#include <optional>
#include <string>

#include "agent/nri/allocation_store.h"
#include "lib/base/work_queue.h"
#include "probes/noise/noise_meter.h"

namespace assay::agent {

constexpr metrics::Metric kForeignTasks = {
    "assay_noise_foreign_tasks", metrics::Type::kGauge, "isolation, kind",
    "Other threads that may run on a container's reserved CPUs, for the container that has most."};
constexpr metrics::Metric kForeignSeconds = {"assay_noise_foreign_cpu_seconds_total", metrics::Type::kCounter,
                                             "isolation, kind",
                                             "CPU time of such threads that were last on those CPUs."};
constexpr metrics::Metric kHolderInterrupts = {"assay_noise_interrupts_total", metrics::Type::kCounter,
                                               "isolation, kind", "Interrupts on reserved CPUs."};
constexpr metrics::Metric kHolderPreemptions = {"assay_noise_preemptions_total", metrics::Type::kCounter, "isolation",
                                                "Times that a thread of a container on reserved cores was preempted."};
constexpr metrics::Metric kHolderWaitSeconds = {
    "assay_noise_wait_seconds_total", metrics::Type::kCounter, "isolation",
    "Time that threads of containers on reserved cores were ready to run and had no CPU."};
constexpr metrics::Metric kHolderThrottledSeconds = {
    "assay_noise_throttled_seconds_total", metrics::Type::kCounter, "isolation",
    "Time that a CPU limit, the container's or the pod's, throttled containers on reserved cores."};

inline constexpr std::array kNoiseMetrics = {kForeignTasks,      kForeignSeconds,    kHolderInterrupts,
                                             kHolderPreemptions, kHolderWaitSeconds, kHolderThrottledSeconds};

// Measures what disturbs the holders of cores, for the metrics. While nobody holds any, it has no thread and reads
// nothing. For any thread.
class NoiseMonitor {
 public:
  // It measures once in an `interval`, or less often where that would take over half a percent of a CPU.
  NoiseMonitor(HostFs host, const AllocationStore& store, metrics::Registry& registry, Milliseconds interval)
      : host_(std::move(host)),
        store_(store),
        registry_(registry),
        interval_(interval),
        meter_(host_, NoiseMeter::Detail::kByKind) {}

  // The kubelet's.
  void SetCgroupRoot(std::string cgroup_root) ASSAY_EXCLUDES(mutex_);
  // Call it after each change to the store.
  void Enqueue() ASSAY_EXCLUDES(mutex_);

 private:
  void Schedule(SteadyClock::duration delay);
  void Measure() ASSAY_EXCLUDES(mutex_);

  const HostFs host_;
  const AllocationStore& store_;
  metrics::Registry& registry_;
  const Milliseconds interval_;
  Mutex mutex_;
  std::string cgroup_root_ ASSAY_GUARDED_BY(mutex_);
  bool scheduled_ ASSAY_GUARDED_BY(mutex_) = false;
  // For the queue's one worker.
  NoiseMeter meter_;
  std::optional<Error> logged_error_;
  WorkQueue queue_;
};

}  // namespace assay::agent
