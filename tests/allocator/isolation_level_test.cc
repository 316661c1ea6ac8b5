#include <gmock/gmock.h>

#include "tests/allocator/simulated_node.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// On a node that gives every level, and `isolated` to the pods' namespace.
class IsolationLevels : public testing::Test {
 protected:
  IsolationLevels() {
    node_.policy = {.layout = CoreLayout(MakeMachine(), {}),
                    .settings = {.isolated_namespaces = {"te*"}, .offer_as = CoresOfferedAs::kClaims},
                    .isolation = IsolationLevel::kIsolated};
    daemon_.Start();
  }
  static StringMap Asking(const std::string& level) { return {{"assay.node/cores-isolation", level}}; }
  static ContainerSpec OneCore(const std::string& name = "app", ContainerRole role = ContainerRole::kApp) {
    return {name, role, 8000, 1};
  }
  // "ID LEVEL", with any shortfall.
  std::vector<std::string> Levels() {
    std::vector<std::string> levels;
    for (const CpusetManager::Isolation& each : daemon_.manager().Isolations()) {
      levels.push_back(fmt::format("{} {}{}{}", each.container_id, NameOf(each.holder.level),
                                   each.shortfall.empty() ? "" : ": ", each.shortfall));
    }
    return levels;
  }
  void PrepareCores(const std::string& claim) { Must(daemon_.Prepare(claim, {{"cores", "cores", {}, 0, 1}})); }

  SimulatedNode node_;
  SimulatedDaemon daemon_{node_};
};

TEST_F(IsolationLevels, FollowTheAnnotationAndTheSettingsAndOutlastALostLedger) {
  daemon_.Run("a", OneCore());
  daemon_.Run("b", OneCore(), Asking("containers"));
  daemon_.Run("c", OneCore(), Asking("isolated"));
  daemon_.Run("d", Plain("app"), {{"reserved-cores.assay.node/app", "1"}, {"assay.node/cores-isolation", "isolated"}});
  daemon_.Run("e", Plain("app"), Asking("isolated"));
  const auto expected = ElementsAre("a/app exclusive", "b/app containers", "c/app isolated", "d/app containers");
  EXPECT_THAT(Levels(), expected);
  node_.ledger = "torn";
  daemon_.Start();
  EXPECT_THAT(Levels(), expected);

  node_.policy.settings.isolation = IsolationLevel::kContainers;
  node_.policy.settings.isolated_namespaces = {"other"};
  daemon_.Start();
  EXPECT_THAT(Levels(), ElementsAre("a/app containers", "b/app containers",
                                    HasSubstr("c/app exclusive: its namespace is not in"), "d/app containers"));
  daemon_.Stop("c/app");
  EXPECT_THAT(ErrorOf(daemon_.Create("c", "app")), HasSubstr("cores.isolatedNamespaces"));
  EXPECT_THAT(daemon_.Run("f", OneCore(), Asking("isolated")), HasSubstr("cores.isolatedNamespaces"));
  EXPECT_THAT(daemon_.Run("g", OneCore(), Asking("quiet")), HasSubstr("write containers, exclusive or isolated"));
}

TEST_F(IsolationLevels, AreInTheReportThatTheSchedulerPlansWith) {
  const PodRequest request = ReadPodRequest(Asking("isolated"), {OneCore()});
  CoreReport report = Must(ParseCoreReport(FormatCoreReport(daemon_.manager().Report())));
  EXPECT_TRUE(PlanPod(report, "team", request));
  EXPECT_EQ(PlanPod(report, "web", request).error().reason, PlacementError::Reason::kIsolation);
  report.isolated_namespaces.clear();
  EXPECT_EQ(PlanPod(report, "team", request).error().reason, PlacementError::Reason::kIsolation);
}

TEST_F(IsolationLevels, DecideWhoGetsTheCoresThatWereIsolatedAtBoot) {
  CpuTopology machine = MakeMachine();
  machine.isolated = machine.cores.back().cpus;
  node_.policy.layout = CoreLayout(machine, {});
  daemon_.Start();
  EXPECT_NE(daemon_.Run("a", OneCore()), machine.isolated.ToString());
  EXPECT_EQ(daemon_.Run("b", OneCore(), Asking("isolated")), machine.isolated.ToString());
  EXPECT_THAT(daemon_.Events(CoreEvent::Kind::kIsolated), IsEmpty());
  daemon_.Run("c", OneCore(), Asking("isolated"));
  EXPECT_THAT(Levels(), ElementsAre("a/app exclusive", "b/app isolated", "c/app isolated"));
}

TEST_F(IsolationLevels, PassFromAnInitContainerWhoseEndWentUnheard) {
  daemon_.AddPod("a", {OneCore("init", ContainerRole::kInit), OneCore()});
  Must(daemon_.Create("a", "init"));
  EXPECT_THAT(Levels(), ElementsAre("a/init exclusive"));
  Must(daemon_.Create("a", "app"));
  EXPECT_THAT(Levels(), ElementsAre("a/app exclusive"));
}

TEST_F(IsolationLevels, LeaveThePodsCpuLimitWhereItMayBoundOtherContainers) {
  const auto keeps_limit = [this] { return daemon_.manager().Isolations().at(0).holder.keeps_pod_limit; };
  daemon_.AddPod("a", {OneCore(), Plain("sidecar")});
  Must(daemon_.Create("a", "app"));
  Must(daemon_.Create("a", "sidecar"));
  EXPECT_FALSE(keeps_limit());
  daemon_.Start(false);
  EXPECT_TRUE(keeps_limit());
  node_.pods.at("a").has_cpu_limit = true;
  daemon_.Start();
  EXPECT_TRUE(keeps_limit());
  daemon_.Stop("a/sidecar");
  EXPECT_FALSE(keeps_limit());
}

TEST_F(IsolationLevels, MakeNoPartitionOfCoresThatAreShared) {
  PrepareCores("within");
  daemon_.AddPod("a", {Plain("one"), Plain("two")}, {}, {{"one", "within"}, {"two", "within"}});
  Must(daemon_.Create("a", "one"));
  EXPECT_THAT(Levels(), ElementsAre(HasSubstr("a/one containers: it shares its claim")));
  Must(daemon_.Create("a", "two"));
  EXPECT_EQ(node_.CpusOf("a/one"), node_.CpusOf("a/two"));
  daemon_.DeletePod("a");

  for (const char* pod : {"b", "c"}) daemon_.AddPod(pod, {Plain("app")}, {}, {{"app", "within"}});
  Must(daemon_.Create("b", "app"));
  EXPECT_THAT(Levels(), ElementsAre("b/app exclusive"));
  Must(daemon_.Create("c", "app"));
  EXPECT_THAT(Levels(), ElementsAre(HasSubstr("b/app containers"), HasSubstr("c/app containers")));
}

TEST_F(IsolationLevels, LetNobodyShareIsolatedCores) {
  PrepareCores("claim");
  for (const char* pod : {"a", "b"}) daemon_.AddPod(pod, {Plain("app")}, Asking("isolated"), {{"app", "claim"}});
  daemon_.AddPod("c", {Plain("app")}, {}, {{"app", "claim"}});
  Must(daemon_.Create("a", "app"));
  EXPECT_THAT(ErrorOf(daemon_.Create("b", "app")), HasSubstr("asks for isolated cores, but it shares its claim"));
  EXPECT_THAT(ErrorOf(daemon_.Create("c", "app")), HasSubstr("isolated for another container"));
  EXPECT_THAT(Levels(), ElementsAre("a/app isolated"));
}

}  // namespace
}  // namespace assay::test
