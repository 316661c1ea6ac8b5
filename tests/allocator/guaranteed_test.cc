#include <gmock/gmock.h>

#include "allocator/cores/thread_placement.h"
#include "tests/allocator/simulated_node.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

ContainerSpec Guaranteed(std::string name, int cpus, ContainerRole role = ContainerRole::kApp) {
  return {.name = std::move(name), .role = role, .cpu_millis = cpus * int64_t{1000}, .guaranteed = true};
}

// Core k has the CPUs k and k + 8. Core 0 stays shared, 1 to 3 are on NUMA node 0, and 4 to 7 on node 1.
class PinGuaranteed : public testing::Test {
 protected:
  PinGuaranteed() {
    Configure({.pin_guaranteed = true});
    daemon.Start();
  }

  void Configure(const CoreSettings& settings) {
    node.policy = {CoreLayout(MakeMachine(), settings), settings};
    if (daemon.up()) daemon.manager().SetPolicy(node.policy);
  }
  std::string CpusAfterMoves(const std::string& id) {
    daemon.MakeMoves();
    return node.CpusOf(id);
  }

  SimulatedNode node;
  SimulatedDaemon daemon{node};
};

TEST(GuaranteedContainers, AreThoseThatTheStaticPolicyWouldPin) {
  const auto pinned = [](std::string_view containers, std::string_view more = "", std::string_view annotations = "") {
    const Value pod = Yaml(fmt::format("{{metadata: {{annotations: {{{}}}}}, spec: {{containers: [{}], {}}}}}",
                                       annotations, containers, more));
    std::string names;
    for (const ContainerRequest& container : ReadPodRequest(kube::ParsePod(pod)).guaranteed) names += container.name;
    return names;
  };
  const std::string whole = "{name: a, resources: {limits: {cpu: 2, memory: 1Gi}, requests: {cpu: 2000m}}}";
  EXPECT_EQ(pinned(whole), "a");
  EXPECT_EQ(pinned(whole + ", {name: b, resources: {limits: {cpu: 1500m, memory: 1Gi}}}"), "a");
  EXPECT_EQ(pinned(whole + ", {name: b, resources: {limits: {cpu: 1}}}"), "");
  EXPECT_EQ(pinned(whole, "initContainers: [{name: b}]"), "");
  EXPECT_EQ(pinned(whole, "resources: {requests: {cpu: 2}}"), "");
  EXPECT_EQ(pinned(whole, "", "reserved-cores.assay.node/a: '0'"), "");
  EXPECT_EQ(pinned("{name: a, resources: {limits: {cpu: 2, memory: 1Gi}, requests: {cpu: 1}}}"), "");
  EXPECT_EQ(pinned("{name: a, resources: {limits: {cpu: 2, memory: 1Gi, assay.node/reserved-cores: 1}}}"), "");
}

TEST_F(PinGuaranteed, GivesExactlyTheCpusOfTheRequestAndPairsOddOnes) {
  daemon.Run("web", Plain("app"));
  EXPECT_EQ(daemon.Run("three", Guaranteed("app", 3)), "1-2,9");
  EXPECT_EQ(node.CpusOf("web/app"), "0,3-8,10-15") << "the odd thread's sibling is still shared";
  EXPECT_EQ(daemon.Run("one", Guaranteed("app", 1)), "10");
  EXPECT_EQ(daemon.Run("four", Guaranteed("app", 4)), "4-5,12-13");
  EXPECT_EQ(daemon.Run("required", Required("app", 1)), "3,11");
  EXPECT_EQ(ParseCoreReport(FormatCoreReport(daemon.manager().Report())), daemon.manager().Report());
}

TEST_F(PinGuaranteed, IsOffByDefaultAndKeepsToTheNamespacesThatMayReserve) {
  Configure({});
  EXPECT_EQ(daemon.Run("a", Guaranteed("app", 2)), "");
  Configure({.namespaces = {"other"}, .pin_guaranteed = true});
  EXPECT_EQ(daemon.Run("b", Guaranteed("app", 2)), "");
  EXPECT_THAT(daemon.manager().TakeEvents(), IsEmpty());
  Configure({.pin_guaranteed = true});
  EXPECT_EQ(CpusAfterMoves("a/app"), "1,9") << "a running container is pinned too";

  Configure({});
  EXPECT_EQ(CpusAfterMoves("a/app"), "1,9");
  daemon.Stop("a/app");
  Must(daemon.Create("a", "app"));
  EXPECT_EQ(node.CpusOf("a/app"), "0-1,3-9,11-15");
}

TEST_F(PinGuaranteed, NeverStopsAContainerAndPinsItOnceThereIsRoom) {
  EXPECT_EQ(daemon.Run("large", Guaranteed("app", 13)), "1-7,9-14");
  EXPECT_EQ(daemon.Run("late", Guaranteed("app", 2)), "0,8,15");
  daemon.DeletePod("large");
  EXPECT_EQ(CpusAfterMoves("late/app"), "1,9");
  EXPECT_THAT(daemon.Events(CoreEvent::Kind::kFallback), ElementsAre(HasSubstr("is Guaranteed 2 CPUs, and too few")));

  daemon.fault = SimulatedDaemon::Fault::kFullDisk;
  EXPECT_EQ(daemon.Run("full", Guaranteed("app", 2)), "0,2-8,10-15");
}

TEST_F(PinGuaranteed, MakesWayForRequiredCoresAndMovesToOthers) {
  daemon.Run("holder", Required("app", 2));
  daemon.Run("first", Guaranteed("app", 2));
  EXPECT_EQ(daemon.Run("a", Guaranteed("app", 1)), "4");
  EXPECT_EQ(daemon.Run("b", Guaranteed("app", 1)), "12");
  daemon.DeletePod("holder");
  EXPECT_EQ(daemon.Run("aligned", Required("app", 4), {{"assay.node/cores-alignment", "numa"}}), "4-7,12-15");
  EXPECT_EQ(node.CpusOf("a/app"), "1");
  EXPECT_EQ(node.CpusOf("b/app"), "9");
  EXPECT_EQ(node.CpusOf("first/app"), "3,11");
}

TEST_F(PinGuaranteed, KeepsCpusThroughARestartAndTakesBackThoseOfInitContainers) {
  daemon.AddPod("pod", {Guaranteed("init", 6, ContainerRole::kInit), Guaranteed("app", 2)});
  Must(daemon.Create("pod", "init"));
  EXPECT_EQ(node.CpusOf("pod/init"), "1-3,9-11");
  daemon.Stop("pod/init");
  Must(daemon.Create("pod", "app"));
  EXPECT_EQ(daemon.manager().allocator().reserved().ToString(), "1,9");
  daemon.Stop("pod/app");
  EXPECT_EQ(daemon.Run("other", Guaranteed("app", 2)), "2,10");
  Must(daemon.Create("pod", "app"));
  EXPECT_EQ(node.CpusOf("pod/app"), "1,9");
}

TEST_F(PinGuaranteed, AStaticPodKeepsItsCpusThroughARestartAndItsMirrorNamesItsInitContainers) {
  CpusetManager& manager = daemon.manager();
  const RuntimeSandbox sandbox{.id = "static", .pod = {"static", "team", "static"}, .is_static = true};
  for (const char* name : {"init", "app"}) {
    Must(manager.AddContainer(
        sandbox, {.id = name, .sandbox_id = "static", .name = name, .cpu_millis = 2000, .guaranteed = true}));
    manager.RemoveContainer(name);
  }
  EXPECT_EQ(daemon.Run("other", Guaranteed("app", 2)), "3,11");
  const PodRequest request = ReadPodRequest({}, {Guaranteed("init", 2, ContainerRole::kInit), Guaranteed("app", 2)});
  manager.SetPod("mirror", ApiPod{.request = request, .mirror_of = "static"});
  EXPECT_EQ(manager.allocator().reserved().ToString(), "2-3,10-11");
}

TEST_F(PinGuaranteed, FollowsAResize) {
  daemon.Run("pod", Guaranteed("app", 2));
  const auto resize = [this](int64_t cpu_millis) {
    Must(daemon.manager().ResizeContainer("pod/app", cpu_millis));
    return CpusAfterMoves("pod/app");
  };
  EXPECT_EQ(resize(4000), "1-2,9-10");
  EXPECT_EQ(resize(1500), "0-15");
  EXPECT_EQ(resize(1000), "1");
}

TEST_F(PinGuaranteed, TakesOverTheCpusThatTheKubeletGaveEvenWithoutTheApiServer) {
  daemon.Crash();
  for (const auto& [pod, cpus] : {std::pair("a", "5-6,13"), std::pair("b", "14"), std::pair("on-core-0", "0,8")}) {
    daemon.Run(pod, Guaranteed("app", Cpus(cpus).size()));
    node.containers[fmt::format("{}/app", pod)].cpuset.cpus = Cpus(cpus);
  }
  daemon.Start(false);
  EXPECT_EQ(node.CpusOf("a/app"), "5-6,13");
  EXPECT_EQ(node.CpusOf("b/app"), "14");
  EXPECT_EQ(node.CpusOf("on-core-0/app"), "4,12");
  daemon.manager().SetPods(node.pods);
  EXPECT_THAT(daemon.manager().TakeMoves(), IsEmpty());
}

TEST_F(PinGuaranteed, NoCpuIsGivenTwiceUnderChurnAndCrashes) {
  std::mt19937 random(7);
  for (int step = 0; step < 400; ++step) {
    SCOPED_TRACE(step);
    const std::string uid = fmt::format("pod{}", random() % 9);
    if (random() % 6 == 0) daemon.fault = SimulatedDaemon::Fault(Between(random, 2, 3));
    if (node.pods.contains(uid)) {
      daemon.DeletePod(uid);
    } else {
      daemon.Run(uid, random() % 4 == 0 ? Required("app", 1) : Guaranteed("app", Between(random, 1, 4)));
    }
    daemon.fault = SimulatedDaemon::Fault::kNone;
    if (random() % 10 == 0) node.ledger = "torn";
    if (!daemon.up() || node.ledger == "torn") daemon.Start();
    daemon.MakeMoves();

    const NodeAllocator& allocator = daemon.manager().allocator();
    const int left = (node.policy.layout.reservable() - allocator.reserved()).size();
    CpuSet seen;
    for (const auto& [id, container] : node.containers) {
      const CoreGrant* grant = allocator.Find({container.sandbox_id, container.name});
      const int64_t wanted = container.guaranteed ? container.cpu_millis / 1000 : 2;
      if (grant == nullptr) {
        ASSERT_FALSE(container.cpuset.cpus.Intersects(allocator.reserved())) << id;
        ASSERT_TRUE(!container.guaranteed || wanted > left) << id << " could have been pinned";
        continue;
      }
      ASSERT_EQ(container.cpuset.cpus, grant->cpus) << id;
      ASSERT_EQ(grant->cpus.size(), wanted) << id;
      ASSERT_FALSE(grant->cpus.Intersects(seen)) << id;
      seen |= grant->cpus;
    }
    ASSERT_TRUE(ParseCoreReport(FormatCoreReport(daemon.manager().Report())));
  }
}

TEST(ThreadPlacement, FindsTheThreadsWheneverEnoughAreLeftOnAnyMachine) {
  std::mt19937 random(11);
  for (int round = 0; round < 300; ++round) {
    const CoreLayout layout(RandomMachine(random, 12), {});
    CpuSet taken;
    for (int threads = Between(random, 1, 7);; threads = Between(random, 1, 7)) {
      const CpuSet left = layout.reservable() - taken;
      const auto cpus = PlaceThreads(layout, taken, layout.WholeCores(taken) - taken, threads, {});
      ASSERT_EQ(cpus.has_value(), left.size() >= threads) << round;
      if (!cpus) break;
      ASSERT_EQ(cpus->size(), threads) << round;
      ASSERT_TRUE(left.Contains(*cpus)) << round;
      ASSERT_LE(layout.CoresIn(layout.WholeCores(*cpus) - *cpus - layout.WholeCores(taken)), 1) << "cores were split";
      taken |= *cpus;
    }
  }
}

}  // namespace
}  // namespace assay::test
