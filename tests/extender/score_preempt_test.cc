#include "tests/extender/view_fixture.h"

namespace assay::extender {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Pair;
using testing::UnorderedElementsAre;

using Scoring = ViewTest;

class Spreading : public ViewTest {
 protected:
  Spreading() : ViewTest({.strategy = Strategy::kSpread}) {}
};

TEST_F(Scoring, OnlyANodeThatCanGrantBestEffortCoresScores) {
  PutNode({"bare"});
  PutNode({"full", WithHolder(VacantReport({4}), "other", {3}, false)});
  PutNode({"free", VacantReport({4})});
  const Value pod = PodObject({.name = "p", .best_effort = 2});
  EXPECT_THAT(Scores(pod, {"bare", "full", "free"}), ElementsAre(0, 0, testing::Ge(4)));
  EXPECT_THAT(Scores(pod, {"bare", "full"}), Each(0));
  EXPECT_THAT(Scores(PodObject({"ordinary"}), {"bare", "free"}), testing::IsEmpty());
}

TEST_F(Scoring, AlignmentOutweighsPacking) {
  PutNode({"tight", VacantReport({2, 2})});
  PutNode({"roomy", VacantReport({8, 8})});
  EXPECT_EQ(BestNode(PodObject({"p", 2}), {"roomy", "tight"}), "tight");
  EXPECT_EQ(BestNode(PodObject({"p", 3}), {"tight", "roomy"}), "roomy");
}

TEST_F(Spreading, TheEmptiestNodeComesFirst) {
  PutNode({"tight", VacantReport({2, 2})});
  PutNode({"roomy", VacantReport({8, 8})});
  EXPECT_EQ(BestNode(PodObject({"p", 2}), {"tight", "roomy"}), "roomy");
}

TEST_F(Scoring, ARequiredPodAvoidsTakingBestEffortCores) {
  PutNode({"taken", WithHolder(VacantReport({4}), "other", {4}, false)});
  PutNode({"free", VacantReport({16})});
  EXPECT_EQ(BestNode(PodObject({"p", 2}), {"taken", "free"}), "free");
}

TEST_F(Scoring, CoresBesideTheClaimedKindOfDeviceWinAndAreChosen) {
  CoreReport report = VacantReport({4, 8});
  report.devices["gpu"] = CpuSet{1};
  PutNode({"far", WithHolder(report, "other", {0, 7})});
  PutNode({"near", report});
  const kube::ResourceClaim claim = kube::ParseResourceClaim(test::Yaml(R"(
metadata: {namespace: default, name: p-card}
spec: {devices: {requests: [{exactly: {deviceClassName: gpu.assay.node}}]}})"));
  view_.UpdateCache([&claim](Cache& cache) { cache.UpsertClaim(claim.key(), KindsOfClaim(claim)); });
  Value pod = PodObject({"p", 2});
  EXPECT_EQ(BestNode(pod, {"near", "far"}), "far");
  pod.At("spec").At("resourceClaims") = test::Yaml("[{name: card, resourceClaimTemplateName: t}]");
  pod.At("status") = test::Yaml("resourceClaimStatuses: [{name: card, resourceClaimName: p-card}]");
  EXPECT_EQ(BestNode(pod, {"far", "near"}), "near");
  EXPECT_THAT(Bind(pod, "near"), ElementsAre(Pair(1, 2)));
}

TEST_F(Scoring, KnowsTheKindOfDeviceBehindVendorsResources) {
  for (const auto& [resource, kind] : StringMap{{"nvidia.com/mig-1g.5gb", "gpu"},
                                                {"aws.amazon.com/neuroncore", "npu"},
                                                {"habana.ai/gaudi", "npu"},
                                                {"google.com/tpu", "npu"},
                                                {"vpc.amazonaws.com/efa", "rdma"},
                                                {"deviceclass.resource.kubernetes.io/fpga.assay.node", "fpga"},
                                                {"deviceclass.resource.kubernetes.io/mig.nvidia.com", "gpu"},
                                                {"intel.com/sriov_netdevice", ""}}) {
    Value pod = PodObject({"p", 2});
    Value container = pod["spec"]["containers"].items().at(0);
    container.At("resources").At("requests").At(resource) = "1";
    pod.At("spec").At("containers") = Value::List({container});
    const DeviceKinds kinds = ToPodInfo(kube::ParsePod(pod)).devices;
    for (size_t i = 0; i < kinds.size(); ++i) EXPECT_EQ(kinds[i], kAcceleratorKindNames[i] == kind) << resource;
  }
}

TEST_F(Scoring, BestEffortPodsInFlightAreCountedUntilTheirPlaceIsKnown) {
  PutNode({"a", VacantReport({2})});
  PutNode({"b", VacantReport({2})});
  const auto pod = [](const char* name, const char* node = "") {
    return PodObject({.name = name, .best_effort = 2, .node = node});
  };
  EXPECT_EQ(BestNode(pod("first"), {"a", "b"}), "a");
  EXPECT_EQ(BestNode(pod("second"), {"a", "b"}), "b");
  EXPECT_THAT(Scores(pod("third"), {"a", "b"}), Each(0));
  EXPECT_TRUE(Fits(PodObject({"required", 2}), "a"));
  // The scheduler chose otherwise for the first, and the others never came to be bound.
  PutPod(pod("first", "b"));
  now_ += std::chrono::minutes(1);
  Requeued();
  EXPECT_THAT(Scores(pod("fourth"), {"a", "b"}), ElementsAre(testing::Gt(0), 0));
}

// 150 nodes have the pod's cores only across NUMA nodes, and the 150 after them have them on one.
class Shortlisting : public ViewTest {
 protected:
  void PutNodes(std::string_view spec_of_better_ones = "{}") {
    for (int i = 0; i < 300; ++i) {
      names_.push_back(fmt::format("{}-{}", i < 150 ? "apart" : "whole", i));
      Value node = test::NodeObject({names_.back(), i < 150 ? VacantReport({2, 2}) : VacantReport({4})});
      if (i >= 150) node.At("spec") = test::Yaml(spec_of_better_ones);
      UpsertNode(view_, node, interners_);
    }
  }
  // How many nodes of each sort pass.
  std::map<std::string, int> Passing(const Value& pod) {
    const std::vector<std::string_view> nodes(names_.begin(), names_.end());
    const std::vector<NodeStatus> statuses = view_.Filter(InfoOf(pod), nodes, now_);
    std::map<std::string, int> counts;
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (!statuses[i]) ++counts[names_[i].substr(0, 5)];
    }
    return counts;
  }

  std::vector<std::string> names_;
};

TEST_F(Shortlisting, OnlyTheHundredBestNodesPassUnlessThePodHasPreferencesOrItsCoresNone) {
  PutNodes();
  const auto all = ElementsAre(Pair("apart", 150), Pair("whole", 150));
  Value pod = PodObject({"p", 3});
  EXPECT_THAT(Passing(pod), ElementsAre(Pair("whole", 100)));
  EXPECT_THAT(Passing(PodObject({.name = "modest", .best_effort = 3})), ElementsAre(Pair("whole", 100)));
  EXPECT_THAT(Passing(PodObject({.name = "hopeless", .best_effort = 9})), all);
  EXPECT_THAT(Passing(PodObject({"ordinary"})), all);
  pod.At("spec").At("affinity") = test::Yaml(R"(
nodeAffinity:
  preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: Exists}]}}])");
  EXPECT_THAT(Passing(pod), all);
}

TEST_F(Shortlisting, NodesThatTheSchedulerAvoidsDoNotCrowdOutTheOthers) {
  PutNodes("taints: [{key: leaving, effect: PreferNoSchedule}]");
  EXPECT_THAT(Passing(PodObject({"p", 3})), ElementsAre(Pair("apart", 100), Pair("whole", 150)));
}

// Two NUMA nodes of four cores, full of pods of two: a0 and a1 on the first, b0 and b1 on the second.
class Preempting : public ViewTest {
 protected:
  Preempting() {
    PutNode({"n", VacantReport({4, 4})});
    for (const char* name : {"a0", "a1", "b0", "b1"}) PutPod(BoundPod(name, 0));
  }

  static Value BoundPod(const std::string& name, int priority) {
    Value pod =
        PodObject({.name = name, .cores = 2, .priority = priority, .node = "n", .promised_numa_node = name[0] - 'a'});
    pod.At("metadata").At("labels").At("side") = name.substr(0, 1);
    return pod;
  }
  std::optional<Victims> Amend(std::vector<std::string> uids) {
    const std::string_view node = "n";
    return view_.Preempt(InfoOf(preemptor_), {&node, 1}, {{std::move(uids)}}, now_).front();
  }

  Value preemptor_ = PodObject({.name = "vip", .cores = 4, .alignment = "numa", .priority = 10});
};

TEST_F(Preempting, VictimsThatMakeAlignedRoomAreLeftAsTheyAre) {
  EXPECT_EQ(Amend({"b0", "coreless", "b1"}), (Victims{{"b0", "coreless", "b1"}}));
}

TEST_F(Preempting, VictimsThatLieApartAreExchangedForNeighbours) {
  PutPod(BoundPod("a1", 5));
  EXPECT_THAT(Amend({"a0", "b0", "coreless"})->uids, UnorderedElementsAre("b0", "b1", "coreless"));
}

// From Kubernetes 1.38, the scheduler also offers the nodes that only the extender has refused.
TEST_F(Preempting, APodBlockedByAlignmentAloneGetsVictimsThoughTheSchedulerProposesNone) {
  RemovePod(BoundPod("a0", 0));
  RemovePod(BoundPod("b0", 0));
  PutPod(BoundPod("a1", 5));
  ASSERT_FALSE(Fits(preemptor_));
  EXPECT_EQ(Amend({}), (Victims{{"b1"}}));
  PutPod(BoundPod("a1", 10));
  PutPod(BoundPod("b1", 10));
  EXPECT_EQ(Amend({}), std::nullopt);
}

TEST_F(Preempting, AVictimIsNotReprievedIfItMayHaveBeenChosenForSomethingElse) {
  PutPod(BoundPod("a1", 5));
  Value hungry = BoundPod("a0", 0);
  Value container = test::ContainerObject("app", 2, 4);
  container.At("resources").At("requests").At("memory") = "9Gi";
  hungry.At("spec").At("containers") = Value::List({container});
  PutPod(hungry);
  EXPECT_THAT(Amend({"a0", "b0"})->uids, UnorderedElementsAre("a0", "b0", "b1"));
}

TEST_F(Preempting, ANodeIsStruckWhereOnlyEqualsStandInTheWay) {
  PutPod(BoundPod("a1", 10));
  PutPod(BoundPod("b1", 10));
  EXPECT_EQ(Amend({"a0", "b0"}), std::nullopt);
}

TEST_F(Preempting, ANodeIsStruckWhereThePodCouldNeverRun) {
  PutClass("sandbox", "kata");
  preemptor_ = PodObject({.name = "vip", .priority = 10, .runtime_class = "sandbox"});
  EXPECT_EQ(Amend({"a0"}), std::nullopt);
}

TEST_F(Preempting, DisruptionBudgetsAreSparedOrElseCounted) {
  const auto protect = [this](std::string_view side) {
    const auto budget =
        std::make_shared<kube::PodDisruptionBudget>(kube::ParsePodDisruptionBudget(test::Yaml(fmt::format(R"(
metadata: {{namespace: default, name: {0}}}
spec: {{selector: {{matchLabels: {{side: {0}}}}}}}
status: {{disruptionsAllowed: 1}})",
                                                                                                          side))));
    view_.UpdateCache([&budget](Cache& cache) { cache.UpsertDisruptionBudget(budget); });
  };
  PutPod(BoundPod("a1", 5));
  protect("b");
  EXPECT_EQ(Amend({"a0", "b0"}), (Victims{{"a1", "a0"}, 0}));
  protect("a");
  EXPECT_EQ(Amend({"a0", "b0"})->pdb_violations, 1);
}

TEST_F(Preempting, APodWhoseBindIsInDoubtIsNoVictim) {
  PutPod(BoundPod("a1", 10));
  RemovePod(BoundPod("b1", 0));
  const Value doubtful = PodObject({"doubtful", 2});
  PutPod(doubtful);
  ASSERT_TRUE(view_.Reserve(InfoOf(doubtful), "n", {}, now_));
  EXPECT_EQ(Amend({"a0", "b0"}), std::nullopt);
}

TEST_F(Preempting, OfTwoEqualNomineesOneGetsTheRoom) {
  PutNode({"m", VacantReport({4, 2})});
  std::vector<Value> pods = {PodObject({"x", 3, "numa"}), PodObject({"y", 3, "numa"})};
  for (Value& pod : pods) {
    pod.At("status").At("nominatedNodeName") = "m";
    PutPod(pod);
  }
  EXPECT_NE(Fits(pods[0], "m"), Fits(pods[1], "m"));
}

TEST_F(Preempting, TheRoomThatWasMadeIsKeptFromLesserPods) {
  preemptor_.At("status").At("nominatedNodeName") = "n";
  PutPod(preemptor_);
  Value leaving = BoundPod("a1", 0);
  leaving.At("metadata").At("deletionTimestamp") = "2025-01-02T03:04:05Z";
  PutPod(leaving);
  RemovePod(BoundPod("a0", 0));
  EXPECT_FALSE(Fits(PodObject({"lesser", 2})));
  EXPECT_TRUE(Fits(PodObject({.name = "greater", .cores = 2, .priority = 11})));
  RemovePod(leaving);
  RemovePod(BoundPod("b0", 0));
  EXPECT_THAT(Bind(PodObject({"lesser", 2})), ElementsAre(Pair(1, 2)));
  EXPECT_THAT(Bind(preemptor_), ElementsAre(Pair(0, 4)));
}

}  // namespace
}  // namespace assay::extender
