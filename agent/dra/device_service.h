#pragma once

#include <memory>

#include "agent/dra/device_health.h"
#include "agent/dra/kubelet_plugin.h"
#include "agent/health/health_monitor.h"
#include "agent/nri/core_service.h"
#include "agent/plan/contested_devices.h"
#include "agent/service.h"

namespace assay::agent {

// The DRA driver: prepares the claims that the kubelet names, and reports devices that fail.
class DeviceService {
 public:
  // It shares the ledger and the watch on pods with `cores`.
  DeviceService(const ServiceContext& context, CoreService& cores);

  void Update(const NodeView& view, const HealthReport& health, DesiredState& state);
  // The names of the devices that prepared claims have.
  StringSet HeldDevices() const;
  Deadline deadline() const { return deadline_; }

 private:
  Status Serve(const NodeView& view, const std::string& kubelet_directory);
  void ReleaseOrphanedClaims(const std::string& kubelet_directory);
  void SyncDevices(const NodeView& view, const HealthReport& health, Desired& desired);
  void ReportHealth(const DeviceHealth::Report& report, const DeviceFaults& warnings);
  void StreamHealth();
  Status RefuseSickDevices(const kube::ResourceClaim& claim) const;
  void ReportContested(const NodeView& view, const DeviceHolders& holders, const DeviceHealth::Report& report);
  Result<kube::ResourceClaim> Fetch(const ClaimName& claim);
  Result<std::vector<PreparedDevice>> Prepare(const ClaimName& claim);
  Status Unprepare(const ClaimName& claim);

  const ServiceContext context_;
  CoreService& cores_;
  ClaimPreparer preparer_;
  DeviceHealth health_;
  // Of held devices that cannot be put into a container.
  FaultDamper edit_faults_;
  // Those and the monitor's.
  DeviceFaults faults_;
  // What the Node's annotation said at the start, until the pods are known.
  std::optional<DeviceFaults> told_before_;
  bool has_synced_ = false;
  // The monitor's, for the driver's thread.
  mutable Mutex mutex_;
  std::shared_ptr<const DeviceFaults> sick_ ASSAY_GUARDED_BY(mutex_) = std::make_shared<const DeviceFaults>();
  std::vector<ContestedDevice> contested_;
  // The contested devices, and the UIDs of their pods that have had an event.
  std::set<std::pair<std::string, std::string>> reported_contested_;
  // The kubelet is slow to repeat a failed prepare, so the Node and the probes are worth a wait. Unprepare needs
  // neither.
  const Deadline start_timeout_ = After(std::chrono::seconds(5));
  Deadline deadline_;
  // The driver's thread's own: the API server's last failure to answer, and until when that stands for the next.
  Error outage_;
  SteadyClock::time_point outage_ends_;
  std::unique_ptr<KubeletPlugin> plugin_;
};

}  // namespace assay::agent
