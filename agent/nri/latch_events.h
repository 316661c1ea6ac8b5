#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agent/nri/allocation_store.h"
#include "lib/kube/api/small_kinds.h"

namespace assay::agent {

// Tells a pod that one of its containers has failed at the latch. NRI never shows such a container to assay, and the
// kubelet reports it like any crash. For any thread.
class LatchEvents {
 public:
  LatchEvents(HostFs host, const AllocationStore& store, std::function<void(kube::Event)> record)
      : host_(std::move(host)), store_(store), record_(std::move(record)) {}

  // Why this daemon cannot release a latch now, if it cannot.
  void SetObstacle(std::optional<std::string> obstacle) ASSAY_EXCLUDES(mutex_);
  // For each version of each of the node's pods.
  void Review(const kube::Pod& pod) const ASSAY_EXCLUDES(mutex_);

 private:
  bool ClaimsCores(const kube::Pod& pod, const kube::Container& container) const;
  std::string Describe(const kube::Pod& pod, const std::string& container) const ASSAY_EXCLUDES(mutex_);

  const HostFs host_;
  const AllocationStore& store_;
  const std::function<void(kube::Event)> record_;
  mutable Mutex mutex_;
  std::optional<std::string> obstacle_ ASSAY_GUARDED_BY(mutex_);
};

}  // namespace assay::agent
