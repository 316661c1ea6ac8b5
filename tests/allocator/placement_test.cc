#include <gmock/gmock.h>

#include <bit>
#include <set>

#include "lib/base/json.h"
#include "tests/allocator/machines.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Reason = PlacementError::Reason;
constexpr ContainerRole kInit = ContainerRole::kInit;
constexpr ContainerRole kSidecar = ContainerRole::kSidecar;

std::string Place(const CpuTopology& machine, const CoreRequest& request, std::string_view taken = "",
                  const CoreSettings& settings = {}) {
  const CoreLayout layout(machine, settings);
  const auto counts = PlaceCores(layout.map(), layout.Free(Cpus(taken)), request);
  return counts ? layout.Pick(*counts, Cpus(taken)).ToString() : "refused";
}

TEST(Placement, GivesWholeCoresFromTheTightestNumaNode) {
  EXPECT_EQ(Place(MakeMachine(), {.cores = 2}), "1-2,9-10");
  EXPECT_EQ(Place(MakeMachine(), {.cores = 4}), "4-7,12-15");
  EXPECT_EQ(Place(MakeMachine(), {.cores = 2}, "4,5"), "6-7,14-15");
}

TEST(Placement, NeverGivesTheLastSharedCore) {
  EXPECT_EQ(Place(MakeMachine(), {.cores = 7}), "1-7,9-15");
  EXPECT_EQ(Place(MakeMachine(), {.cores = 8}), "refused");
}

TEST(Placement, LoneThreadsAreNoCore) { EXPECT_EQ(Place(MakeMachine(), {.cores = 1}, "0,3-15"), "refused"); }

TEST(Placement, OneSystemThreadKeepsItsWholeCore) {
  CpuTopology machine = MakeMachine();
  machine.cores.resize(4);
  EXPECT_EQ(Place(machine, {.cores = 3}, "", {.system_cpus = {8}}), "1-3,9-11");
  EXPECT_EQ(Place(machine, {.cores = 2}, "", {.system_cpus = {9, 500}}), "2-3,10-11");
  EXPECT_EQ(Place(machine, {.cores = 2}, "", {.keep_shared = 3}), "refused");
}

TEST(Placement, StaysInsideTheOneCacheWithRoom) {
  EXPECT_EQ(Place(MakeMachine({.cores = 12, .cores_per_node = 12}), {.cores = 4}, "8"), "4-7,16-19");
}

TEST(Placement, OneCacheMaySpanSubNumaClusters) {
  const CpuTopology machine = MakeMachine({.threads = 1, .cores_per_node = 2});
  EXPECT_EQ(Place(machine, {.cores = 4, .alignment = Alignment::kCache}), "4-7");
  EXPECT_EQ(Place(machine, {.cores = 3, .alignment = Alignment::kNuma}), "refused");
}

TEST(Placement, PrefersTheNodeOfItsDevicesOrTheNearest) {
  EXPECT_EQ(Place(MakeMachine(), {.cores = 1, .near = {1}}), "4,12");
  CpuTopology machine = MakeMachine({.cores = 6, .threads = 1, .cores_per_node = 2, .cores_per_cache = 2});
  machine.numa_nodes[0].distances = {10, 30, 30};
  machine.numa_nodes[1].distances = {30, 10, 12};
  machine.numa_nodes[2].distances = {30, 12, 10};
  EXPECT_EQ(Place(machine, {.cores = 1, .near = {2}}, "4-5"), "2");
  EXPECT_EQ(Place(machine, {.cores = 3}), "2-4");
}

TEST(Placement, TakesPerformanceCoresUnlessToldOtherwise) {
  CpuTopology machine = MakeMachine({.threads = 1, .cores_per_node = 8});
  EXPECT_EQ(Place(machine, {.cores = 1, .kind = CoreKind::kEfficiency}), "refused");
  for (int core = 0; core < 4; ++core) machine.cores[core].kind = CoreKind::kEfficiency;
  EXPECT_EQ(Place(machine, {.cores = 2}), "4-5");
  EXPECT_EQ(Place(machine, {.cores = 2, .kind = CoreKind::kEfficiency}), "1-2");
  EXPECT_EQ(Place(machine, {.cores = 5, .kind = CoreKind::kPerformance}), "refused");
}

TEST(Placement, CoresOfAnOfflineNodeComeLastAndAreNeverNumaAligned) {
  CpuTopology machine = MakeMachine();
  for (int core = 0; core < 4; ++core) machine.cores[core].numa_node.reset();
  EXPECT_EQ(Place(machine, {.cores = 1}), "4,12");
  EXPECT_EQ(Place(machine, {.cores = 1}, "4-7"), "1,9");
  EXPECT_EQ(Place(machine, {.cores = 1, .alignment = Alignment::kNuma}, "4-7"), "refused");
}

CoreRequest RandomRequest(std::mt19937& random, int max_cores) {
  CoreRequest request{.cores = Between(random, 1, max_cores), .alignment = Alignment(Between(random, 0, 2))};
  if (Between(random, 0, 3) == 0) request.kind = CoreKind(Between(random, 0, 1));
  return request;
}

// The numbers of NUMA nodes and caches, if these cores meet the request.
std::optional<std::pair<size_t, size_t>> Span(const std::vector<const Core*>& cores, const CoreRequest& request) {
  std::set<int> nodes;
  std::set<int> caches;
  for (const Core* core : cores) {
    if (request.kind && core->kind != *request.kind) return std::nullopt;
    nodes.insert(*core->numa_node);
    caches.insert(*core->last_cache);
  }
  if (std::ssize(cores) != request.cores || (request.alignment == Alignment::kNuma && nodes.size() > 1) ||
      (request.alignment == Alignment::kCache && caches.size() > 1)) {
    return std::nullopt;
  }
  return std::pair(nodes.size(), caches.size());
}

std::optional<std::pair<size_t, size_t>> BestSpan(const std::vector<const Core*>& free, const CoreRequest& request) {
  std::optional<std::pair<size_t, size_t>> best;
  for (unsigned set = 0; set < 1U << free.size(); ++set) {
    if (std::popcount(set) != request.cores) continue;
    std::vector<const Core*> cores;
    for (unsigned rest = set; rest != 0; rest &= rest - 1) cores.push_back(free[std::countr_zero(rest)]);
    if (const auto span = Span(cores, request); span && (!best || *span < *best)) best = span;
  }
  return best;
}

TEST(Placement, MatchesExhaustiveSearchOnSmallMachines) {
  int placed = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    const CpuTopology machine = RandomMachine(random, 12);
    const CoreLayout layout(machine, {});
    const CoreRequest request = RandomRequest(random, 7);
    CpuSet taken = {0};
    std::vector<const Core*> free;
    for (const Core& core : machine.cores) {
      if (Between(random, 0, 5) == 0) taken.Add(core.cpus.Members().back());
      if (!core.cpus.Intersects(taken)) free.push_back(&core);
    }
    const auto best = BestSpan(free, request);
    const auto counts = PlaceCores(layout.map(), layout.Free(taken), request);
    ASSERT_EQ(counts.has_value(), best.has_value()) << "seed " << seed;
    ASSERT_EQ(LargestPlacement(layout.map(), layout.Free(taken), request) >= request.cores, best.has_value());
    if (!counts) continue;
    const CpuSet cpus = layout.Pick(*counts, taken);
    std::erase_if(free, [&](const Core* core) { return !cpus.Contains(core->cpus); });
    ASSERT_EQ(Span(free, request), best) << "seed " << seed;
    ASSERT_EQ(layout.CoresIn(cpus), request.cores) << "seed " << seed;
    ++placed;
  }
  EXPECT_GT(placed, 500);
}

TEST(Placement, UsesTheFewestNumaNodesOnLargeMachines) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const CoreLayout layout(RandomMachine(random, 150), {});
    const CoreMap& map = layout.map();
    const CoreRequest request{.cores = Between(random, 1, Total(map.reservable))};
    std::map<int, int> nodes;
    for (size_t i = 0; i < map.groups.size(); ++i) nodes[map.groups[i].numa_node] += map.reservable[i];
    std::multiset<int, std::greater<>> sizes;
    for (const auto& [node, size] : nodes) sizes.insert(size);
    int fewest = 0;
    for (int left = request.cores; left > 0; ++fewest) left -= sizes.extract(sizes.begin()).value();

    const CoreCounts counts = PlaceCores(map, map.reservable, request).value();
    ASSERT_TRUE(Satisfies(map, counts, request) && FitsIn(counts, map.reservable)) << "seed " << seed;
    ASSERT_EQ(map.NumaNodes(counts).size(), fewest) << "seed " << seed;
  }
}

CoreReport NodeWith(CoreCounts free, const CpuTopology& machine = MakeMachine()) {
  return {.map = CoreLayout(machine, {}).map(), .free = std::move(free)};
}

StringMap Aligned() { return {{std::string(kAlignmentAnnotation), "numa"}}; }

PodPlan MustPlan(const CoreReport& node, const PodRequest& request) { return PlanPod(node, "team", request).value(); }

TEST(PodPlan, InitContainersReuseTheAppsCores) {
  const auto hold = [](const std::vector<ContainerSpec>& containers) {
    return Total(MustPlan(NodeWith({3, 4}), ReadPodRequest({}, containers)).allocation.required);
  };
  EXPECT_EQ(hold({Required("init", 1, kInit), Required("app", 2)}), 2);
  EXPECT_EQ(hold({Required("init", 2, kInit), Required("app", 1)}), 2);
  EXPECT_EQ(hold({Required("proxy", 1, kSidecar), Required("init", 3, kInit), Required("app", 2)}), 4);
  EXPECT_EQ(hold({Required("init", 3, kInit), Required("proxy", 1, kSidecar), Required("app", 2)}), 3);
}

TEST(PodPlan, ASmallInitContainerFollowsItsApp) {
  const PodRequest request = ReadPodRequest(Aligned(), {Required("init", 1, kInit), Required("app", 3)});
  EXPECT_THAT(MustPlan(NodeWith({1, 4}), request).containers, ElementsAre(CoreCounts{0, 1}, CoreCounts{0, 3}));
}

TEST(PodPlan, EachContainerIsAlignedOnItsOwn) {
  const PodRequest request = ReadPodRequest(Aligned(), {Required("a", 2), Required("b", 2)});
  EXPECT_EQ(MustPlan(NodeWith({2, 2}), request).allocation.required, (CoreCounts{2, 2}));
  EXPECT_EQ(PlanPod(NodeWith({3, 1}), "team", request).error().reason, Reason::kNoRoom);
}

// Whether some choice of a NUMA node for each container keeps within both nodes and the scheduler's count.
bool FitsSomehow(const PodRequest& request, const CoreCounts& free) {
  for (unsigned choice = 0; choice < 1U << request.containers.size(); ++choice) {
    std::array<std::vector<const ContainerRequest*>, 2> sides;
    for (size_t i = 0; i < request.containers.size(); ++i) sides[(choice >> i) & 1U].push_back(&request.containers[i]);
    const CoreCounts held = {PeakCores(sides[0]), PeakCores(sides[1])};
    if (FitsIn(held, free) && Total(held) <= request.RequiredCores()) return true;
  }
  return false;
}

TEST(PodPlan, FitsWheneverExhaustiveSearchDoes) {
  const CpuTopology machine = MakeMachine({.cores = 16, .cores_per_node = 8});
  for (unsigned seed = 0; seed < 1500; ++seed) {
    std::mt19937 random(seed);
    std::vector<ContainerSpec> containers;
    for (int left = Between(random, 0, 3); left > 0; --left) {
      containers.push_back(Required(fmt::format("i{}", left), Between(random, 1, 4), ContainerRole(random() % 2)));
    }
    for (int left = Between(random, 1, 3); left > 0; --left) {
      containers.push_back(Required(fmt::format("a{}", left), Between(random, 1, 3)));
    }
    const bool aligned = seed % 3 != 0;
    PodRequest request = ReadPodRequest(aligned ? Aligned() : StringMap(), containers);
    const CoreReport node =
        NodeWith({Between(random, 0, 3), Between(random, 0, 4), Between(random, 0, 4), Between(random, 0, 4)}, machine);
    const CoreCounts by_node = {node.free[0] + node.free[1], node.free[2] + node.free[3]};
    const auto plan = PlanPod(node, "team", request);
    ASSERT_EQ(plan.has_value(), aligned ? FitsSomehow(request, by_node) : request.RequiredCores() <= Total(by_node))
        << "seed " << seed;
    if (!plan) continue;
    ASSERT_EQ(Total(plan->allocation.required), request.RequiredCores()) << "seed " << seed;
    ASSERT_TRUE(FitsIn(plan->allocation.required, node.free)) << "seed " << seed;
    for (size_t i = 0; i < containers.size(); ++i) {
      ASSERT_TRUE(Satisfies(node.map, plan->containers[i], request.containers[i].core_request)) << "seed " << seed;
    }
    request.hint = Must(ParsePlacementHint(FormatPlacementHint(ToPlacementHint(*plan, node.map, request))));
    ASSERT_EQ(MustPlan(NodeWith(node.map.reservable, machine), request), *plan) << "seed " << seed;
  }
}

TEST(PodPlan, RevokesOnlyTheBestEffortHoldsThatItNeeds) {
  CoreReport node = NodeWith({1, 0});
  node.pods = {{"a", {{0, 0}, {2, 0}}}, {"b", {{0, 0}, {0, 1}}}, {"c", {{0, 3}, {0, 0}}}};
  EXPECT_THAT(MustPlan(node, ReadPodRequest({}, {Required("app", 1)})).revoked, ElementsAre());
  const PodPlan plan = MustPlan(node, ReadPodRequest(Aligned(), {Required("app", 2)}));
  EXPECT_THAT(plan.revoked, ElementsAre("a"));
  ApplyPlan(plan, "d", node);
  EXPECT_EQ(node.free, (CoreCounts{1, 0}));

  const PodRequest large = ReadPodRequest(Aligned(), {Required("app", 3)});
  EXPECT_EQ(PlanPod(node, "team", large).error(), (PlacementError{Reason::kNoRoom, 0, 1}));
  node.Release("c");
  EXPECT_THAT(MustPlan(node, large).revoked, ElementsAre());
}

TEST(PodPlan, BestEffortServesWhatFitsAndRevokesNothing) {
  CoreReport node = NodeWith({0, 2});
  node.pods = {{"a", {{0, 0}, {3, 0}}}};
  const PodRequest request = ReadPodRequest(
      {{"reserved-cores.assay.node/a", "3"}, {"reserved-cores.assay.node/b", "2"}}, {Plain("a"), Plain("b")});
  const PodPlan plan = MustPlan(node, request);
  EXPECT_THAT(plan.containers, ElementsAre(CoreCounts{}, CoreCounts{0, 2}));
  ASSERT_EQ(plan.fallbacks.size(), 1);
  EXPECT_EQ(Describe(plan.fallbacks[0], node, request), "container a asks for 3 cores, and the node has room for 2");
}

TEST(PodPlan, AnUnsoundHintIsPassedOver) {
  const auto planned = [](std::string_view groups, const CoreCounts& free) {
    StringMap annotations = Aligned();
    annotations[std::string(kPlacementAnnotation)] = fmt::format(R"({{"v":1,"containers":{{"app":[{}]}}}})", groups);
    return MustPlan(NodeWith(free), ReadPodRequest(annotations, {Required("app", 2)})).allocation.required;
  };
  EXPECT_EQ(planned(R"({"numa":1,"cache":1,"threads":2,"cores":2})", {3, 4}), (CoreCounts{0, 2}));
  EXPECT_EQ(planned(R"({"numa":1,"cache":1,"threads":2,"cores":2})", {3, 1}), (CoreCounts{2, 0}));
  for (const char* groups :
       {R"({"numa":1,"cache":1,"threads":2,"cores":4})", R"({"numa":7,"cache":1,"threads":2,"cores":2})", "[[",
        R"({"numa":0,"cache":0,"threads":2,"cores":1},{"numa":1,"cache":1,"threads":2,"cores":1})"}) {
    EXPECT_EQ(planned(groups, {3, 4}), (CoreCounts{2, 0})) << groups;
  }
}

TEST(PodPlan, EveryRefusalSaysWhatToChange) {
  const auto why = [](const CoreReport& node, const StringMap& annotations, const ContainerSpec& container) {
    const PodRequest request = ReadPodRequest(annotations, {container});
    return Describe(PlanPod(node, "team", request).error(), node, request);
  };
  CoreReport node = NodeWith({3, 4});
  EXPECT_EQ(why(node, {}, {.name = "app", .cpu_millis = 2000, .required_cores = 2}),
            "container app asks for 2 cores, which needs a cpu request of 4, one for each thread, and it requests 2");
  EXPECT_THAT(why(node, Aligned(), Required("app", 5)), HasSubstr("can never give more than 4"));
  EXPECT_THAT(why(node, {{"assay.node/cores-kind", "fast"}}, Required("app", 1)), HasSubstr("write performance or"));
  EXPECT_THAT(why({.unavailable = "no NRI"}, {}, Required("app", 1)), HasSubstr("offers none: no NRI"));
  node.namespaces = {"prod-*"};
  EXPECT_THAT(why(node, {}, Required("app", 1)), HasSubstr("cores.namespaces"));
  EXPECT_TRUE(PlanPod(node, "prod-1", ReadPodRequest({}, {Required("app", 1)})));
}

TEST(PodRequest, ReadsRolesQuantitiesAndAnnotationsFromAPod) {
  const PodRequest request = ReadPodRequest(kube::ParsePod(Yaml(R"(
metadata:
  annotations:
    reserved-cores.assay.node/proxy: "1"
    reserved-cores.assay.node/app: "9"
    reserved-cores.assay.node/log: two
    reserved-cores.assay.node/gone: "1"
    assay.node/cores-bind-memory: "true"
spec:
  initContainers:
  - {name: proxy, restartPolicy: Always, resources: {limits: {cpu: 2500m}}}
  containers:
  - {name: app, resources: {requests: {cpu: "4", assay.node/reserved-cores: "2"}}}
  - {name: log}
)")));
  EXPECT_THAT(request.containers, ElementsAre(ContainerRequest{"proxy", kSidecar, false, 2500, {.cores = 1}},
                                              ContainerRequest{"app", ContainerRole::kApp, true, 4000, {.cores = 2}}));
  EXPECT_TRUE(request.bind_memory);
  EXPECT_THAT(request.ignored, ElementsAre(HasSubstr("names no container"), HasSubstr("is \"two\"; write a whole")));
}

TEST(CoreReport, HasAStableSpelling) {
  CoreReport node = NodeWith({1, 4});
  node.pods = {{"a", {{2, 0}, {0, 0}}}, {"b", {{0, 0}, {0, 0}}}};
  node.devices = {{"gpu", {1}}};
  EXPECT_EQ(FormatCoreReport(node), R"({"v":1,"groups":[{"numa":0,"cache":0,"threads":2,"cores":3,"free":1},)"
                                    R"({"numa":1,"cache":1,"threads":2,"cores":4,"free":4}],)"
                                    R"("pods":{"a":{"required":[[0,2]]},"b":{}},"devices":{"gpu":"1"}})");
  EXPECT_EQ(Must(ParseCoreReport(R"({"v":1,"unavailable":"no NRI","later":[]})")).unavailable, "no NRI");
  EXPECT_THAT(ErrorOf(ParseCoreReport(R"({"v":2})")), HasSubstr("version \"2\""));
}

TEST(CoreReport, SurvivesARoundTripAndIsSafeAfterAnyDamage) {
  const PodRequest request = ReadPodRequest({}, {Required("app", 2)});
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    CoreReport node = NodeWith({}, RandomMachine(random, 16));
    node.free = node.map.reservable;
    node.namespaces = {"te*"};
    if (const auto plan = PlanPod(node, "team", request)) ApplyPlan(*plan, "uid", node);
    std::string text = FormatCoreReport(node);
    ASSERT_EQ(Must(ParseCoreReport(text)), node) << text;

    text[text.find_first_of("0123456789}", random() % text.size())] = static_cast<char>('0' + random() % 10);
    auto damaged = ParseCoreReport(text);
    if (!damaged) continue;
    damaged->Release("uid");
    ASSERT_TRUE(FitsIn(damaged->free, damaged->map.reservable)) << text;
    ASSERT_EQ(PlanPod(*damaged, "team", request).has_value(), Total(damaged->free) >= 2) << text;
  }
}

}  // namespace
}  // namespace assay::test
