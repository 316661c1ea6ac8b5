#pragma once

#include <gmock/gmock.h>

#include "extender/view/cluster_view.h"
#include "tests/lab/placement/objects.h"
#include "tests/support/run.h"

namespace assay::extender {

using test::PodObject;
using test::VacantReport;
using test::WithHolder;

inline PodInfo InfoOf(const Value& pod) { return ToPodInfo(kube::ParsePod(pod)); }

inline void MarkAllSynced(ClusterView& view) {
  using enum SyncedResource;
  for (const SyncedResource resource : {kNodes, kPods, kRuntimeClasses}) view.MarkSynced(resource);
}

inline void UpsertNode(ClusterView& view, const Value& node, NodeInterners& interners) {
  const auto report = std::make_shared<NodeReport>(ToNodeReport(kube::ParseNode(node), interners));
  view.UpdateCache([&report](Cache& cache) { cache.UpsertNode(report); });
}

inline void UpsertPod(ClusterView& view, const Value& pod) {
  view.UpsertPod(InfoOf(pod), PodRequests(kube::ParsePod(pod)));
}

// A synced view, asked as the scheduler would ask, under a clock of the test's own.
class ViewTest : public testing::Test {
 protected:
  explicit ViewTest(const Policy& policy = {}) : view_(policy) { MarkAllSynced(view_); }

  void PutNode(const test::NodeSketch& node) { UpsertNode(view_, test::NodeObject(node), interners_); }
  void PutPod(const Value& pod) { UpsertPod(view_, pod); }
  void RemovePod(const Value& pod) { view_.RemovePod(InfoOf(pod)); }
  void PutClass(const std::string& name, const std::string& handler) {
    view_.UpsertRuntimeClass({{.name = name}, handler});
  }

  // "fits", or "REASON: MESSAGE".
  std::string FilterResult(const Value& pod, std::string_view node = "n") {
    const NodeStatus failure = view_.Filter(InfoOf(pod), {&node, 1}, now_).at(0);
    return failure ? fmt::format("{}: {}", failure->reason().name, failure->message()) : "fits";
  }
  bool Fits(const Value& pod, std::string_view node = "n") { return FilterResult(pod, node) == "fits"; }
  std::vector<uint8_t> Scores(const Value& pod, const std::vector<std::string_view>& nodes) {
    return view_.Score(InfoOf(pod), nodes, now_);
  }
  std::string_view BestNode(const Value& pod, const std::vector<std::string_view>& nodes) {
    const std::vector<uint8_t> scores = Scores(pod, nodes);
    return nodes.at(std::ranges::max_element(scores) - scores.begin());
  }
  // The cores that the pod gets, by NUMA node; none if it is refused.
  std::map<int, int> Bind(const Value& pod, std::string_view node = "n") {
    const PodInfo info = InfoOf(pod);
    const auto placement = view_.Reserve(info, node, {}, now_);
    if (!placement) return {};
    view_.FinishBinding(info.key);
    return test::CoresByNumaNode(*placement);
  }
  std::vector<std::string> Requeued() {
    std::vector<std::string> names;
    for (const PodName& pod : view_.TakePodsToRequeue(now_)) names.push_back(pod.name);
    return names;
  }

  NodeInterners interners_;
  ClusterView view_;
  SteadyClock::time_point now_;
};

}  // namespace assay::extender
