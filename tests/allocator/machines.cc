#include "tests/allocator/machines.h"

#include "tests/support/run.h"

namespace assay::test {
namespace {

void AddCore(CpuTopology& machine, Core core) {
  if (core.numa_node) {
    if (machine.numa_nodes.empty() || machine.numa_nodes.back().id != *core.numa_node) {
      machine.numa_nodes.push_back({.id = *core.numa_node});
    }
    machine.numa_nodes.back().cpus |= core.cpus;
  }
  machine.cores.push_back(std::move(core));
}

}  // namespace

CpuTopology MakeMachine(const Shape& shape) {
  CpuTopology machine;
  for (int index = 0; index < shape.cores; ++index) {
    Core core{.numa_node = index / shape.cores_per_node, .last_cache = index / shape.cores_per_cache};
    for (int thread = 0; thread < shape.threads; ++thread) core.cpus.Add(index + thread * shape.cores);
    AddCore(machine, std::move(core));
  }
  return machine;
}

CpuTopology RandomMachine(std::mt19937& random, int max_cores) {
  const bool caches_span_nodes = Between(random, 0, 2) == 0;
  const bool hybrid = Between(random, 0, 2) == 0;
  CpuTopology machine;
  int cpu = 0;
  int node = 0;
  int cache = 0;
  for (int left = Between(random, 2, max_cores); left > 0; --left) {
    const bool inner_ends = Between(random, 0, 1) == 0;
    const bool outer_ends = inner_ends && Between(random, 0, 1) == 0;
    if (caches_span_nodes ? inner_ends : outer_ends) node += Between(random, 1, 3);
    if (caches_span_nodes ? outer_ends : inner_ends) ++cache;
    Core core{.numa_node = node, .last_cache = cache};
    if (hybrid && Between(random, 0, 1) == 0) core.kind = CoreKind::kEfficiency;
    for (int threads = hybrid ? Between(random, 1, 2) : 2; threads > 0; --threads) core.cpus.Add(cpu++);
    AddCore(machine, std::move(core));
  }
  for (CpuTopology::NumaNode& from : machine.numa_nodes) {
    for (const CpuTopology::NumaNode& to : machine.numa_nodes) from.distances.push_back(10 + std::abs(from.id - to.id));
  }
  return machine;
}

CpuSet Cpus(std::string_view list) { return Must(CpuSet::Parse(list)); }

int Between(std::mt19937& random, int low, int high) { return std::uniform_int_distribution(low, high)(random); }

ContainerSpec Required(std::string name, int cores, ContainerRole role) {
  return {.name = std::move(name), .role = role, .cpu_millis = 1'000'000, .required_cores = cores};
}

ContainerSpec Plain(std::string name, ContainerRole role) { return Required(std::move(name), 0, role); }

}  // namespace assay::test
