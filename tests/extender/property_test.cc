#include <random>

#include "allocator/cores/pod_packing.h"
#include "allocator/cores/pod_plan.h"
#include "lib/base/json.h"
#include "tests/allocator/machines.h"
#include "tests/extender/view_fixture.h"

namespace assay::extender {
namespace {

using test::Between;

CoreReport RandomVacantReport(std::mt19937& random) {
  CpuTopology machine = test::RandomMachine(random, 24);
  const bool has_isolated = Between(random, 0, 2) == 0;
  for (const Core& core : machine.cores) {
    if (has_isolated && Between(random, 0, 1) == 0) machine.isolated |= core.cpus;
  }
  const CoreLayout layout(machine, {.prefer_isolated = Between(random, 0, 1) == 0});
  return {.map = layout.map(), .free = layout.map().reservable};
}

Value RandomPod(std::mt19937& random, const std::string& name) {
  const std::array<const char*, 3> alignments = {"", "numa", "cache"};
  Value pod = PodObject({.name = name, .alignment = alignments.at(Between(random, 0, 2))});
  if (Between(random, 0, 4) == 0) {
    pod.At("metadata").At("annotations").At(kKindAnnotation) = Between(random, 0, 1) ? "performance" : "efficiency";
  }
  for (int i = Between(random, 1, 3); i > 0; --i) {
    const int cores = Between(random, 1, 3);
    Value container = test::ContainerObject(fmt::format("c{}", i), cores, Between(random, 0, 5) ? 2 * cores : cores);
    const int role = Between(random, 0, 3);
    if (role == 0) container.At("restartPolicy") = "Always";
    pod.At("spec").At(role < 2 ? "initContainers" : "containers").Append(std::move(container));
  }
  return pod;
}

using Properties = ViewTest;

TEST_F(Properties, FilterAgreesWithTheDaemonsPlanner) {
  std::mt19937 random(7);
  int fitting = 0;
  constexpr int kMachines = 200;
  constexpr int kPods = 12;
  for (int machine = 0; machine < kMachines; ++machine) {
    CoreReport report = RandomVacantReport(random);
    for (const bool required : {true, false}) {
      CoreCounts cores = report.free;
      for (int& count : cores) count = Between(random, 0, count) * Between(random, 0, 1);
      report = WithHolder(report, required ? "required" : "modest", cores, required);
    }
    PutNode({"n", report});
    for (int i = 0; i < kPods; ++i) {
      const Value pod = RandomPod(random, "p");
      const PodRequest request = ReadPodRequest(kube::ParsePod(pod));
      const bool planned = PlanPod(report, "default", request).has_value();
      const bool fits = Fits(pod);
      // With a sidecar, or a cpu request that only some cores suit, the planner's search can fail with more room and
      // succeed with less. The filter may then be the stricter.
      const bool simple = std::ranges::all_of(request.containers, [](const ContainerRequest& each) {
        return each.role != ContainerRole::kSidecar && each.cpu_millis == 2000L * each.core_request.cores;
      });
      ASSERT_TRUE(fits == planned || (planned && !simple)) << fits << FormatCoreReport(report) << ToJson(pod);
      fitting += planned ? 1 : 0;
    }
  }
  EXPECT_GT(fitting, kMachines * kPods / 10);
  EXPECT_LT(fitting, kMachines * kPods * 9 / 10);
}

// By name: each pod and the cores that it was promised.
using LivePods = std::map<std::string, std::pair<Value, CoreCounts>>;

std::unique_ptr<ClusterView> RestartedView(const CoreReport& published, const LivePods& live,
                                           NodeInterners& interners) {
  auto view = std::make_unique<ClusterView>(Policy());
  UpsertNode(*view, test::NodeObject({"n", published}), interners);
  for (const auto& [name, pod] : live) UpsertPod(*view, pod.first);
  MarkAllSynced(*view);
  return view;
}

// The node has started some more of the pods.
CoreReport NextReport(std::mt19937& random, CoreReport vacant, const CoreReport& published, const LivePods& live) {
  for (const auto& [name, pod] : live) {
    if (published.pods.contains(name) || Between(random, 0, 1)) vacant = WithHolder(vacant, name, pod.second);
  }
  return vacant;
}

// Pods are bound and deleted, and the node's report and the pods' watch catch up at moments of their own.
TEST(Overbooking, NeverHappensHoweverLateTheNewsOrOftenTheExtenderRestarts) {
  std::mt19937 random(11);
  NodeInterners interners;
  int binds = 0;
  for (int round = 0; round < 40; ++round) {
    const CoreReport vacant = RandomVacantReport(random);
    LivePods live;
    CoreReport published = vacant;
    std::unique_ptr<ClusterView> view;
    for (int step = 0; step < 60; ++step) {
      const int action = view ? Between(random, 0, 9) : 0;
      const auto some_pod = std::next(live.begin(), Between(random, 0, static_cast<int>(live.size())));
      if (action == 0) {
        view = RestartedView(published, live, interners);
      } else if (action == 1) {
        published = NextReport(random, vacant, published, live);
        UpsertNode(*view, test::NodeObject({"n", published}), interners);
      } else if (action == 2 && some_pod != live.end()) {
        UpsertPod(*view, some_pod->second.first);
      } else if (action < 5 && some_pod != live.end()) {
        view->RemovePod(InfoOf(some_pod->second.first));
        live.erase(some_pod);
      } else {
        Value pod = RandomPod(random, fmt::format("p{}", step));
        const auto placement = view->Reserve(InfoOf(pod), "n", {}, {});
        if (!placement) continue;
        ++binds;
        pod.At("spec").At("nodeName") = "n";
        pod.At("metadata").At("annotations").At(kPlacementAnnotation) = *placement;
        const PodRequest request = ReadPodRequest(kube::ParsePod(pod));
        const auto containers = request.Select(true);
        const Packing packing = FollowHint(vacant.map, request.hint, containers).value();
        live[fmt::format("p{}", step)] = {pod, PeakUsage(vacant.map, containers, packing)};
        CoreCounts used = vacant.map.None();
        for (const auto& [name, each] : live) AddCounts(used, each.second);
        ASSERT_TRUE(FitsIn(used, vacant.map.reservable)) << "round " << round << ", step " << step;
      }
    }
  }
  EXPECT_GT(binds, 200);
}

TEST_F(Properties, OrdinaryPodsAndWhatHasGoneAreNotCountedAmongThePodsWithCores) {
  PutNode({"n", VacantReport({4})});
  PutPod(PodObject({.name = "ordinary", .node = "n"}));
  const Value pod = PodObject({.name = "p", .cores = 1, .node = "n"});
  PutPod(pod);
  EXPECT_EQ(view_.size().pods, 1);
  view_.UpdateCache([](Cache& cache) { cache.RemoveNode("n"); });
  RemovePod(pod);
  EXPECT_EQ(view_.size().pods + view_.size().nodes, 0);
  PutNode({"m", VacantReport({4})});
  EXPECT_FALSE(Fits(PodObject({"q", 1}), "n"));
  EXPECT_TRUE(Fits(PodObject({"q", 4}), "m"));
}

}  // namespace
}  // namespace assay::extender
