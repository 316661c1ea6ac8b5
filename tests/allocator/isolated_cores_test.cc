#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "tests/allocator/simulated_node.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

// Eight cores of one thread, of which 4 to 7 were isolated at boot.
class IsolatedCores : public testing::Test {
 protected:
  IsolatedCores() { machine.isolated = Cpus("4-7"); }

  void Start(const CoreSettings& settings = {}) {
    node.policy = {CoreLayout(machine, settings), settings};
    daemon.Start();
  }

  CpuTopology machine = MakeMachine({.threads = 1, .cores_per_node = 8, .cores_per_cache = 8});
  SimulatedNode node;
  SimulatedDaemon daemon{node};
};

TEST_F(IsolatedCores, AreGrantedLastWithAnEventAndNeverShared) {
  Start();
  daemon.Run("web", Plain("app"));
  EXPECT_EQ(daemon.Run("a", Required("app", 2)), "1-2");
  EXPECT_EQ(node.CpusOf("web/app"), "0,3");
  EXPECT_EQ(daemon.Run("b", Required("app", 2)), "4-5");
  EXPECT_THAT(daemon.Events(CoreEvent::Kind::kIsolated), testing::ElementsAre(testing::HasSubstr("CPUs 4-5")));
  EXPECT_THAT(daemon.Run("c", Required("app", 3)), testing::HasSubstr("room for 2"));
  daemon.DeletePod("a");
  daemon.DeletePod("b");
  daemon.MakeMoves();
  EXPECT_EQ(node.CpusOf("web/app"), "0-3");
}

TEST_F(IsolatedCores, GoFirstAndAreSharedWhereTheAdminSaysSo) {
  Start({.prefer_isolated = true, .share_isolated = true});
  daemon.Run("web", Plain("app"));
  EXPECT_EQ(daemon.Run("a", Required("app", 2)), "4-5");
  EXPECT_EQ(node.CpusOf("web/app"), "0-3,6-7");
  EXPECT_THAT(daemon.Events(CoreEvent::Kind::kIsolated), testing::IsEmpty());
}

TEST_F(IsolatedCores, AreSharedWhereThePodsCpusetHasNoOthers) {
  machine.disallowed = Cpus("0-3");
  Start();
  EXPECT_EQ(daemon.Run("a", Required("app", 3)), "5-7");
  EXPECT_EQ(daemon.Run("web", Plain("app")), "4");
}

TEST_F(IsolatedCores, TicklessOnesAndTheKubeletsStayInTheSharedPool) {
  machine.nohz_full = std::exchange(machine.isolated, {});
  machine.kubelet_reserved = Cpus("7");
  machine.disallowed = Cpus("0");
  Start();
  EXPECT_EQ(daemon.Run("a", Required("app", 1)), "4");
  EXPECT_EQ(daemon.Run("web", Plain("app")), "1-3,5-7");
}

TEST_F(IsolatedCores, AGrantFromBeforeCpusWereSetAsideStaysWithItsHolder) {
  const CpuSet isolated = std::exchange(machine.isolated, {});
  Start();
  daemon.Run("web", Plain("app"));
  ASSERT_EQ(daemon.Run("a", Required("app", 5)), "1-5");
  daemon.Crash();
  machine.isolated = isolated;
  machine.kubelet_reserved = Cpus("0-1");
  Start();
  daemon.MakeMoves();
  EXPECT_EQ(node.CpusOf("a/app"), "1-5");
  EXPECT_EQ(node.CpusOf("web/app"), "0");
  EXPECT_EQ(daemon.Run("b", Required("app", 2)), "6-7");
}

TEST_F(IsolatedCores, OneWithOnlySomeThreadsIsolatedIsNotReserved) {
  machine = MakeMachine();
  machine.isolated = Cpus("6-7,15");
  EXPECT_EQ(CoreLayout(machine, {}).reservable(), Cpus("1-5,7,9-13,15"));
}

TEST_F(IsolatedCores, ServeTheClaimsOfTheirOwnDevice) {
  Start({.offer_as = CoresOfferedAs::kClaims});
  Must(daemon.Prepare("a", {{.device = "cores-numa-0-isolated", .numa_node = 0, .cores = 2}}));
  Must(daemon.Prepare("b", {{.device = "cores-numa-0", .numa_node = 0, .cores = 2}}));
  EXPECT_EQ(daemon.manager().allocator().claimed(), Cpus("1-2,4-5"));
  EXPECT_FALSE(daemon.Prepare("c", {{.device = "cores-numa-0", .numa_node = 0, .cores = 2}}));
}

TEST_F(IsolatedCores, AreReportedUnderKeysOfTheirOwn) {
  Start({.prefer_isolated = true});
  daemon.Run("a", Required("app", 3));
  const std::string text = FormatCoreReport(daemon.manager().Report());
  EXPECT_EQ(Must(ParseCoreReport(text)), daemon.manager().Report());
  const Value document = Must(ParseJson(text, "report"));
  EXPECT_EQ(ToJson(document["groups"]), R"([{"numa":0,"cache":0,"threads":1,"cores":3,"free":3}])");
  EXPECT_EQ(ToJson(document["pods"]), R"({"a":{"requiredIsolated":[[1,3]]}})");
}

TEST_F(IsolatedCores, AreNeverMixedAndTakenOnlyWhenTheOthersDoNotFit) {
  std::mt19937 random(23);
  for (int round = 0; round < 500; ++round) {
    machine = RandomMachine(random, 24);
    for (const Core& core : machine.cores) {
      if (Between(random, 0, 1) == 0) machine.isolated |= core.cpus;
    }
    const bool prefer = Between(random, 0, 1) == 0;
    const CoreLayout layout(machine, {.prefer_isolated = prefer});
    const CoreRequest request{Between(random, 1, 6), static_cast<Alignment>(Between(random, 0, 2))};
    const CpuSet second_choice = prefer ? layout.online() - machine.isolated : machine.isolated;
    const auto place = [&](const CpuSet& taken) { return PlaceCores(layout.map(), layout.Free(taken), request); };
    const auto first = place(second_choice);
    const auto cores = place({});
    ASSERT_EQ(cores, first ? first : place(layout.online() - second_choice)) << round;
    ASSERT_EQ(cores.has_value(), LargestPlacement(layout.map(), layout.Free({}), request) >= request.cores) << round;
  }
}

using CoresWithoutMemory = IsolatedCores;

TEST_F(CoresWithoutMemory, MemoryIsBoundToTheNearestNodeThatHasSome) {
  machine = MakeMachine({.cores = 6, .threads = 1, .cores_per_node = 2, .cores_per_cache = 2});
  machine.numa_nodes[2].has_usable_memory = false;
  machine.numa_nodes[2].distances = {30, 20, 10};
  Start();
  EXPECT_EQ(daemon.Run("a", Required("app", 2)), "2-3");
  daemon.Run("b", Required("app", 2), {{"assay.node/cores-bind-memory", "true"}});
  EXPECT_EQ(node.containers["b/app"].cpuset, (CpusetLimits{Cpus("4-5"), {1}}));
  EXPECT_EQ(Must(ParseCoreReport(FormatCoreReport(daemon.manager().Report()))).map.memoryless_nodes, CpuSet{2});
}

}  // namespace
}  // namespace assay::test
