#include "extender/scheduler/pod_watch.h"

#include "extender/core/managed_resources.h"

namespace assay::extender {
namespace {

bool NamesManagedResource(const kube::Pod& pod) {
  return NamesResource(pod, kReservedCoresResource) || NamesResource(pod, kPlacementResource);
}

}  // namespace

void PodWatch::Restart() {
  reflector_.reset();
  const MutexLock lock(mutex_);
  handover_.reset();
  reflector_.emplace(client_, kube::Pods(), static_cast<Sink&>(*this));
}

std::optional<PodWatch::Handover> PodWatch::handover() const {
  const MutexLock lock(mutex_);
  return handover_;
}

void PodWatch::RecordFilterCall(const kube::Pod& pod) {
  const MutexLock lock(mutex_);
  last_call_ = SteadyClock::now();
  if (!NamesManagedResource(pod)) last_needless_call_ = last_call_;
  missed_calls_ = 0;
}

CallState PodWatch::call_state() const {
  // Where calls used to come, a pod or two may have been bound by hand.
  constexpr int kTolerated = 2;
  const MutexLock lock(mutex_);
  if (!last_call_) return missed_calls_ > 0 ? CallState::kMissing : CallState::kAwaited;
  if (missed_calls_ > kTolerated) return CallState::kMissing;
  return last_needless_call_ ? CallState::kForEveryPod : CallState::kArrive;
}

void PodWatch::BeginList() {
  view_.UpdateCache(&Cache::BeginPodList);
  ++pod_list_;
  listing_ = {};
}

void PodWatch::Upsert(const kube::Pod& object, bool in_list) {
  const PodInfo pod = ToPodInfo(object);
  view_.UpsertPod(pod, PodRequests(object));
  nominator_.SyncIfStale(object);
  if (pod.node.empty()) {
    UpsertPending(object, pod, in_list);
  } else if (const auto was_pending = pending_.extract(pod.uid)) {
    NoteBound(was_pending.mapped());
  }
}

void PodWatch::NoteBound(const PendingPod& pod) {
  const auto may_be_for_pod = [&pod](std::optional<SteadyClock::time_point> call) {
    // The scheduler's watch may be this far ahead of the extender's.
    constexpr std::chrono::seconds kWatchLag(30);
    return call && *call + kWatchLag >= pod.first_seen;
  };
  const MutexLock lock(mutex_);
  if (pod.expects_call && !may_be_for_pod(last_call_)) ++missed_calls_;
  if (pod.expects_no_call && !may_be_for_pod(last_needless_call_)) last_needless_call_.reset();
}

void PodWatch::UpsertPending(const kube::Pod& object, const PodInfo& pod, bool in_list) {
  const bool followed = !in_list && object.spec.scheduler_name == managed_.scheduler_name;
  const bool managed =
      managed_.only_required_cores ? NamesResource(object, kReservedCoresResource) : NamesManagedResource(object);
  const PendingPod added{.first_seen = SteadyClock::now(),
                         .expects_call = followed && managed,
                         .expects_no_call = followed && !NamesManagedResource(object)};
  const auto entry = pending_.try_emplace(pod.uid, added).first;
  entry->second.pod_list = pod_list_;
  if (!in_list) return;
  if (pod.requires_cores()) listing_.binding_in_doubt = true;
  const kube::Condition* scheduled = kube::FindCondition(object.status.conditions, "PodScheduled");
  const bool unschedulable = scheduled != nullptr && scheduled->reason == "Unschedulable";
  if (unschedulable && (pod.profile || !pod.runtime_class.empty())) listing_.unschedulable.push_back(pod);
}

void PodWatch::Delete(const kube::Pod& object) {
  view_.RemovePod(ToPodInfo(object));
  pending_.erase(object.uid);
}

void PodWatch::EndList() {
  view_.UpdateCache(&Cache::EndPodList);
  view_.MarkSynced(SyncedResource::kPods);
  std::erase_if(pending_, [this](const auto& entry) { return entry.second.pod_list != pod_list_; });
  const MutexLock lock(mutex_);
  handover_ = std::move(listing_);
}

}  // namespace assay::extender
