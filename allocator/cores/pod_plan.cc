#include "allocator/cores/pod_plan.h"

#include <algorithm>

#include "allocator/cores/pod_packing.h"
#include "lib/base/wildcard_list.h"

namespace assay {
namespace {

using Reason = PlacementError::Reason;

std::optional<Reason> PolicyViolation(const CoreReport& node, std::string_view pod_namespace,
                                      const PodRequest& request) {
  if (request.malformed) return Reason::kMalformed;
  if (node.unavailable) return Reason::kUnavailable;
  if (!node.namespaces.empty() && !MatchesAnyWildcard(node.namespaces, pod_namespace)) return Reason::kNamespace;
  const auto is_isolated = [](const ContainerRequest& container) { return container.core_request.isolated; };
  if (std::ranges::any_of(request.containers, is_isolated) &&
      !MatchesAnyWildcard(node.isolated_namespaces, pod_namespace)) {
    return Reason::kIsolation;
  }
  return std::nullopt;
}

// One run of PlanPod.
class Planner {
 public:
  Planner(const CoreReport& node, const PodRequest& request)
      : node_(node),
        map_(node.map),
        request_(request),
        free_(node.free),
        plan_{.containers = std::vector<CoreCounts>(request.containers.size()),
              .allocation = {map_.None(), map_.None()}} {}

  tl::expected<PodPlan, PlacementError> Plan(std::optional<Reason> violation) {
    if (const auto required = request_.Select(true); !required.empty()) {
      if (violation) return tl::unexpected(PlacementError{*violation, IndexOf(required.front())});
      if (!PlanRequired(required)) return tl::unexpected(Explain(required, WithRevocable()));
    }
    const auto best_effort = request_.Select(false);
    if (violation) {
      for (const ContainerRequest* container : best_effort) plan_.fallbacks.push_back({*violation, IndexOf(container)});
    } else if (!best_effort.empty()) {
      PlanBestEffort(best_effort);
    }
    return std::move(plan_);
  }

 private:
  size_t IndexOf(const ContainerRequest* container) const { return container - request_.containers.data(); }

  CoreCounts WithRevocable() const {
    CoreCounts room = free_;
    for (const auto& [uid, allocation] : node_.pods) AddCounts(room, allocation.best_effort);
    return room;
  }

  void Accept(Containers containers, Packing packing, CoreCounts& held) {
    held = PeakUsage(map_, containers, packing);
    SubtractCounts(free_, held);
    for (size_t i = 0; i < containers.size(); ++i) plan_.containers[IndexOf(containers[i])] = std::move(packing[i]);
  }

  // Packs with every best-effort allocation revoked, then spares each pod that it can do without. The smallest are
  // spared first, so that the fewest pods lose their cores.
  template <class Pack>
  std::optional<Packing> PackRevoking(const Pack& pack) {
    if (auto packing = pack(free_)) return packing;
    CoreCounts room = WithRevocable();
    auto packing = room == free_ ? std::nullopt : pack(room);
    if (!packing) return std::nullopt;
    std::vector<std::pair<const std::string*, const CoreCounts*>> allocations;
    for (const auto& [uid, allocation] : node_.pods) {
      if (Total(allocation.best_effort) > 0) allocations.emplace_back(&uid, &allocation.best_effort);
    }
    std::ranges::stable_sort(allocations, {}, [](const auto& allocation) { return Total(*allocation.second); });
    for (const auto& [uid, cores] : allocations) {
      SubtractCounts(room, *cores);
      if (auto without = pack(room)) {
        packing = std::move(without);
      } else {
        AddCounts(room, *cores);
        plan_.revoked.push_back(*uid);
      }
    }
    free_ = std::move(room);
    return packing;
  }

  bool PlanRequired(Containers containers) {
    std::optional<Packing> packing;
    if (const auto hinted = FollowHint(map_, request_.hint, containers)) {
      const CoreCounts held = PeakUsage(map_, containers, *hinted);
      packing = PackRevoking([&](const CoreCounts& room) { return FitsIn(held, room) ? hinted : std::nullopt; });
    }
    if (!packing) {
      packing = PackRevoking([&](const CoreCounts& room) { return PackContainers(map_, room, containers); });
    }
    if (!packing) return false;
    Accept(containers, *std::move(packing), plan_.allocation.required);
    return true;
  }

  // When not all fit, containers that last come before init containers.
  void PlanBestEffort(const std::vector<const ContainerRequest*>& containers) {
    if (auto packing = PackContainers(map_, free_, containers)) {
      Accept(containers, *std::move(packing), plan_.allocation.best_effort);
      return;
    }
    std::vector<const ContainerRequest*> by_rank = containers;
    std::ranges::stable_partition(by_rank, &ContainerRequest::is_long_running);
    std::vector<const ContainerRequest*> served;
    Packing packing;
    for (const ContainerRequest* container : by_rank) {
      const auto place = served.insert(std::ranges::upper_bound(served, container), container);
      if (auto larger = PackContainers(map_, free_, served)) {
        packing = *std::move(larger);
      } else {
        served.erase(place);
        plan_.fallbacks.push_back(Explain({&container, 1}, free_));
      }
    }
    Accept(served, std::move(packing), plan_.allocation.best_effort);
  }

  PlacementError Explain(Containers containers, const CoreCounts& room) const {
    for (const ContainerRequest* container : containers) {
      if (PlaceContainer(map_, map_.reservable, *container)) continue;
      const auto ideal = PlaceCores(map_, map_.reservable, container->core_request);
      if (ideal) return {Reason::kCpuRequest, IndexOf(container), map_.Threads(*ideal)};
      return {Reason::kTooLarge, IndexOf(container), LargestPlacement(map_, map_.reservable, container->core_request)};
    }
    const bool could_fit = containers.size() == 1 || PackContainers(map_, map_.reservable, containers);
    const ContainerRequest* largest = *std::ranges::max_element(
        containers, {}, [](const ContainerRequest* each) { return each->core_request.cores; });
    return {could_fit ? Reason::kNoRoom : Reason::kTooLarge, IndexOf(largest),
            LargestPlacement(map_, could_fit ? room : map_.reservable, largest->core_request)};
  }

  const CoreReport& node_;
  const CoreMap& map_;
  const PodRequest& request_;
  CoreCounts free_;
  PodPlan plan_;
};

}  // namespace

std::string Describe(const PlacementError& error, const CoreReport& node, const PodRequest& request) {
  const ContainerRequest& container = request.containers[error.container];
  const std::string asks = fmt::format("container {} asks for {}", container.name, Describe(container.core_request));
  const bool fits_alone = error.amount >= container.core_request.cores;
  switch (error.reason) {
    case Reason::kMalformed:
      return fmt::format("{}, but {}", asks, request.malformed.value_or(""));
    case Reason::kUnavailable:
      return fmt::format("{}, but the node offers none: {}", asks, node.unavailable.value_or(""));
    case Reason::kNamespace:
      return fmt::format("{}, but its namespace is not in the node's cores.namespaces", asks);
    case Reason::kIsolation:
      if (node.isolated_namespaces.empty()) return fmt::format("{}, but the node isolates none", asks);
      return fmt::format("{}, but its namespace is not in the node's cores.isolatedNamespaces", asks);
    case Reason::kCpuRequest:
      return fmt::format("{0}, which needs a cpu request of {1}, one for each thread, and it requests {2}", asks,
                         error.amount, static_cast<double>(container.cpu_millis) / 1000);
    case Reason::kTooLarge:
      if (fits_alone) return fmt::format("{}, and the node can never hold that with the pod's other containers", asks);
      return fmt::format("{}, and the node can never give more than {}", asks, error.amount);
    case Reason::kNoRoom:
      break;
  }
  if (fits_alone) {
    return fmt::format("{}, and too few are free that its cpu request covers and its pod does not need", asks);
  }
  return fmt::format("{}, and the node has room for {}", asks, error.amount);
}

tl::expected<PodPlan, PlacementError> PlanPod(const CoreReport& node, std::string_view pod_namespace,
                                              const PodRequest& request) {
  return Planner(node, request).Plan(PolicyViolation(node, pod_namespace, request));
}

void ApplyPlan(const PodPlan& plan, const std::string& uid, CoreReport& node) {
  for (const std::string& victim : plan.revoked) {
    AddCounts(node.free, node.pods[victim].best_effort);
    node.pods[victim].best_effort = node.map.None();
  }
  PodAllocation& allocation = node.pods.try_emplace(uid, PodAllocation{node.map.None(), node.map.None()}).first->second;
  AddCounts(allocation.required, plan.allocation.required);
  AddCounts(allocation.best_effort, plan.allocation.best_effort);
  SubtractCounts(node.free, plan.allocation.required);
  SubtractCounts(node.free, plan.allocation.best_effort);
}

PlacementHint ToPlacementHint(const PodPlan& plan, const CoreMap& map, const PodRequest& request) {
  PlacementHint hint;
  for (size_t i = 0; i < request.containers.size(); ++i) {
    if (!request.containers[i].required) continue;
    for (size_t group = 0; group < map.groups.size(); ++group) {
      if (const int cores = plan.containers[i][group]) hint[request.containers[i].name][map.groups[group]] = cores;
    }
  }
  return hint;
}

}  // namespace assay
