#pragma once

#include "agent/nri/cpuset_enforcer.h"
#include "agent/nri/pod_watcher.h"
#include "agent/service.h"

namespace assay::agent {

// Reserved cores: joins the CpusetEnforcer to the daemon's loop and the API server.
class CoreService {
 public:
  // `isolate_cores` lets it change the host's cgroups and interrupts.
  CoreService(const ServiceContext& context, bool isolate_cores);
  // The NRI connection calls the pod watcher, which is destroyed first.
  ~CoreService() { enforcer_.Disconnect(); }

  void Update(const NodeView& view, DesiredState& state);
  Deadline deadline() const { return deadline_; }
  // Whether another daemon serves this node, as of the last Update. Then this one publishes nothing.
  bool standing_by() const { return standing_by_; }

  // The DeviceService shares these.
  AllocationStore& store() { return enforcer_.store(); }
  PodWatcher& pods() { return pods_; }
  // Claims for cores need the DRA driver.
  void SetDriverFailing(bool failing);

 private:
  Status CheckSoleDaemon();

  const ServiceContext context_;
  // Where the Node chooses the settings, it is worth a short wait. Longer would leave restarting containers unpinned.
  const Deadline node_timeout_ = After(Milliseconds(200));
  Deadline deadline_;
  bool driver_failing_ = false;
  bool standing_by_ = false;
  CpusetEnforcer enforcer_;
  PodWatcher pods_;
};

}  // namespace assay::agent
