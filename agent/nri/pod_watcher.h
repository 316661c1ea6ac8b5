#pragma once

#include <optional>
#include <string>

#include "agent/nri/allocation_store.h"
#include "agent/nri/latch_events.h"
#include "lib/base/work_queue.h"
#include "lib/kube/store.h"

namespace assay::agent {

// Gives this node's pods to the CpusetManager, which is their only cache. Most changes to a pod touch nothing that is
// kept, and end here. For any thread.
class PodWatcher : private kube::Store<kube::Pod> {
 public:
  PodWatcher(kube::Client& client, std::string node_name, AllocationStore& store, const LatchEvents& latch_events)
      : Store(kube::ParsePod),
        client_(client),
        node_name_(std::move(node_name)),
        store_(store),
        latch_events_(latch_events) {}

  // Starts the watch, unless it runs. Most nodes without NRI never need one.
  void Start() ASSAY_EXCLUDES(mutex_);
  // Gets the manager's PodsToFetch one by one, in the background. The watch may be in a slow list or a pause after
  // failures, or the pod may be deleted already.
  void FetchMissing();

 private:
  void BeginList() override { listed_.clear(); }
  void Upsert(const kube::Pod& pod, bool in_list) override;
  void Delete(const kube::Pod& pod) override;
  void EndList() override;
  Status Fetch(const PodName& pod, const Wakeup& stop);

  kube::Client& client_;
  const std::string node_name_;
  AllocationStore& store_;
  const LatchEvents& latch_events_;
  // The reflector's own, and the queue's own.
  ApiPods listed_;
  std::optional<Error> logged_error_;
  WorkQueue fetches_;
  Mutex mutex_;
  std::optional<kube::Reflector> reflector_ ASSAY_GUARDED_BY(mutex_);
};

}  // namespace assay::agent
