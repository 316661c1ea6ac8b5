#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "daemonset/pool_source.h"
#include "daemonset/write_pacer.h"
#include "kube/mirror.h"
#include "metrics/registry.h"
#include "publisher/goal.h"
#include "publisher/node_publisher.h"

namespace assay::daemon {

// Watches the Node, and brings it and its slices back to the goal whenever either side changes.
class Reconciler {
 public:
  Reconciler(kube::Client& client, const std::string& node_name, metrics::Registry& registry, const Wakeup& changed);

  // Null while it has not been seen, or does not exist.
  std::shared_ptr<const kube::Node> node();
  // Call it again when `changed` is raised or deadline() has come.
  void Reconcile(const kube::Node& node, const PoolView& pool, const Goal& goal);
  Deadline deadline() const { return Earliest({node_pacer_.deadline(), slice_pacer_.deadline()}); }

  const std::vector<Problem>& conflicts() const { return conflicts_; }
  // Whether the Node has been in order at least once. For any thread.
  bool has_published() const { return has_published_; }

 private:
  void ReconcileNode(const kube::Node& node, const NodeGoal& goal);
  void ReconcileSlices(const kube::Node& node, const std::vector<Slice>& published,
                       const std::vector<SliceDevice>& devices);
  void RecordFailure(const std::string& target, const Error& error);
  void RecordSuccess(const std::string& target, const std::vector<std::string>& changes);

  kube::Client& client_;
  const std::string node_name_;
  metrics::Registry& registry_;
  kube::Mirror<kube::Node> nodes_;
  NodePublisher publisher_;
  WritePacer node_pacer_;
  WritePacer slice_pacer_;
  std::vector<Problem> conflicts_;
  std::atomic<bool> has_published_ = false;
  bool reported_missing_ = false;
  StringMap last_errors_;
  // A dry run never arrives, so each goal is tried once.
  std::optional<NodeGoal> tried_goal_;
  std::optional<std::vector<SliceDevice>> tried_devices_;
};

}  // namespace assay::daemon
