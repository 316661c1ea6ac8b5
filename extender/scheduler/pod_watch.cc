#include "extender/scheduler/pod_watch.h"

namespace assay::extender {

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

void PodWatch::RecordFilterCall() {
  const MutexLock lock(mutex_);
  last_call_ = SteadyClock::now();
  missed_calls_ = 0;
}

CallState PodWatch::call_state() const {
  // Where calls used to come, a pod or two may have been bound by hand.
  constexpr int kTolerated = 2;
  const MutexLock lock(mutex_);
  if (!last_call_) return missed_calls_ > 0 ? CallState::kMissing : CallState::kAwaited;
  return missed_calls_ > kTolerated ? CallState::kMissing : CallState::kArrive;
}

void PodWatch::BeginList() {
  view_.UpdateCache(&Cache::BeginPodList);
  ++pod_list_;
  listing_ = {};
}

void PodWatch::Upsert(const kube::Pod& object, bool in_list) {
  const PodInfo pod = ToPodInfo(object);
  view_.UpsertPod(pod);
  if (pod.node.empty()) {
    UpsertPending(object, pod, in_list);
  } else if (const auto was_pending = pending_.find(pod.uid); was_pending != pending_.end()) {
    // The scheduler's watch may be this far ahead of the extender's.
    constexpr std::chrono::seconds kWatchLag(30);
    const MutexLock lock(mutex_);
    const bool called = last_call_ && *last_call_ + kWatchLag >= was_pending->second.first_seen;
    if (was_pending->second.expects_call && !called) ++missed_calls_;
    pending_.erase(was_pending);
  }
}

void PodWatch::UpsertPending(const kube::Pod& object, const PodInfo& pod, bool in_list) {
  const bool right_scheduler = managed_.scheduler_name.empty() || object.spec.scheduler_name == managed_.scheduler_name;
  const bool managed = right_scheduler && (!managed_.only_required_cores || pod.requires_cores());
  const auto entry = pending_.try_emplace(pod.uid, PendingPod{SteadyClock::now(), 0, managed && !in_list}).first;
  entry->second.pod_list = pod_list_;
  if (!in_list) return;
  if (pod.requires_cores()) listing_.binding_in_doubt = true;
  const kube::Condition* scheduled = kube::FindCondition(object.status.conditions, "PodScheduled");
  const bool unschedulable = scheduled != nullptr && scheduled->reason == "Unschedulable";
  if (unschedulable && (pod.requires_cores() || !pod.runtime_class.empty())) listing_.unschedulable.push_back(pod);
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
