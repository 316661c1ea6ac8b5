#include "probes/topology/core_kinds.h"

#include <algorithm>
#include <map>

#include "probes/cpu/arm.h"
#include "probes/cpu/cpu_files.h"

namespace assay {
namespace {

// Slowest first; empty when the source has no answer.
using Kinds = std::vector<CpuSet>;

// Groups the cores by a key that sorts slow before fast. Every core must have one.
template <class KeyOf>
Kinds GroupCores(const Topology& topology, const KeyOf& key_of) {
  std::map<typename std::invoke_result_t<KeyOf, int>::value_type, CpuSet> groups;
  for (const Core& core : topology.cores) {
    const auto key = key_of(core.cpus.First());
    if (!key) return {};
    groups[*key] |= core.cpus;
  }
  Kinds kinds;
  for (auto& [key, cpus] : groups) kinds.push_back(std::move(cpus));
  return kinds;
}

// A hybrid Intel CPU has one performance counter unit for each design.
Kinds ByCounterUnit(const FactReader& facts, const CpuSet& online) {
  Kinds kinds;
  CpuSet covered;
  for (const std::string_view unit : {"cpu_lowpower", "cpu_atom", "cpu_core"}) {
    const CpuSet cpus =
        (facts.CpuList(fmt::format("/sys/devices/{}/cpus", unit)).value_or(CpuSet()) & online) - covered;
    if (!cpus.empty()) kinds.push_back(cpus);
    covered |= cpus;
  }
  return covered == online ? kinds : Kinds();
}

Kinds ByArmDesign(const FactReader& facts, const Topology& topology) {
  Kinds kinds = GroupCores(topology, [&facts](int cpu) { return ArmDesign::OfCpu(facts, cpu); });
  std::ranges::stable_sort(
      kinds, {}, [&facts](const CpuSet& cpus) { return facts.Number<int>(CpuFile(cpus.First(), "cpu_capacity")); });
  return kinds;
}

// A core whose file cannot be read goes with the one before it, or the first that has an answer: designs come in runs.
Kinds ByNumber(const FactReader& facts, const Topology& topology, std::string_view file) {
  std::map<int, int64_t> numbers;
  for (const Core& core : topology.cores) {
    if (const auto number = facts.Number<int64_t>(CpuFile(core.cpus.First(), file)))
      numbers[core.cpus.First()] = *number;
  }
  if (numbers.empty()) return {};
  return GroupCores(topology, [&numbers](int cpu) {
    const auto after = numbers.upper_bound(cpu);
    return std::optional((after == numbers.begin() ? after : std::prev(after))->second);
  });
}

// Servers can clock some cores above others of the same design. Equal inner caches give that away.
bool HasEqualInnerCaches(const Topology& topology) {
  std::map<int, uint64_t> size_of_level;
  for (const Cache& cache : topology.caches) {
    if (cache.level > 2 || cache.bytes == 0) continue;
    if (size_of_level.emplace(cache.level, cache.bytes).first->second != cache.bytes) return false;
  }
  return size_of_level.size() == 2;
}

}  // namespace

void FindCoreKinds(const FactReader& facts, Topology& topology) {
  Kinds kinds = ByCounterUnit(facts, topology.online);
  if (kinds.empty() && !HasEqualInnerCaches(topology)) kinds = ByNumber(facts, topology, "cpufreq/base_frequency");
  // With three designs, Intel has two small ones and Arm has two large ones.
  const size_t efficient_count = kinds.empty() ? 1 : kinds.size() - 1;
  if (kinds.empty()) kinds = ByArmDesign(facts, topology);
  if (kinds.empty() && !HasEqualInnerCaches(topology)) kinds = ByNumber(facts, topology, "cpu_capacity");
  if (kinds.empty()) kinds = {topology.online};

  CpuSet efficient;
  for (size_t i = 0; i < std::min(efficient_count, kinds.size() - 1); ++i) efficient |= kinds[i];
  for (Core& core : topology.cores) {
    if (efficient.Contains(core.cpus)) core.kind = CoreKind::kEfficiency;
  }
  topology.core_kinds = std::move(kinds);
}

}  // namespace assay
