#include "agent/health/health_sampler.h"

#include <poll.h>

#include <array>
#include <utility>

#include "agent/deadline.h"

namespace assay::agent {

HealthSampler::~HealthSampler() {
  stop_.Raise();
  if (thread_.joinable()) thread_.join();
}

void HealthSampler::Configure(const SamplerPlan& plan) {
  const auto deadline = SteadyClock::now() + std::chrono::seconds(1);
  const MutexLock lock(mutex_);
  if (plan == plan_) return;
  const bool has_new_functions = plan.functions != plan_.functions;
  plan_ = plan;
  replanned_.Raise();
  if (!has_new_functions) return;
  current_ = false;
  if (!thread_.joinable()) thread_ = std::thread(&HealthSampler::Run, this);
  while (!current_ && sampled_.wait_until(mutex_, deadline) != std::cv_status::timeout) {
  }
}

HealthSignals HealthSampler::Latest() const {
  const MutexLock lock(mutex_);
  return signals_;
}

void HealthSampler::Run() {
  HealthSignals signals = Latest();
  GpuWatch gpus(host_, signals.gpu_errors);
  SysfsHealth sysfs;
  SamplerPlan plan;
  Deadline read_at;
  while (!stop_.raised()) {
    const bool replanned = replanned_.Take();
    if (replanned) {
      const MutexLock lock(mutex_);
      plan = plan_;
    }
    if (replanned || IsDue(read_at)) {
      signals.sysfs = sysfs.Read(host_, plan.functions, plan.settings.recovery_delay, SteadyClock::now());
      read_at = plan.functions.empty() ? Deadline() : After(plan.settings.interval);
    }
    gpus.Step(plan.nvidia, plan.settings);
    signals.gpu_errors = gpus.errors();
    {
      const MutexLock lock(mutex_);
      if (std::exchange(signals_, signals) != signals) changed_.Raise();
      current_ = plan.functions == plan_.functions;
      sampled_.notify_all();
    }
    std::array<pollfd, 4> sources = {{{stop_.fd(), POLLIN, 0},
                                      {replanned_.fd(), POLLIN, 0},
                                      {gpus.fds()[0], POLLIN, 0},
                                      {gpus.fds()[1], POLLIN, 0}}};
    poll(sources.data(), sources.size(), PollTimeout(Earliest({read_at, gpus.deadline()})));
  }
}

}  // namespace assay::agent
