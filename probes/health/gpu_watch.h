#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/backoff.h"
#include "lib/base/process.h"
#include "probes/health/gpu_errors.h"

namespace assay {

// NVML sees the Xids only of a GPU that it keeps open, and an open GPU cannot be reset, nor its driver unloaded.
enum class GpuUse : uint8_t {
  // A claim has it, so it is open anyway.
  kHeld,
  // Kept open until it has an error, which may call for a reset.
  kOffered,
  // Not kept open.
  kOutOfService,
};

struct GpuWatchPlan {
  // Empty for none.
  std::string library;
  // Of a single check.
  Milliseconds timeout{};
  // By address.
  std::map<std::string, GpuUse, std::less<>> gpus;

  bool operator==(const GpuWatchPlan&) const = default;
};

// Follows the errors of NVIDIA's GPUs through two child processes: one that waits for Xids, and one that now and then
// asks whether a GPU with an error has recovered. They end with the thread that calls Step.
class GpuWatch {
 public:
  GpuWatch(HostFs host, GpuErrors standing) : host_(std::move(host)), errors_(std::move(standing)) {}

  // Call it again when one of fds() is readable, or deadline() has come.
  void Step(const GpuWatchPlan& plan, const HealthSettings& settings);
  std::array<int, 2> fds() const;
  std::optional<SteadyClock::time_point> deadline() const { return deadline_; }
  const GpuErrors& errors() const { return errors_; }

 private:
  struct Child {
    std::vector<std::string> arguments;
    SteadyClock::time_point started;
    Descriptor output;
    Process process;
    std::string partial_line;
  };

  void Start(std::optional<Child>& child, std::vector<std::string> arguments);
  // Resets a child that has ended.
  static std::vector<GpuReport> Drain(std::optional<Child>& child);
  void Take(const GpuReport& report, const HealthSettings& settings);
  void KeepWatching(const GpuWatchPlan& plan, const HealthSettings& settings);
  void CheckForRecovery(const GpuWatchPlan& plan, const HealthSettings& settings);
  void WakeAt(SteadyClock::time_point time);
  void Warn(const std::string& subject, const std::string& problem);

  const HostFs host_;
  GpuErrors errors_;
  std::optional<Child> watcher_;
  std::optional<Child> checker_;
  Backoff restarts_{std::chrono::seconds(1), std::chrono::minutes(5)};
  SteadyClock::time_point restart_at_;
  // By address: when its last error came, and when it is next asked.
  std::map<std::string, SteadyClock::time_point> last_error_;
  std::map<std::string, SteadyClock::time_point> check_at_;
  std::optional<SteadyClock::time_point> deadline_;
  StringMap warned_;
};

}  // namespace assay
