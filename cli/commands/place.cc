#include "agent/inventory/replay.h"
#include "agent/plan/cpu_topology.h"
#include "agent/plan/near_nodes.h"
#include "allocator/cores/core_layout.h"
#include "allocator/cores/placement.h"
#include "cli/fleet/on_nodes.h"
#include "cli/probing.h"

namespace assay::cli {
namespace {

Failure BadFlag(std::string_view flag, std::string_view value, std::string_view expected) {
  return Fail(Error::Kind::kUsage, "--{} is {}; give {}", flag, Quoted(value), expected);
}

Result<CpuSet> ReadList(const Arguments& arguments, std::string_view flag) {
  CpuSet all;
  for (const std::string& text : arguments.GetAll(flag)) {
    const auto list = CpuSet::Parse(text);
    if (!list) return BadFlag(flag, text, "a list such as 0-3,8");
    all |= *list;
  }
  return all;
}

Result<CpuSet> ReadNear(const Invocation& invocation) {
  CpuSet all;
  for (const std::string& text : invocation.arguments.GetAll("near")) {
    if (const auto nodes = CpuSet::Parse(text)) {
      all |= *nodes;
      continue;
    }
    const auto targets = ParseNearTargets(text);
    if (!targets) return BadFlag("near", text, kNearTargetsForm);
    const NearNodes near = invocation.node != nullptr ? LocateNearTargets(invocation.node->machine, *targets)
                                                      : LocateNearTargets(invocation.host, *targets);
    if (!near.problems.empty()) return Invalid("--near: {}", Join(near.problems, ", and "));
    all |= near.numa_nodes;
  }
  return all;
}

Result<CoreRequest> ReadRequest(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  const auto cores = arguments.Get("cores");
  if (!cores) return Fail(Error::Kind::kUsage, "say how many cores to place, such as --cores 2");
  CoreRequest request{.cores = ParseInteger<int>(*cores).value_or(0)};
  if (request.cores < 1) return BadFlag("cores", *cores, "a whole number from 1");
  if (const auto name = arguments.Get("align")) {
    request.alignment = ParseAlignment(*name).value_or(Alignment::kNone);
    if (request.alignment == Alignment::kNone) return BadFlag("align", *name, "numa or cache");
  }
  if (const auto name = arguments.Get("kind")) {
    request.kind = ParseCoreKind(*name);
    if (!request.kind) return BadFlag("kind", *name, "performance or efficiency");
  }
  ASSAY_ASSIGN(request.near, ReadNear(invocation));
  return request;
}

Failure NoRoom(const CoreLayout& layout, const CoreRequest& request, const CpuSet& taken) {
  const CoreCounts free = layout.Free(taken);
  const int lone_threads = (layout.reservable() - taken).size() - layout.map().Threads(free);
  return Invalid("no room for {}: the most that fit is {}, with {} of {} reservable whole cores free{}{}",
                 Describe(request), LargestPlacement(layout.map(), free, request), Total(free),
                 Total(layout.map().reservable),
                 lone_threads > 0 ? fmt::format(" and {} threads whose siblings are taken", lone_threads) : "",
                 layout.map().HasIsolated() ? "; isolated cores are never mixed with others" : "");
}

Result<std::string> Place(const Invocation& invocation) {
  ASSAY_ASSIGN(const CoreRequest request, ReadRequest(invocation));
  ASSAY_ASSIGN(const CpuSet taken, ReadList(invocation.arguments, "taken"));
  ASSAY_ASSIGN(const Inventory inventory, ProbeWithWarnings(invocation, {ProbeId::kTopology}));
  if (!inventory.topology.value)
    return Invalid("{}: its CPU topology cannot be read",
                   invocation.node != nullptr ? "the node" : invocation.host.root());

  const CoreLayout layout(ToCpuTopology(*inventory.topology.value), invocation.config.cores);
  const auto counts = PlaceCores(layout.map(), layout.Free(taken), request);
  if (!counts) return NoRoom(layout, request, taken);
  const CpuSet cpus = layout.Pick(*counts, taken);
  const CpuSet nodes = layout.NumaNodes(cpus);
  const CpuSet memory_nodes = layout.MemoryNodesFor(cpus);
  const CpuSet caches = layout.map().Caches(*counts);
  const int threads = layout.map().Threads(*counts);
  const bool isolated = cpus.Intersects(layout.isolated());
  if (invocation.format != Format::kText) {
    Value answer = Value::Map({{"cpus", cpus.ToString()},
                               {"numaNodes", nodes.Members()},
                               {"caches", caches.Members()},
                               {"threads", threads}});
    if (memory_nodes != nodes) answer.At("memoryNodes") = memory_nodes.Members();
    if (isolated) answer.At("isolated") = true;
    return Serialize(answer, invocation.format);
  }
  std::vector<std::vector<std::string>> rows = {{"CPUs", cpus.ToString()},
                                                {"NUMA nodes", nodes.empty() ? "offline" : nodes.ToString()},
                                                {"last-level caches", caches.ToString()},
                                                {"cpu request needed", std::to_string(threads)}};
  if (memory_nodes != nodes) rows.push_back({"nearest memory", memory_nodes.ToString()});
  if (isolated) rows.push_back({"isolated at boot", "yes, so threads must pin themselves"});
  return FormatTable(rows);
}

Result<std::string> RunPlace(const Invocation& invocation) {
  return ShowOnMachines(invocation, {.detail = RecordDetail::kEverything}, Place);
}

}  // namespace

Command PlaceCommand() {
  return {.name = "place",
          .summary = "show where a request for reserved cores would go",
          .run = RunPlace,
          .flags = WithNodeFlags({{"cores", "N", "the number of whole cores"},
                                  {"align", "numa|cache", "keep them in one NUMA node or one last-level cache"},
                                  {"kind", "performance|efficiency", "take only cores of this kind"},
                                  {"taken", "CPULIST", "CPUs that others hold"},
                                  {"near", "LIST", "the interfaces, PCI addresses or NUMA nodes to be near"}}),
          .uses = {.root = true, .config = true, .cluster = true, .long_lists = true},
          .examples = {{"Four cores on one NUMA node of this machine", "assay place --cores 4 --align numa"},
                       {"Two cores near an interface of a node", "assay place node/net-1 --cores 2 --near eth0"}}};
}

}  // namespace assay::cli
