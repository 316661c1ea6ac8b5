#pragma once

#include <map>
#include <optional>

#include "extender/admission/gate_remover.h"
#include "extender/admission/mutation.h"
#include "extender/view/image_lookup/platform_resolver.h"
#include "lib/kube/leader_elector.h"

namespace assay::admission {

// Watches the pods that have no node. In every replica it has their images looked up, so that the webhook knows them
// for the next pod. In the leader it also removes their image gates.
class GateController final : public KnownImages {
 public:
  GateController(kube::Client& client, metrics::Registry& metrics, kube::EventRecorder& events,
                 const extender::NodeLabels& nodes, const kube::LeaderElector& elector,
                 const images::Settings& settings, std::string own_namespace);
  ~GateController() override;

  std::shared_ptr<const images::Settings> settings() const override { return resolver_.settings(); }
  std::optional<images::Resolution> FindPlatforms(const kube::Pod& pod) override;
  std::optional<std::string> FindHandler(const std::string& runtime_class) const override;

  void OnLeadershipChange(bool leading);
  // Whether it has listed the pods, and so could remove the gates that the webhook adds.
  bool synced() const { return informer_->state() == kube::SyncState::kSynced; }

 private:
  struct GatedPod {
    std::shared_ptr<const kube::Pod> pod;
    SteadyClock::time_point first_seen;
    // Set when this replica first works on the pod as the leader.
    std::optional<SteadyClock::time_point> deadline;
    int failures = 0;
  };

  // Gives the pod if it has the gate.
  std::optional<kube::Pod> Observe(const Value& object);
  void Upsert(const std::shared_ptr<const kube::Pod>& pod);
  void Remove(const std::string& uid);
  void Enqueue(const std::string& uid, SteadyClock::time_point when = SteadyClock::now());
  WorkQueue::Outcome Reconcile(const std::string& uid);

  metrics::Registry& metrics_;
  const kube::LeaderElector& elector_;
  const std::string own_namespace_;
  GateRemover remover_;
  Mutex mutex_;
  // By UID.
  std::map<std::string, GatedPod> pods_ ASSAY_GUARDED_BY(mutex_);
  // So many writes can stall before another pod notices.
  WorkQueue queue_{{.max_workers = 16}};
  images::PlatformResolver resolver_;
  kube::Informer<kube::RuntimeClass> runtime_classes_;
  std::optional<kube::Informer<kube::Pod>> informer_;
};

}  // namespace assay::admission
