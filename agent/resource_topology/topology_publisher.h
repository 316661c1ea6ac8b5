#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/resource_topology/topology_plan.h"
#include "agent/service.h"
#include "agent/write_rate_limiter.h"
#include "lib/base/path_watcher.h"
#include "lib/base/work_queue.h"
#include "lib/kube/informer.h"

namespace assay::agent {

// Keeps the node's NodeResourceTopology current while nfd.resourceTopology is on, and deletes it when that is off. It
// works on a thread of its own, so that no label waits for the kubelet.
class ResourceTopologyPublisher {
 public:
  explicit ResourceTopologyPublisher(const ServiceContext& context);
  ResourceTopologyPublisher(const ResourceTopologyPublisher&) = delete;
  ResourceTopologyPublisher& operator=(const ResourceTopologyPublisher&) = delete;
  ~ResourceTopologyPublisher();

  // Quick. Nothing is written while `node` is null.
  void Update(const kube::Node* node, const Config& config, const Inventory& inventory) ASSAY_EXCLUDES(mutex_);
  // Call Update when it is readable. Negative for none.
  int fd() const { return kubelet_files_ ? kubelet_files_->fd() : -1; }

 private:
  struct Target {
    bool enabled = false;
    // The rest is set only if it is enabled.
    std::string node_uid;
    std::string kubelet_directory;
    TopologyUpdaterSettings settings;
    // Empty while they are unknown.
    std::vector<NumaNode> numa_nodes;

    bool operator==(const Target&) const = default;
  };

  void WatchKubelet(const std::optional<Target>& target);
  void Schedule(Milliseconds delay);
  WorkQueue::Outcome Sync() ASSAY_EXCLUDES(mutex_);
  WorkQueue::Outcome Remove();
  Result<std::optional<ResourceTopologyInputs>> AskKubelet(const Target& target);
  Status Publish(const Target& target);
  void Report(const Target& target, const Status& status);

  const ServiceContext context_;
  std::optional<PathWatcher> kubelet_files_;
  Mutex mutex_;
  std::optional<Target> target_ ASSAY_GUARDED_BY(mutex_);
  // The rest is the worker's. The kubelet reads its configuration when it starts, and so this is read once for each
  // start.
  std::optional<WallClock::time_point> kubelet_started_;
  std::optional<TopologyManagerConfig> topology_manager_;
  bool removed_ = false;
  WriteRateLimiter limiter_;
  std::string last_error_;
  WorkQueue queue_;
  std::optional<kube::Informer<kube::NodeResourceTopology>> informer_;
};

}  // namespace assay::agent
