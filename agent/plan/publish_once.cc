#include "agent/plan/publish_once.h"

#include <thread>

#include "lib/base/backoff.h"
#include "publisher/node_publisher.h"
#include "publisher/slices.h"

namespace assay {
namespace {

template <class Attempt>
auto WithRetries(Attempt attempt) {
  Backoff backoff(Milliseconds(200), std::chrono::seconds(2));
  auto result = attempt();
  const auto passing = [&result] {
    return result.error().kind == Error::Kind::kUnavailable || result.error().kind == Error::Kind::kConflict;
  };
  for (int retries = 3; !result && passing() && retries > 0; --retries) {
    std::this_thread::sleep_for(backoff.Next());
    result = attempt();
  }
  return result;
}

template <class HandleSlices>
Result<PublishResult> AddSliceWrites(const kube::Node& node, const DesiredState& state, NodePublisher::Outcome outcome,
                                     HandleSlices handle_slices) {
  PublishResult published{.changes = std::move(outcome.changes), .problems = state.node.desired.problems};
  published.problems.insert(published.problems.end(), outcome.problems.begin(), outcome.problems.end());
  published.refused = !outcome.refused.empty();
  if (!state.devices) return published;
  auto writes = handle_slices(MakeSlices(node.name, node.uid, *state.devices));
  if (writes || !writes.error().not_found()) {
    ASSAY_ASSIGN(published.slice_writes, std::move(writes));
  } else if (!state.devices->empty()) {
    published.problems.push_back(
        {"slices", "the cluster does not serve resource.k8s.io/v1, so no devices are offered"});
  }
  return published;
}

NodePublisher::Outcome PlannedOutcome(const kube::Node& node, const DesiredState& state) {
  NodePlan plan = PlanNode(node, state.node, {}, WallClock::now());
  return {.changes = ChangesBetween(node, plan.target),
          .refused = std::move(plan.refused),
          .problems = std::move(plan.problems)};
}

}  // namespace

std::string PublishResult::Describe() const {
  std::string text;
  for (const NodeChange& change : changes) text += assay::Describe(change) + "\n";
  for (const std::string& write : slice_writes) text += write + "\n";
  return text;
}

Value ToValue(const PublishResult& published) {
  return Value::Map({{"changes", ToValue(published.changes)}, {"slices", published.slice_writes}});
}

Result<PublishResult> PublishOnce(kube::Client& client, const kube::Node& node, const DesiredState& state) {
  NodePublisher publisher(client);
  ASSAY_ASSIGN(NodePublisher::Outcome outcome, WithRetries([&] { return publisher.Publish(node, state.node); }));
  return AddSliceWrites(node, state, std::move(outcome), [&](const std::vector<kube::ResourceSlice>& wanted) {
    return WithRetries([&] { return PublishSlices(client, node.name, wanted); });
  });
}

Result<PublishResult> PreviewPublish(kube::Client& client, const kube::Node& node, const DesiredState& state) {
  return AddSliceWrites(node, state, PlannedOutcome(node, state), [&](const std::vector<kube::ResourceSlice>& wanted) {
    return client.ListAll(SlicesOf(node.name), kube::ParseResourceSlice).map([&wanted](const auto& published) {
      return DescribePoolChange(published, wanted);
    });
  });
}

PublishResult PreviewPublish(const kube::Node& node, std::vector<kube::ResourceSlice> slices,
                             const DesiredState& state) {
  std::erase_if(slices, [](const kube::ResourceSlice& slice) { return slice.driver != kDomain; });
  return *AddSliceWrites(node, state, PlannedOutcome(node, state), [&](const std::vector<kube::ResourceSlice>& wanted) {
    return Result<std::vector<std::string>>(DescribePoolChange(slices, wanted));
  });
}

}  // namespace assay
