#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agent/nri/core_isolator.h"
#include "agent/nri/cpuset_reconciler.h"
#include "agent/nri/latch_events.h"
#include "agent/nri/noise_monitor.h"
#include "agent/nri/nri_connection.h"
#include "lib/kube/api/small_kinds.h"
#include "probes/inventory.h"

namespace assay::agent {

// The argument of CpusetEnforcer::Update. Of the inventory, only the topology must have been probed.
struct CoreInputs {
  CoreSettings cores;
  // As in CorePolicy.
  bool provisional = false;
  NriSettings nri;
  // Empty for the usual places.
  std::string kubelet_directory;
  // Nothing while it is unknown.
  std::optional<std::string> cri_socket;
  const Inventory& inventory;
  // Null while the API server is out of reach.
  const kube::Node* node = nullptr;
  // As in CoreOfferInputs.
  std::optional<CoresOfferedAs> offer_as = CoresOfferedAs::kResource;
  std::vector<kube::Device> published;
  // Null keeps the last catalog.
  std::shared_ptr<const std::vector<Device>> devices;
  // Of other DRA drivers.
  SharedSlices other_slices;
};

// Makes the container runtime follow the CpusetManager: it owns the AllocationStore, the NRI connection, the
// CpusetReconciler and the CoreIsolator, and gives them their settings. It needs no API server.
class CpusetEnforcer {
 public:
  // Called from any thread.
  struct Hooks {
    // From now on, the CpusetManager must be given the node's pods.
    std::function<void()> need_pods;
    // A container waits for a pod that is among the manager's PodsToFetch.
    std::function<void()> on_unknown_pod;
    // Update would now give another answer.
    std::function<void()> on_change;
    std::function<void(kube::Event)> record;
  };

  CpusetEnforcer(HostFs host, metrics::Registry& registry, Hooks hooks, ReconcileIntervals intervals = {},
                 CoreIsolator::Options isolation = {});

  // Applies the inputs, and gives what should be on the Node. From one thread.
  CoreOffer Update(const CoreInputs& inputs);
  // Closes the NRI connection until the next Update.
  void Disconnect() { connection_.reset(); }
  AllocationStore& store() { return store_; }
  const LatchEvents& latch_events() const { return latch_events_; }

 private:
  CorePolicy PolicyOf(const CoreInputs& inputs) const;
  void Connect(const CoreInputs& inputs);
  std::optional<std::string> WhyDisconnected() const;
  void AwaitPods();
  void EmitEvent(const CoreEvent& event);

  const HostFs host_;
  metrics::Registry& registry_;
  const Hooks hooks_;
  AllocationStore store_;
  CoreIsolator isolator_;
  DeviceGuard device_guard_;
  LatchEvents latch_events_;
  DeviceLocator locator_;
  // Before the reconciler, whose changes to the store call it.
  NoiseMonitor noise_;
  CpusetReconciler reconciler_;
  std::optional<std::string> logged_withdrawal_;
  Mutex mutex_;
  SharedLabels labels_ ASSAY_GUARDED_BY(mutex_);
  std::optional<NriConnection> connection_;
};

}  // namespace assay::agent
