#pragma once

#include <unordered_map>

#include "extender/core/call_record.h"
#include "extender/scheduler/nominator.h"
#include "extender/view/cluster_view.h"
#include "lib/kube/store.h"

namespace assay::extender {

// The pods that the scheduler is configured to call the extender for.
struct ManagedPods {
  std::string scheduler_name = "default-scheduler";
  // Whether the configuration lacks the entry for marked pods.
  bool only_required_cores = false;
};

// Keeps the view's pods current; a cluster has too many for an Informer's cache. It follows each pending pod until the
// pod is bound, to notice a scheduler that does not call, or that calls for every pod.
class PodWatch final : private kube::Store<kube::Pod> {
 public:
  // What an earlier leader may have left unfinished.
  struct Handover {
    // A pod that requires cores is pending, so its binding may be on the way.
    bool binding_in_doubt = false;
    // The pods that the earlier leader may have refused, and would have requeued.
    std::vector<PodName> unschedulable;
  };

  PodWatch(kube::Client& client, ClusterView& view, Nominator& nominator, ManagedPods managed)
      : Store(kube::ParsePod), client_(client), view_(view), nominator_(nominator), managed_(std::move(managed)) {}

  // Begins with a fresh list, since only that is sure to show the last leader's bindings. For one thread; the rest is
  // usable from any.
  void Restart();
  // Nothing until a list has ended since Restart.
  std::optional<Handover> handover() const;

  void RecordFilterCall(const kube::Pod& pod);
  // Forgets the calls that were missed while another replica led.
  void ResetMissedCalls() { missed_calls_ = 0; }
  int missed_calls() const { return missed_calls_; }
  CallState call_state() const;

 private:
  struct PendingPod {
    SteadyClock::time_point first_seen;
    uint32_t pod_list = 0;
    // A pod from a list may have been filtered before this process began.
    bool expects_call = false;
    bool expects_no_call = false;
  };

  void BeginList() override;
  void Upsert(const kube::Pod& object, bool in_list) override;
  void Delete(const kube::Pod& object) override;
  void EndList() override;
  void UpsertPending(const kube::Pod& object, const PodInfo& pod, bool in_list);
  void NoteBound(const PendingPod& pod);

  kube::Client& client_;
  ClusterView& view_;
  Nominator& nominator_;
  const ManagedPods managed_;
  // Only the reflector's thread uses these three. The pods are by UID.
  std::unordered_map<std::string, PendingPod> pending_;
  uint32_t pod_list_ = 0;
  Handover listing_;
  std::atomic<int> missed_calls_ = 0;
  mutable Mutex mutex_;
  std::optional<SteadyClock::time_point> last_call_ ASSAY_GUARDED_BY(mutex_);
  // The last for a pod that names no managed resource. Reset when such a pod is bound without one.
  std::optional<SteadyClock::time_point> last_needless_call_ ASSAY_GUARDED_BY(mutex_);
  std::optional<Handover> handover_ ASSAY_GUARDED_BY(mutex_);
  std::optional<kube::Reflector> reflector_;
};

}  // namespace assay::extender
