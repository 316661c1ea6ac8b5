#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "extender/claims/claim_plan.h"
#include "extender/claims/claim_pods.h"
#include "lib/kube/event_recorder.h"
#include "lib/kube/informer.h"
#include "metrics/registry.h"

namespace assay::claims {

// Has the claims that ask for it allocated at once, and keeps them so. Every write names its object and holds only for
// the version that was seen, so two controllers do no harm and none needs a Lease.
class ClaimController {
 public:
  // A claim's Node is looked for after each `node_check_interval`, and is lost when it is missing twice running.
  ClaimController(kube::Client& client, metrics::Registry& metrics, ClaimPodOptions options,
                  Milliseconds node_check_interval);
  ~ClaimController();

  bool synced() const;
  // Sets the gauge of claims by their state.
  void CountClaims() ASSAY_EXCLUDES(mutex_);

 private:
  // One claim and its pods.
  struct Entry {
    std::shared_ptr<const kube::ResourceClaim> claim;
    std::shared_ptr<const kube::Pod> holder;
    std::shared_ptr<const kube::Pod> placeholder;
  };
  struct NodeCheck {
    SteadyClock::time_point next;
    int misses = 0;
  };

  void SetClaim(const std::string& key, std::shared_ptr<const kube::ResourceClaim> claim) ASSAY_EXCLUDES(mutex_);
  void SetPod(const std::shared_ptr<const kube::Pod>& pod, bool exists) ASSAY_EXCLUDES(mutex_);
  void Enqueue(const std::string& key, SteadyClock::time_point when = SteadyClock::now());
  WorkQueue::Outcome Reconcile(const std::string& key) ASSAY_EXCLUDES(mutex_);
  bool IsNodeLost(const std::string& name);
  Status Take(ClaimStep step, const ClaimState& state);
  Status CreatePod(const kube::ResourceClaim& claim, ClaimPodRole role);
  Status DeleteHolder(const ClaimState& state);
  Status DeletePod(const kube::Pod& pod);
  Status Reserve(const kube::ResourceClaim& claim, const kube::Pod& holder);
  void ReportWaiting(const ClaimState& state);
  void EmitEvent(const kube::ResourceClaim& claim, kube::EventType type, std::string reason, std::string note);

  kube::Client& client_;
  metrics::Registry& metrics_;
  const ClaimPodOptions options_;
  const Milliseconds node_check_interval_;
  kube::EventRecorder events_;
  Mutex mutex_;
  // By "NAMESPACE/UID", so that a pod elsewhere with a claim's UID in its name is nothing to that claim.
  std::map<std::string, Entry> entries_ ASSAY_GUARDED_BY(mutex_);
  // The one worker's own: by the Node's name, and the last event of each claim by its key.
  std::map<std::string, NodeCheck> nodes_;
  StringMap last_events_;
  WorkQueue queue_;
  // Raised once both informers exist, which the worker reads.
  const Wakeup started_;
  std::optional<kube::Informer<kube::ResourceClaim>> claims_;
  std::optional<kube::Informer<kube::Pod>> pods_;
};

}  // namespace assay::claims
