#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "lib/base/host_fs.h"
#include "lib/base/timestamp.h"
#include "probes/health/device_fault.h"

namespace assay {

// The PCI functions to check, by address.
struct HealthTarget {
  // Whether it is used through its RDMA ports.
  bool rdma = false;

  bool operator==(const HealthTarget&) const = default;
};
using HealthTargets = std::map<std::string, HealthTarget, std::less<>>;

struct SysfsSignals {
  // By the target's address.
  DeviceFaults faults;
  // By the address of the card, which for a virtual function is that of its parent.
  DeviceFaults warnings;

  bool operator==(const SysfsSignals&) const = default;
};

// What the kernel tells of any vendor's PCI functions: whether they answer, their fatal errors, their links and their
// RDMA ports. A file that is missing or garbled is no sign of a fault.
class SysfsHealth {
 public:
  // Error counters run from boot, so the first call for a card only notes them. A rise is a fault for `quiet_time`.
  // A read can block while its device is being reset.
  SysfsSignals Read(const HostFs& host, const HealthTargets& targets, Milliseconds quiet_time,
                    SteadyClock::time_point now);

 private:
  struct Card {
    // Of the card and the bridges above it, and all that its root port has received.
    uint64_t own_errors = 0;
    uint64_t root_errors = 0;
    std::optional<SteadyClock::time_point> last_error;
    std::optional<DeviceFault> fault;
    std::optional<DeviceFault> warning;
  };

  Card ReadCard(const HostFs& host, const std::string& address, Milliseconds quiet_time,
                SteadyClock::time_point now) const;

  std::map<std::string, Card, std::less<>> cards_;
};

}  // namespace assay
