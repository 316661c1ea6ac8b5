#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "allocator/cores/cpuset_manager.h"
#include "labels/devices/catalog.h"
#include "lib/kube/api/small_kinds.h"
#include "probes/health/device_fault.h"

namespace assay::agent {

// By a device's name, the pods that have it.
using DeviceHolders = std::map<std::string, std::vector<kube::ObjectReference>, std::less<>>;

// Has an entry for each device that is held, even before its pods are known. Cores are no devices here.
DeviceHolders HoldersOf(const CpusetManager& manager);

// Of one kind of device, for the metrics.
struct DeviceCounts {
  int total = 0;
  int allocated = 0;
  int unhealthy = 0;

  bool operator==(const DeviceCounts&) const = default;
};

// Counts the sick devices, and tells their holders.
class DeviceHealth {
 public:
  struct Report {
    std::map<std::string, DeviceCounts, std::less<>> by_kind;
    // Each pod gets one event when its device fails, and one when it is back.
    std::vector<kube::Event> events;
  };

  // `faults` are by name, and `vanished` has the kinds of devices that have left the catalog.
  Report Review(const std::vector<Device>& catalog, const DeviceHolders& holders, const DeviceFaults& faults,
                const StringMap& vanished);
  // The holders of these devices have had their event from an earlier daemon.
  void AssumeTold(const DeviceFaults& faults, const DeviceHolders& holders);

 private:
  // Devices and the UIDs of pods that know of their fault.
  std::set<std::pair<std::string, std::string>> reported_;
};

}  // namespace assay::agent
