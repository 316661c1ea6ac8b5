#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/deadline.h"
#include "probes/health/device_fault.h"

namespace assay::agent {

// Bounds how often a fault comes and goes. It begins with its signal, and the first two times it ends with it. After
// that it outlasts its signal by `delay`, twice as long each time, up to 64 times. A key that has been well for twice
// that limit starts afresh.
class FaultDamper {
 public:
  FaultDamper() = default;
  // Those that stood before a restart each outlast their signal by `delay`.
  explicit FaultDamper(const DeviceFaults& standing);

  // The faults that stand. Each keeps the message of its first signal.
  DeviceFaults Update(const DeviceFaults& signals, Milliseconds delay, SteadyClock::time_point now);
  // When one of them ends, unless its signal returns.
  Deadline deadline() const { return deadline_; }

 private:
  struct History {
    std::optional<DeviceFault> fault;
    int episodes = 0;
    // Since when the fault's signal has been away or, without a fault, since when that has ended.
    std::optional<SteadyClock::time_point> quiet_since;
  };

  std::map<std::string, History, std::less<>> histories_;
  Deadline deadline_;
};

}  // namespace assay::agent
