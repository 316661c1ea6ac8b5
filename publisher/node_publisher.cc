#include "publisher/node_publisher.h"

#include <algorithm>
#include <utility>

namespace assay {
namespace {

// Two writes at most, and the rest for races with the kubelet and other writers.
constexpr int kMaxWrites = 6;

}  // namespace

Result<kube::Node> NodePublisher::Send(const std::string& name, NodePatch patch) {
  return client_
      .Call({.verb = "patch",
             .collection = kube::AllNodes(),
             .name = name,
             .subresource = std::move(patch.subresource),
             .query = {{"fieldManager", "assay"}},
             .body = std::move(patch.body)})
      .map(kube::ParseNode);
}

// The server forgets each write at once, so both are tried on the Node as it is.
Result<NodePublisher::Outcome> NodePublisher::TryOut(const kube::Node& node, const NodeGoal& goal) {
  NodePlan plan = PlanNode(node, goal, {}, WallClock::now());
  kube::Node without_taints = plan.target;
  without_taints.taints = node.taints;
  kube::Node only_taints = node;
  only_taints.taints = plan.target.taints;
  for (const kube::Node* target : {&without_taints, &only_taints}) {
    auto patch = NextPatch(node, *target, goal.instance);
    if (!patch) continue;
    patch->body.At("metadata").At("resourceVersion") = Value();
    ASSAY_TRY(Send(node.name, *std::move(patch)));
  }
  return Outcome{plan.target != node, ChangesBetween(node, plan.target), std::move(plan.conflicts)};
}

Result<NodePublisher::Outcome> NodePublisher::Publish(const kube::Node& seen, const NodeGoal& goal) {
  if (client_.dry_run()) return TryOut(seen, goal);
  const bool another_node = std::exchange(uid_, seen.uid) != seen.uid;
  if (another_node || goal.instance != remembered_instance_) remembered_ = {};
  remembered_instance_ = goal.instance;
  if (another_node || !superseded_.contains(seen.resource_version)) {
    newer_.reset();
    superseded_.clear();
  }
  Outcome outcome;
  for (int writes = 0;; ++writes) {
    const kube::Node& node = newer_ ? *newer_ : seen;
    NodePlan plan = PlanNode(node, goal, remembered_, WallClock::now());
    auto patch = NextPatch(node, plan.target, goal.instance);
    if (!patch) {
      remembered_ = std::move(plan.owned);
      outcome.conflicts = std::move(plan.conflicts);
      return outcome;
    }
    if (writes == kMaxWrites) return Unavailable("Node {} keeps changing, or something undoes each write", seen.name);

    auto result = Send(seen.name, *std::move(patch));
    if (result) {
      outcome.wrote = true;
      std::ranges::move(ChangesBetween(node, *result), std::back_inserter(outcome.changes));
    } else if (result.error().kind == Error::Kind::kConflict) {
      result = kube::GetNode(client_, seen.name);
    }
    if (!result) return Failure(result.error());
    if (std::exchange(uid_, result->uid) != result->uid) remembered_ = {};
    superseded_.insert(node.resource_version);
    newer_ = std::move(*result);
  }
}

}  // namespace assay
