#include "extender/admission/controllers.h"

#include "extender/admission/gate_metrics.h"

namespace assay::admission {

Controllers::Controllers(kube::Client& client, metrics::Registry& metrics, ControllerOptions options)
    : client_(client),
      metrics_(metrics),
      options_(std::move(options)),
      events_(client, options_.lease.identity),
      node_reflector_(client, kube::Nodes(), nodes_) {
  metrics_.Set(kGateLeader, {}, 0);
  kube::LeaseOptions lease = options_.lease;
  lease.on_change = [this](bool leading) { OnLeadershipChange(leading); };
  const MutexLock lock(mutex_);
  elector_.emplace(client, std::move(lease));
  if (options_.image_settings) {
    gate_.emplace(client, metrics, events_, nodes_, *elector_, *options_.image_settings, options_.own_namespace);
  }
}

// Every write ends before the elector releases the Lease.
Controllers::~Controllers() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  latch_reporter_.reset();
  gate_.reset();
}

Status Controllers::CheckReady() const {
  // If they cannot be listed, pods get the large latch and the full affinity, which are right on any node.
  if (nodes_.state() == kube::SyncState::kStarting) return Unavailable("the nodes are not listed yet");
  if (gate_ && !gate_->synced()) return Unavailable("the pods are not listed yet");
  return {};
}

void Controllers::OnLeadershipChange(bool leading) {
  const MutexLock lock(mutex_);
  if (stopping_) return;
  if (gate_) gate_->OnLeadershipChange(leading);
  latch_reporter_.reset();
  if (leading && options_.daemons) latch_reporter_.emplace(client_, events_, *options_.daemons);
  metrics_.Set(kGateLeader, {}, leading ? 1 : 0);
}

}  // namespace assay::admission
