#include <csignal>

#include "allocator/cores/placement_hint.h"
#include "lib/base/json.h"
#include "tests/scheduling/fixture.h"
#include "tests/support/paths.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class RealScheduler : public SchedulerTest {
 protected:
  // Then neither of the two is behind, unless the scheduler by a moment.
  void AddNodes(const std::vector<NodeSketch>& nodes) {
    for (const NodeSketch& node : nodes) AddNode(node);
    AwaitKnown(*extender, "nodes", static_cast<int>(nodes.size()));
  }
  testing::AssertionResult RefusalComesTo(const std::string& pod, const testing::Matcher<std::string>& matcher) {
    if (Eventually([&] { return matcher.Matches(AwaitRefusal(pod)); })) return testing::AssertionSuccess();
    return testing::AssertionFailure() << AwaitRefusal(pod);
  }
};

TEST_F(RealScheduler, ABurstOf200ForRoomFor150BindsExactly150AndOverbooksNoNumaNode) {
  REQUIRE_CORPUS();
  std::map<std::string, std::map<int, int>> left;
  std::vector<NodeSketch> nodes;
  int aligned_room = 0;
  int counted_room = 0;
  for (const char* machine :
       {"xeon-gold-6330-2s-smt-interleaved", "xeon-gold-6330-2s-smt-interleaved", "epyc-7451-2s-8numa",
        "epyc-7451-2s-8numa", "xeon-gold-6230-2s-snc2-memcache", "xeon-gold-6230-2s-snc2-memcache",
        "arm64-kunpeng920-2s", "xeon-gold-6230r-2s-sriov-vfs", "xeon-silver-4108-2s-vector-engines"}) {
    const CoreReport report = CorpusReport(machine);
    nodes.push_back({fmt::format("{}-{}", machine, nodes.size()), report});
    std::map<int, int>& cores = left[nodes.back().name];
    for (size_t i = 0; i < report.free.size(); ++i) cores[report.map.groups[i].numa_node] += report.free[i];
    for (const auto& [numa_node, count] : cores) aligned_room += count / 3;
    counted_room += Total(report.free) / 3;
  }
  ASSERT_EQ(aligned_room, 150);
  ASSERT_GT(counted_room, 150) << "the scheduler alone would bind more";

  // They are all in the queue when the scheduler starts.
  cluster_->StopScheduler();
  AddNodes(nodes);
  for (int i = 0; i < 200; ++i) AddPod({fmt::format("burst-{}", i), 3, "numa"});
  cluster_->StartScheduler(extender->SchedulerConfiguration());
  const auto settled = [](const Value& pod) {
    const auto& conditions = pod["status"]["conditions"].items();
    return !pod["spec"]["nodeName"].is_null() ||
           (!conditions.empty() && conditions[0]["reason"].text() == "Unschedulable");
  };
  const auto bound = [this] {
    return std::ranges::count_if(Pods(), [](const Value& pod) { return pod["spec"].Has("nodeName"); });
  };
  EXPECT_TRUE(Eventually([&] { return bound() >= 150 && std::ranges::all_of(Pods(), settled); }));
  EXPECT_EQ(bound(), 150);
  for (const Value& pod : Pods()) {
    const std::string& node = pod["spec"]["nodeName"].text();
    if (node.empty()) continue;
    const auto cores = CoresByNumaNode(pod["metadata"]["annotations"][kPlacementAnnotation].text());
    ASSERT_THAT(cores, ElementsAre(Pair(testing::_, 3)));
    EXPECT_GE(left[node][cores.begin()->first] -= 3, 0) << node;
  }
  RecordProperty("refused_binds", static_cast<int>(extender->Metric("assay_extender_rejections_total", "bind")));
}

TEST_F(RealScheduler, BestEffortPodsGoWhereCoresAreFreeAndAreStillPlacedWhenNoneAre) {
  AddNodes({{"bare"},
            {"full", WithHolder(VacantReport({4, 4}), "other", {4, 3})},
            {"free-1", VacantReport({2})},
            {"free-2", VacantReport({2})},
            {"free-3", VacantReport({3})}});
  cluster_->StopScheduler();
  for (const char* name : {"a", "b", "c"}) AddPod({.name = name, .best_effort = 2});
  cluster_->StartScheduler(extender->SchedulerConfiguration());
  EXPECT_THAT((StringSet{AwaitNodeOf("a"), AwaitNodeOf("b"), AwaitNodeOf("c")}),
              ElementsAre("free-1", "free-2", "free-3"));
  AddPod({.name = "late", .best_effort = 2});
  EXPECT_NE(AwaitNodeOf("late"), "");
}

TEST_F(RealScheduler, APreemptorEvictsJustThePodsThatMakeAlignedRoom) {
  AddNodes({{"n", VacantReport({4, 4})}});
  for (const int value : {1, 5, 100}) {
    cluster_->CreatePriorityClass(Yaml(fmt::format("{{metadata: {{name: p{0}}}, value: {0}}}", value)));
  }
  const auto add = [this](const PodSketch& sketch, const char* priority_class) {
    Value pod = PodObject(sketch);
    pod.At("spec").At("priorityClassName") = priority_class;
    AddPod(pod);
  };
  // By counting alone, the scheduler takes the two least important pods, which lie on different NUMA nodes.
  add({.name = "a-least", .cores = 2, .node = "n", .promised_numa_node = 0}, "p1");
  add({.name = "a-equal", .cores = 2, .node = "n", .promised_numa_node = 0}, "p100");
  add({.name = "b-least", .cores = 2, .node = "n", .promised_numa_node = 1}, "p1");
  add({.name = "b-lesser", .cores = 2, .node = "n", .promised_numa_node = 1}, "p5");
  AwaitKnown(*extender, "pods_with_cores", 4);
  add({"vip", 4, "numa"}, "p100");
  ASSERT_EQ(AwaitNodeOf("vip"), "n");
  EXPECT_THAT(PlacementOf("vip"), ElementsAre(Pair(1, 4)));
  StringSet names;
  for (const Value& pod : Pods()) names.insert(pod["metadata"]["name"].text());
  EXPECT_THAT(names, ElementsAre("a-equal", "a-least", "vip"));
}

TEST_F(RealScheduler, DescribeAndExplainShowWhyAPodWaits) {
  AddNodes({{"apart", WithHolder(VacantReport({4, 4}), "other", {2, 2})}, {"small", VacantReport({2, 2})}, {"bare"}});
  AddPod({"p", 3, "numa"});
  const auto reasons = AllOf(HasSubstr("1 node(s) had too few free cores to reserve 3 cores on one NUMA node"),
                             HasSubstr("can never give more than 2"));
  ASSERT_TRUE(RefusalComesTo("p", reasons));
  EXPECT_TRUE(Eventually([&] { return testing::Value(cluster_->Kubectl({"describe", "pod", "p"}), reasons); }));
  EXPECT_EQ(NodeOf("p"), "");
  EXPECT_GE(extender->Metric("assay_extender_rejections_total", R"(reason="too_large",verb="filter")"), 1);

  const std::string text = Assay({"explain", "p"}).output;
  RecordProperty("explain", text);
  EXPECT_THAT(text, AllOf(reasons, HasSubstr("without assay.node/cores-alignment: on apart, small"),
                          HasSubstr("with at most 2 core(s) for a container: on apart, small")));
  StringMap nodes_by_reason;
  const Value explained = Yaml(Assay({"explain", "default/p", "-o", "json"}).output);
  for (const Value& group : explained["groups"].items()) {
    nodes_by_reason[group["reason"].text()] = Join(group["nodes"].ToStrings(), " ");
  }
  EXPECT_THAT(nodes_by_reason,
              ElementsAre(Pair("no_report", "bare"), Pair("no_room", "apart"), Pair("too_large", "small")));
  EXPECT_THAT(Assay({"explain", "p", "-n", "other"}).errors, HasSubstr("no pod p in the namespace other"));

  cluster_->Kubectl({"cordon", "small"});
  cluster_->Kubectl({"taint", "node", "bare", "a=b:NoSchedule"});
  EXPECT_THAT(Assay({"explain", "p"}).output, AllOf(HasSubstr("were cordoned"), HasSubstr("taint a:NoSchedule")));
}

TEST_F(RealScheduler, APodWaitsForItsHandlerThoughItsClassHasNoSelector) {
  AddNodes({{"unreported"}, {.name = "plain", .handlers = {"runc"}}});
  for (const char* handler : {"kata", "spin"}) {
    cluster_->Create("/apis/node.k8s.io/v1/runtimeclasses",
                     Yaml(fmt::format("{{metadata: {{name: {0}-class}}, handler: {0}}}", handler)));
    AddPod({.name = handler, .runtime_class = fmt::format("{}-class", handler)});
  }
  EXPECT_TRUE(RefusalComesTo("spin", HasSubstr("1 node(s) had no ready runtime handler spin")));
  EXPECT_TRUE(RefusalComesTo("kata", HasSubstr("1 node(s) had not reported the runtime handler kata")));
  cluster_->Kubectl({"label", "node", "unreported", "runtime.assay.node/kata=true"});
  EXPECT_EQ(AwaitNodeOf("kata"), "unreported");
  EXPECT_EQ(NodeOf("spin"), "");
}

// The scheduler hears nothing of RuntimeClasses, and by itself would wait five minutes.
TEST_F(RealScheduler, APodIsRequeuedAfterAChangeThatOnlyTheExtenderSees) {
  AddNodes({{.name = "n", .handlers = {"runc"}}});
  const std::string classes = "/apis/node.k8s.io/v1/runtimeclasses";
  cluster_->Create(classes, Yaml("{metadata: {name: c}, handler: kata}"));
  AddPod({.name = "p", .runtime_class = "c"});
  ASSERT_TRUE(RefusalComesTo("p", HasSubstr("handler kata")));
  cluster_->Delete(classes + "/c");
  cluster_->Create(classes, Yaml("{metadata: {name: c}, handler: runc}"));
  EXPECT_EQ(AwaitNodeOf("p"), "n");
  EXPECT_TRUE(Pod("p")["metadata"]["annotations"].Has("assay.node/woken"));
}

TEST_F(RealScheduler, APodIsPlacedWhenItsNodesReportReturns) {
  AddNodes({{"n", VacantReport({4})}});
  SetReport("n", std::nullopt);
  const std::string probe = NodeCallBody(PodObject({"probe", 2}), {"n"});
  ASSERT_TRUE(
      Eventually([&] { return testing::Value(extender->Call("filter", probe).body, HasSubstr("not reported")); }));
  AddPod({"p", 2});
  ASSERT_TRUE(RefusalComesTo("p", HasSubstr("had not reported any cores")));
  SetReport("n", VacantReport({4}));
  EXPECT_EQ(AwaitNodeOf("p"), "n");
}

TEST_F(RealScheduler, CoresAreChosenBesideTheDeviceThatWasAllocated) {
  CoreReport report = VacantReport({2, 4});
  report.devices["gpu"] = CpuSet{0, 1};
  AddNodes({{"n", report}});
  cluster_->Kubectl({"apply", "--filename=-"}, R"(
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.assay.node}
spec: {}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n-gpus}
spec:
  driver: assay.node
  nodeName: "n"
  pool: {name: "n", resourceSliceCount: 1, generation: 1}
  devices: [{name: gpu-0, attributes: {numaNode: {int: 0}}}, {name: gpu-1, attributes: {numaNode: {int: 1}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: far-card}
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu.assay.node
        selectors: [{cel: {expression: 'device.attributes["assay.node"].numaNode == 1'}}])");
  Value container = ContainerObject("app", 2, 4);
  container.At("resources").At("claims") = Yaml("[{name: card}]");
  Value pod = PodObject({"p"});
  pod.At("spec").At("containers") = Value::List({container});
  pod.At("spec").At("resourceClaims") = Yaml("[{name: card, resourceClaimName: far-card}]");
  AddPod(pod);
  ASSERT_EQ(AwaitNodeOf("p"), "n");
  EXPECT_THAT(PlacementOf("p"), ElementsAre(Pair(1, 2))) << "the tightest fit is on NUMA node 0";
}

TEST_F(RealScheduler, WithTheExtenderDownOnlyPodsThatRequireCoresWait) {
  AddNodes({{"n", VacantReport({4, 4})}});
  AddPod({"before", 3, "numa"});
  ASSERT_EQ(AwaitNodeOf("before"), "n");
  extender->Stop(SIGKILL);
  AddPod({"required", 3, "numa"});
  AddPod({.name = "ordinary"});
  AddPod({.name = "modest", .best_effort = 1});
  EXPECT_EQ(AwaitNodeOf("ordinary"), "n");
  EXPECT_EQ(AwaitNodeOf("modest"), "n");
  EXPECT_EQ(NodeOf("required"), "");
  // No Deployment has this extender, just as after an uninstall.
  EXPECT_TRUE(Eventually([this] {
    return testing::Value(Assay({"doctor"}).output,
                          HasSubstr("an extender that is gone, which holds up default/required"));
  }));
  extender->Start();
  ASSERT_EQ(AwaitNodeOf("required"), "n");
  EXPECT_NE(PlacementOf("required"), PlacementOf("before"));
}

TEST_F(RealScheduler, AnOrdinaryPodCostsNoCallAndAnyOtherOneFilterCall) {
  AddNodes({{"a", VacantReport({4, 4}), {"runc"}}, {"b", VacantReport({4, 4}), {"runc"}}});
  cluster_->Create("/apis/node.k8s.io/v1/runtimeclasses", Yaml("{metadata: {name: plain}, handler: runc}"));
  const auto calls_for = [this](const PodSketch& pod, std::string_view verb) {
    const double before = extender->Metric("assay_extender_calls_total", verb);
    AddPod(pod);
    EXPECT_NE(AwaitNodeOf(pod.name), "");
    return extender->Metric("assay_extender_calls_total", verb) - before;
  };
  EXPECT_EQ(calls_for({"ordinary"}, ""), 0);
  EXPECT_EQ(calls_for({"required", 2, "numa"}, "filter"), 1);
  EXPECT_EQ(calls_for({.name = "modest", .best_effort = 2}, "filter"), 1);
  EXPECT_EQ(calls_for({.name = "classy", .runtime_class = "plain"}, "filter"), 1);
  EXPECT_EQ(calls_for({.name = "both", .cores = 1, .runtime_class = "plain"}, "filter"), 1);
}

TEST_F(RealScheduler, TheFirstReleasesConfigurationStillPlacesPodsAndDoctorAsksForTheNewOne) {
  cluster_->StopScheduler();
  AddNodes({{"apart", WithHolder(VacantReport({4, 4}), "other", {2, 2})}, {"whole", VacantReport({3, 3})}});
  cluster_->StartScheduler(extender->SchedulerConfiguration("tests/released/4da9c69/chart.tgz"));
  AddPod({"required", 3, "numa"});
  AddPod({.name = "modest", .alignment = "numa", .best_effort = 3});
  AddPod(PodSketch{"ordinary"});
  EXPECT_EQ(AwaitNodeOf("required"), "whole");
  EXPECT_EQ(PlacementOf("required").size(), 1);
  EXPECT_EQ(AwaitNodeOf("modest"), "whole");
  EXPECT_NE(AwaitNodeOf("ordinary"), "");
  EXPECT_TRUE(Eventually([this] { return testing::Value(Assay({"doctor"}).output, HasSubstr("for every pod")); }));
}

}  // namespace
}  // namespace assay::test
