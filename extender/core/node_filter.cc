#include "extender/core/node_filter.h"

#include "allocator/cores/pod_plan.h"

namespace assay::extender {

NodeFilter::NodeFilter(const Cache& cache, const CycleState& state)
    : cache_(cache),
      state_(state),
      assigned_node_(cache.AssignedNode(state.pod.key)),
      respects_expected_pods_(state.pod.gang() != 0),
      required_(state.pod.profile ? state.pod.profile->request.Select(true) : std::vector<const ContainerRequest*>()) {
  if (!required_.empty()) no_room_ = std::make_shared<FilterFailure>(NoRoomFailure(state.pod.profile->request));
}

NodeFilter::ProfileResult& NodeFilter::ResultFor(const NodeProfile& profile) {
  const auto [entry, added] = by_profile_.try_emplace(&profile);
  ProfileResult& result = entry->second;
  if (!added) return result;
  if (std::optional<FilterFailure> failure = RunFilters(state_, profile)) {
    result.failure = std::make_shared<FilterFailure>(*std::move(failure));
  } else if (!required_.empty()) {
    result.fit = required_.Prepare(profile.vacant.map);
  }
  return result;
}

NodeStatus NodeFilter::Filter(NodeId id) {
  const NodeInfo& node = cache_.node(id);
  const bool room_depends_on_pod = node.has_nominated_pods || (node.has_expected_pods && respects_expected_pods_);
  if (room_depends_on_pod || id == assigned_node_) return FilterExactly(node);
  ProfileResult& result = ResultFor(*node.profile);
  if (result.failure || required_.empty()) return result.failure;
  return required_.Fits(node.claimable, node.profile->vacant.map, result.fit) ? nullptr : no_room_;
}

std::vector<NodeStatus> NodeFilter::FilterAll(std::span<const NodeId> ids) {
  std::vector<NodeStatus> statuses;
  statuses.reserve(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    cache_.PrefetchAhead(ids, i);
    statuses.push_back(Filter(ids[i]));
  }
  return statuses;
}

NodeStatus NodeFilter::FilterExactly(const NodeInfo& node) {
  NodeStatus failure = FilterVacant(node);
  if (failure || required_.empty()) return failure;
  const PodProfile& pod = *state_.pod.profile;
  return PlanPod(RoomOn(node), pod.in_namespace, pod.request) ? nullptr : no_room_;
}

CoreReport NodeFilter::RoomOn(const NodeInfo& node) const {
  CoreReport report = node.ProjectedReport();
  if (respects_expected_pods_) node.AddExpectedPods(state_.pod.gang(), report);
  node.AdjustReportFor(state_.pod.key, state_.pod.profile->priority, report);
  return report;
}

}  // namespace assay::extender
