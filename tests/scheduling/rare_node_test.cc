#include "extender/view/nominations.h"
#include "tests/scheduling/fixture.h"

namespace assay::test {
namespace {

using testing::IsEmpty;

// The scheduler takes its smallest sample, 100 nodes, from where its last one ended. A new scheduler starts at the
// names that come first, so the few attempts that it makes unprompted never reach the node "rare".
class RareNode : public SchedulerTest {
 protected:
  void SetUp() override {
    SchedulerTest::SetUp();
    if (cluster_ == nullptr) return;
    cluster_->StopScheduler();
    configuration_ = extender->SchedulerConfiguration() + "\npercentageOfNodesToScore: 1\n";
    for (int i = 0; i < kCommonNodes; ++i) AddNode({fmt::format("common-{:03}", i), VacantReport({2, 2}), {"runc"}});
  }

  void RestartScheduler() {
    cluster_->StopScheduler();
    cluster_->StartScheduler(configuration_);
  }
  static double Nominations() { return extender->Metric("assay_extender_nominations_total", "set"); }
  bool NominationIsCleared(const std::string& name) {
    return Eventually([&] {
      const Value pod = Pod(name);
      return !pod["status"].Has("nominatedNodeName") &&
             !pod["metadata"]["annotations"].Has(extender::kNominatedNodeAnnotation);
    });
  }
  // Its node is "rare" only by a nomination, which is cleared afterwards.
  void ExpectSentToRareNode(const Value& pod) {
    const std::string name = pod["metadata"]["name"].text();
    SCOPED_TRACE(name);
    const double before = Nominations();
    RestartScheduler();
    AddPod(pod);
    EXPECT_EQ(AwaitNodeOf(name), "rare");
    EXPECT_TRUE(Eventually([&] { return Nominations() > before; }));
    EXPECT_TRUE(NominationIsCleared(name));
  }

  static constexpr int kCommonNodes = 500;
  std::string configuration_;
};

// One story, since its nodes take seconds to make.
TEST_F(RareNode, PodsReachItByANominationWithNoEvictionAndNoneIsLeftBehind) {
  AddNode({"rare", VacantReport({3, 3, 3}), {"runc", "kata"}});
  AddNode({"common-000-full", VacantReport({3})});
  AwaitKnown(*extender, "nodes", kCommonNodes + 2);
  cluster_->Create("/apis/node.k8s.io/v1/runtimeclasses", Yaml("{metadata: {name: kata}, handler: kata}"));
  cluster_->CreatePriorityClass(Yaml("{metadata: {name: rare}, value: 7}"));
  AddPod({.name = "bystander", .cores = 3, .node = "common-000-full"});

  Value important = PodObject({"important", 3, "numa"});
  important.At("spec").At("priorityClassName") = "rare";
  ExpectSentToRareNode(important);
  EXPECT_EQ(NodeOf("bystander"), "common-000-full");
  ExpectSentToRareNode(PodObject({.name = "modest", .alignment = "numa", .best_effort = 3}));
  ExpectSentToRareNode(PodObject({.name = "sandboxed", .runtime_class = "kata"}));

  // The extender cannot see anti-affinity, so it nominates the node in vain. For a pod that may not preempt, the
  // scheduler never clears the field.
  cluster_->Kubectl({"label", "pod", "sandboxed", "shunned=yes"});
  cluster_->CreatePriorityClass(Yaml("{metadata: {name: meek}, value: 0, preemptionPolicy: Never}"));
  Value loner = PodObject({"loner", 3, "numa"});
  loner.At("spec").At("priorityClassName") = "meek";
  loner.At("spec").At("affinity") = Yaml(R"(
podAntiAffinity:
  requiredDuringSchedulingIgnoredDuringExecution:
  - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {shunned: "yes"}}})");
  const double before = Nominations();
  AddPod(loner);
  ASSERT_TRUE(Eventually([&] { return Nominations() > before; }));
  EXPECT_TRUE(NominationIsCleared("loner"));
  EXPECT_THAT(NodeOf("loner"), IsEmpty());
  DeletePod("sandboxed");
  EXPECT_EQ(AwaitNodeOf("loner"), "rare");
  cluster_->StopScheduler();
}

}  // namespace
}  // namespace assay::test
