#include "cli/map/core_views.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "allocator/cores/cache_numbering.h"
#include "cli/topology/wording.h"

namespace assay::cli::fleet_map {
namespace {

constexpr const char* kCoreAmount = "core";

struct CacheDraft {
  const Cache* hardware = nullptr;
  CpuSet cpus;
  // The machine's cores that the report does not have, by whether they are efficiency cores.
  std::array<int, 2> shared{};
  std::vector<CoreRun> runs;
};

struct ClaimedCores {
  std::optional<size_t> holder;
  int cores = 0;
};

struct NumaDraft {
  NumaView view;
  std::set<int> packages;
  // By CoreGroup::cache.
  std::map<int, CacheDraft> caches;
  std::vector<ClaimedCores> claims;
};

using NumaDrafts = std::map<int, NumaDraft>;

void DraftHardware(const Topology& topology, NumaDrafts& drafts) {
  for (const NumaNode& node : topology.numa_nodes) {
    NumaView& view = drafts[node.id].view;
    if (node.memory_bytes) view.memory = node.has_memory() ? DescribeSize(*node.memory_bytes) : "no memory";
    if (!node.device.empty()) view.memory += " of GPU " + PageText(node.device);
  }
  CacheNumbering numbering;
  for (const Core& core : topology.cores) {
    NumaDraft& numa = drafts[core.numa_node.value_or(kNoNumaNode)];
    if (core.package) numa.packages.insert(topology.packages[static_cast<size_t>(*core.package)].id);
    CacheDraft& cache = numa.caches[numbering.NumberOf(core)];
    if (core.last_cache) cache.hardware = &topology.caches[static_cast<size_t>(*core.last_cache)];
    cache.cpus |= core.cpus;
    ++cache.shared.at(core.kind == CoreKind::kEfficiency ? 1 : 0);
  }
}

void DraftRun(const CoreGroup& group, CoreUse use, std::optional<size_t> holder, int cores, NumaDrafts& drafts) {
  if (cores <= 0) return;
  const bool efficiency = group.kind == CoreKind::kEfficiency;
  NumaDraft& numa = drafts[group.numa_node];
  if (use == CoreUse::kBestEffort) numa.view.best_effort += cores;
  CacheDraft& cache = numa.caches[group.cache];
  cache.runs.push_back({efficiency, group.isolated, use, holder, cores});
  cache.shared.at(efficiency ? 1 : 0) -= cores;
}

// Cores that are neither free nor a pod's get no holder here.
void DraftReport(const FleetNode& node, HolderTable& holders, NumaDrafts& drafts) {
  const CoreReport& report = *node.cores;
  std::map<std::string_view, const std::string*> names;
  for (const CoreHolder& holder : node.core_holders) {
    if (!holder.is_claim) names.emplace(holder.pod_uid, &holder.name);
  }
  CoreCounts others = report.map.reservable;
  SubtractCounts(others, report.free);
  // By name, so that their letters are in order.
  std::multimap<std::string_view, const PodAllocation*> pods;
  for (const auto& [uid, pod] : report.pods) pods.emplace(names.contains(uid) ? *names.at(uid) : uid, &pod);
  for (const auto& [name, pod] : pods) {
    const int cores = Total(pod->required) + Total(pod->best_effort);
    if (cores == 0) continue;
    const auto holder = holders.AddPod(std::string(name), kCoreAmount, cores);
    for (size_t i = 0; i < others.size(); ++i) {
      DraftRun(report.map.groups[i], CoreUse::kHeld, holder, pod->required[i], drafts);
      DraftRun(report.map.groups[i], CoreUse::kBestEffort, holder, pod->best_effort[i], drafts);
      others[i] -= pod->required[i] + pod->best_effort[i];
    }
  }
  for (size_t i = 0; i < others.size(); ++i) {
    const CoreGroup& group = report.map.groups[i];
    DraftRun(group, CoreUse::kHeld, std::nullopt, others[i], drafts);
    DraftRun(group, CoreUse::kFree, std::nullopt, report.free[i], drafts);
    NumaView& view = drafts[group.numa_node].view;
    view.reservable += report.map.reservable[i];
    view.free += report.free[i];
  }
}

// A claim says only how many cores it has on a NUMA node. They are drawn as its own where that leaves no doubt.
void AttributeClaims(NumaDraft& numa) {
  int claimed = 0;
  for (const ClaimedCores& claim : numa.claims) claimed += claim.cores;
  int unnamed = 0;
  std::vector<std::pair<CacheDraft*, size_t>> places;
  for (auto& [number, cache] : numa.caches) {
    for (size_t i = 0; i < cache.runs.size(); ++i) {
      if (cache.runs[i].use != CoreUse::kHeld || cache.runs[i].holder) continue;
      unnamed += cache.runs[i].cores;
      places.emplace_back(&cache, i);
    }
  }
  numa.view.promised = std::clamp(claimed - unnamed, 0, numa.view.reservable);
  numa.view.free = std::max(numa.view.free - numa.view.promised, 0);
  if (claimed != unnamed) return;
  if (numa.claims.size() == 1) {
    for (const auto& [cache, index] : places) cache->runs[index].holder = numa.claims.front().holder;
  } else if (places.size() == 1) {
    std::vector<CoreRun>& runs = places.front().first->runs;
    const CoreRun all = runs[places.front().second];
    runs.erase(runs.begin() + static_cast<ptrdiff_t>(places.front().second));
    for (const ClaimedCores& claim : numa.claims) {
      runs.push_back({all.efficiency, all.isolated, CoreUse::kHeld, claim.holder, claim.cores});
    }
  }
}

std::string PackagesTitle(const std::set<int>& ids) {
  if (ids.empty()) return "";
  return ids.size() == 1 ? fmt::format("Package {}", *ids.begin()) : Counted(ids.size(), "package");
}

std::string CacheTitle(const CacheDraft& draft) {
  if (draft.hardware == nullptr) return "";
  std::string title = fmt::format("L{}", draft.hardware->level);
  if (draft.hardware->bytes > 0) title += " " + DescribeSize(draft.hardware->bytes);
  return draft.hardware->cpus == draft.cpus ? title : "part of " + title;
}

// In order, and with like runs made one.
std::vector<CoreRun> MergedRuns(std::vector<CoreRun> runs) {
  std::ranges::sort(runs);
  const auto sort_of = [](const CoreRun& run) { return std::tuple(run.efficiency, run.isolated, run.use, run.holder); };
  std::vector<CoreRun> merged;
  for (const CoreRun& run : runs) {
    if (!merged.empty() && sort_of(merged.back()) == sort_of(run)) {
      merged.back().cores += run.cores;
    } else if (run.cores > 0) {
      merged.push_back(run);
    }
  }
  return merged;
}

// `rest` is the use of the cores that the report does not have.
CacheView FinishCache(CacheDraft draft, CoreUse rest) {
  draft.runs.push_back({.use = rest, .cores = std::max(draft.shared[0], 0)});
  draft.runs.push_back({.efficiency = true, .use = rest, .cores = std::max(draft.shared[1], 0)});
  return {CacheTitle(draft), draft.cpus.empty() ? "" : PageText(CpuList(draft.cpus)),
          MergedRuns(std::move(draft.runs))};
}

CacheView JoinCaches(const std::vector<CacheView>& caches) {
  std::vector<CoreRun> runs;
  for (const CacheView& cache : caches) runs.insert(runs.end(), cache.runs.begin(), cache.runs.end());
  return {Counted(caches.size(), "cache"), "", MergedRuns(std::move(runs))};
}

}  // namespace

std::vector<NumaView> ViewCores(const FleetNode& node, HolderTable& holders) {
  NumaDrafts drafts;
  if (const auto& topology = node.machine.inventory.topology.value) DraftHardware(*topology, drafts);
  if (node.cores) DraftReport(node, holders, drafts);
  for (const CoreHolder& claim : node.core_holders) {
    if (!claim.is_claim) continue;
    const auto holder = holders.AddClaim({claim.name, claim.pods}, kCoreAmount, claim.cores);
    const auto numa = drafts.find(claim.numa_node);
    if (numa != drafts.end()) numa->second.claims.push_back({holder, claim.cores});
  }
  size_t caches = 0;
  for (const auto& [id, numa] : drafts) caches += numa.caches.size();
  const CoreUse rest = node.cores_problem.empty() ? CoreUse::kShared : CoreUse::kUnknown;
  std::vector<NumaView> views;
  for (auto& [id, numa] : drafts) {
    AttributeClaims(numa);
    NumaView& view = views.emplace_back(std::move(numa.view));
    view.id = id;
    view.packages = PackagesTitle(numa.packages);
    for (auto& [number, cache] : numa.caches) view.caches.push_back(FinishCache(std::move(cache), rest));
    if (caches > kMaxDrawnCaches && view.caches.size() > 1) view.caches = {JoinCaches(view.caches)};
  }
  return views;
}

}  // namespace assay::cli::fleet_map
