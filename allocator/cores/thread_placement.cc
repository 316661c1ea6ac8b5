#include "allocator/cores/thread_placement.h"

#include <algorithm>

namespace assay {
namespace {

// Core by core, so that at most one core is left split. Those with most threads come first.
CpuSet FirstThreads(const CoreLayout& layout, const CpuSet& cpus, int count) {
  std::vector<CpuSet> cores;
  for (CpuSet rest = cpus; !rest.empty(); rest -= cores.back())
    cores.push_back(layout.WholeCores({rest.First()}) & cpus);
  std::ranges::stable_sort(cores, std::greater(), &CpuSet::size);
  CpuSet first;
  for (const CpuSet& core : cores) {
    for (const int cpu : core.Members()) {
      if (first.size() < count) first.Add(cpu);
    }
  }
  return first;
}

// Whether a grant may have all of these CPUs.
bool IsAllowedMix(const CoreLayout& layout, const CpuSet& cpus, CoreRequest request) {
  const CoreCounts counts = layout.Count(cpus);
  request.cores = Total(counts);
  return Satisfies(layout.map(), counts, request);
}

// `cpus`, filled up from `spare`, if that is enough.
std::optional<CpuSet> FillUp(const CoreLayout& layout, CpuSet cpus, const CpuSet& spare, int threads,
                             const CoreRequest& request) {
  for (const int cpu : FirstThreads(layout, spare, spare.size()).Members()) {
    if (cpus.size() < threads && IsAllowedMix(layout, cpus | CpuSet{cpu}, request)) cpus.Add(cpu);
  }
  return cpus.size() == threads ? std::optional(std::move(cpus)) : std::nullopt;
}

// The spare threads on the NUMA nodes of `cpus`, and as isolated or not as those are.
CpuSet SpareBeside(const CoreLayout& layout, const CpuSet& spare, const CpuSet& cpus) {
  const CpuSet nodes = layout.NumaNodes(cpus);
  CpuSet beside;
  for (const int cpu : spare.Members()) {
    const bool same_sort = layout.isolated().Contains(cpu) == layout.isolated().Intersects(cpus);
    if (same_sort && nodes.Contains(layout.NumaNodes({cpu}))) beside.Add(cpu);
  }
  return beside;
}

}  // namespace

std::optional<CpuSet> PlaceThreads(const CoreLayout& layout, const CpuSet& taken, const CpuSet& spare, int threads,
                                   CoreRequest request) {
  const CoreMap& map = layout.map();
  if (map.groups.empty()) return std::nullopt;
  const CoreCounts free = layout.Free(taken);
  const int widest = std::ranges::max(map.groups, {}, &CoreGroup::threads).threads;
  const int most_cores = LargestPlacement(map, free, request);
  CpuSet cores;
  // Where cores differ in their threads, only a placement tells how many are enough.
  for (request.cores = std::min((threads + widest - 1) / widest, most_cores);
       request.cores <= most_cores && cores.size() < threads; ++request.cores) {
    cores = layout.Pick(PlaceCores(map, free, request).value_or(map.None()), taken);
  }
  if (cores.size() < threads) return FillUp(layout, cores, spare, threads, request);

  const CpuSet chosen = FirstThreads(layout, cores, threads);
  const CpuSet whole = chosen - layout.WholeCores(cores - chosen);
  // Spare threads count as well placed if they are where a fresh core would be, or on a node that the request names.
  CpuSet beside = SpareBeside(layout, spare, chosen);
  if (whole.empty() && request.near.empty() && request.huge_page_nodes.empty()) {
    beside = layout.isolated().Intersects(chosen) ? spare & layout.isolated() : spare - layout.isolated();
  }
  return FillUp(layout, whole, beside, threads, request).value_or(chosen);
}

}  // namespace assay
