#include "daemonset/reconciler.h"

#include <algorithm>

#include "base/log.h"
#include "daemonset/daemon_metrics.h"
#include "publisher/slice_publisher.h"

namespace assay::daemon {

Reconciler::Reconciler(kube::Client& client, const std::string& node_name, metrics::Registry& registry,
                       const Wakeup& changed)
    : client_(client),
      node_name_(node_name),
      registry_(registry),
      nodes_(client, kube::NodeNamed(node_name), kube::ParseNode, [&changed] { changed.Raise(); }),
      publisher_(client) {
  registry_.Set(kPublished, {{"target", "node"}}, 0);
  for (const char* target : {"node", "slices"}) registry_.Add(kPublishFailures, {{"target", target}}, 0);
}

std::shared_ptr<const kube::Node> Reconciler::node() {
  const auto nodes = nodes_.Get();
  const auto found = nodes.objects.find(node_name_);
  const bool missing = nodes.state == kube::SyncState::kSynced && found == nodes.objects.end();
  if (missing && !reported_missing_) LogWarning("there is no Node {}; waiting for it (check --node-name)", node_name_);
  reported_missing_ = missing;
  if (found != nodes.objects.end()) return found->second;
  registry_.Set(kPublished, {{"target", "node"}}, 0);
  node_pacer_.Settle();
  slice_pacer_.Settle();
  return nullptr;
}

void Reconciler::Reconcile(const kube::Node& node, const PoolView& pool, const Goal& goal) {
  ReconcileNode(node, goal.node);
  slice_pacer_.Settle();
  if (pool.state == kube::SyncState::kFailing) registry_.Set(kPublished, {{"target", "slices"}}, 0);
  if (pool.state == kube::SyncState::kSynced && goal.devices) ReconcileSlices(node, pool.own, *goal.devices);
}

void Reconciler::ReconcileNode(const kube::Node& node, const NodeGoal& goal) {
  if (!node_pacer_.MayWrite() || tried_goal_ == goal) return;
  const auto outcome = publisher_.Publish(node, goal);
  if (!outcome) {
    node_pacer_.Failed();
    RecordFailure("node", outcome.error());
    return;
  }
  if (outcome->wrote) node_pacer_.Succeeded();
  if (client_.dry_run()) tried_goal_ = goal;
  std::vector<std::string> lines(outcome->changes.size());
  std::ranges::transform(outcome->changes, lines.begin(), [](const NodeChange& it) { return Describe(it); });
  RecordSuccess("node", lines);
  conflicts_ = outcome->conflicts;
  registry_.Set(kLastPublish, {}, static_cast<double>(WallClock::to_time_t(WallClock::now())));
  has_published_ = true;
}

void Reconciler::ReconcileSlices(const kube::Node& node, const std::vector<Slice>& published,
                                 const std::vector<SliceDevice>& devices) {
  if (tried_devices_ == devices) return;
  std::vector<Slice> wanted = MakeSlices(node.name, node.uid, devices);
  if (SamePool(published, wanted)) {
    RecordSuccess("slices", {});
    return;
  }
  if (!slice_pacer_.MayWrite()) return;
  const auto writes = PublishSlices(client_, node.name, std::move(wanted));
  if (!writes) {
    slice_pacer_.Failed();
    RecordFailure("slices", writes.error());
    return;
  }
  slice_pacer_.Succeeded();
  if (client_.dry_run()) tried_devices_ = devices;
  RecordSuccess("slices", *writes);
}

void Reconciler::RecordFailure(const std::string& target, const Error& error) {
  registry_.Add(kPublishFailures, {{"target", target}});
  registry_.Set(kPublished, {{"target", target}}, 0);
  if (std::exchange(last_errors_[target], error.message) != error.message)
    LogWarning("{}; trying again", error.message);
}

void Reconciler::RecordSuccess(const std::string& target, const std::vector<std::string>& changes) {
  registry_.Set(kPublished, {{"target", target}}, 1);
  last_errors_.erase(target);
  for (const std::string& change : changes) LogInfo("{}{}", client_.dry_run() ? "dry run: " : "", change);
}

}  // namespace assay::daemon
