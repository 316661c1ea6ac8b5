#pragma once

#include <memory>

#include "agent/health/fault_damper.h"
#include "agent/health/health_sampler.h"
#include "agent/health/vanished_devices.h"
#include "agent/plan/device_offer.h"

namespace assay::agent {

struct HealthReport {
  // By name. A new object only when it differs.
  std::shared_ptr<const DeviceFaults> faults = std::make_shared<const DeviceFaults>();
  // By the card's address.
  DeviceFaults warnings;
  // By name, the kind of each device that has left the catalog.
  StringMap vanished;
};

// Keeps current which devices are sick, and remembers that through a restart.
class HealthMonitor {
 public:
  struct Inputs {
    std::shared_ptr<const Config> config;
    std::shared_ptr<const Inventory> inventory;
    // Null while the devices are unknown, which is no news of their health.
    SharedCatalog catalog;
    // The names of the devices that claims have.
    StringSet held;
    // Whether the NVIDIA GPUs that no claim has may be kept open.
    bool watch_idle_gpus = false;

    bool operator==(const Inputs&) const = default;
  };

  // Raises `changed` when a signal calls for Refresh.
  HealthMonitor(const HostFs& host, const Wakeup& changed);

  // A dry run, or a daemon that stands by, is not to `save`.
  const HealthReport& Refresh(Inputs inputs, bool save);
  Deadline deadline() const { return deadline_; }
  // After an error, a restart may offer a sick device.
  const Status& save_status() const { return save_status_; }

 private:
  void Replan(const Inputs& inputs);
  void LogChanges(const DeviceFaults& faults, const DeviceFaults& warnings) const;
  void Save(GpuErrors gpu_errors);

  const HostFs host_;
  // What the file holds.
  HealthRecord saved_;
  Status save_status_;
  FaultDamper faults_;
  FaultDamper warnings_;
  VanishedDevices vanished_;
  Inputs inputs_;
  HealthReport report_;
  Deadline deadline_;
  HealthSampler sampler_;
};

// Which of `functions` are NVIDIA GPUs, and whether each may be kept open.
GpuWatchPlan PlanGpuWatch(const HostFs& host, const HealthMonitor::Inputs& inputs, const HealthTargets& functions);

// Whether someone may be about to reset the node's GPUs or unload their driver: it is cordoned, or NVIDIA's operator
// has paused its own programs there.
bool InMaintenance(const kube::Node& node);

}  // namespace assay::agent
