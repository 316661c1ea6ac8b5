#pragma once

#include <thread>

#include "agent/plan/device_faults.h"
#include "lib/base/mutex.h"
#include "lib/base/wakeup.h"
#include "probes/health/gpu_watch.h"

namespace assay::agent {

struct SamplerPlan {
  HealthSettings settings;
  HealthTargets functions;
  GpuWatchPlan nvidia;

  bool operator==(const SamplerPlan&) const = default;
};

// Reads the hardware's signals on a thread of its own, since a sick device can block a read. A node without PCI devices
// to check has no such thread.
class HealthSampler {
 public:
  // Raises `changed` whenever Latest has a new answer.
  HealthSampler(HostFs host, GpuErrors standing, const Wakeup& changed)
      : host_(std::move(host)), changed_(changed), signals_{.gpu_errors = std::move(standing)} {}
  HealthSampler(const HealthSampler&) = delete;
  HealthSampler& operator=(const HealthSampler&) = delete;
  ~HealthSampler();

  // Waits up to a second for the signals of new functions, so that a sick device is not offered first.
  void Configure(const SamplerPlan& plan) ASSAY_EXCLUDES(mutex_);
  HealthSignals Latest() const ASSAY_EXCLUDES(mutex_);

 private:
  void Run() ASSAY_EXCLUDES(mutex_);

  const HostFs host_;
  const Wakeup& changed_;
  const Wakeup replanned_;
  const Wakeup stop_;
  mutable Mutex mutex_;
  ConditionVariable sampled_;
  SamplerPlan plan_ ASSAY_GUARDED_BY(mutex_);
  HealthSignals signals_ ASSAY_GUARDED_BY(mutex_);
  // Whether `signals_` are those of the plan's functions.
  bool current_ ASSAY_GUARDED_BY(mutex_) = true;
  std::thread thread_;
};

}  // namespace assay::agent
