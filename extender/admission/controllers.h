#pragma once

#include <optional>

#include "extender/admission/gate_controller.h"
#include "extender/admission/latch_reporter.h"

namespace assay::admission {

struct ControllerOptions {
  kube::LeaseOptions lease;
  std::string own_namespace;
  // Without them, no image is looked up and no gate is lifted.
  std::optional<images::Settings> image_settings;
  // The daemon's pods. Without them, no latch is reported.
  std::optional<kube::Collection> daemons;
};

// What runs beside the webhook: its watches, and the controllers that write while this replica holds the Lease.
class Controllers {
 public:
  Controllers(kube::Client& client, metrics::Registry& metrics, ControllerOptions options);
  ~Controllers();

  const extender::NodeLabels& nodes() const { return nodes_; }
  // Null if images are not checked.
  KnownImages* images() { return gate_ ? &*gate_ : nullptr; }
  // An error says what the webhook still waits for.
  Status CheckReady() const;

 private:
  void OnLeadershipChange(bool leading);

  kube::Client& client_;
  metrics::Registry& metrics_;
  const ControllerOptions options_;
  kube::EventRecorder events_;
  extender::NodeLabels nodes_;
  kube::Reflector node_reflector_;
  // Also keeps the elector's thread out while this object is made and taken apart.
  Mutex mutex_;
  bool stopping_ ASSAY_GUARDED_BY(mutex_) = false;
  // Only the leader has one.
  std::optional<LatchReporter> latch_reporter_ ASSAY_GUARDED_BY(mutex_);
  // Every replica has one, to know the images.
  std::optional<GateController> gate_;
  std::optional<kube::LeaderElector> elector_;
};

}  // namespace assay::admission
