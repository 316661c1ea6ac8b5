#include "extender/scheduler/nominator.h"
#include "lib/base/json.h"
#include "tests/extender/view_fixture.h"

namespace assay::extender {
namespace {

using std::chrono::seconds;
using test::Yaml;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

Value WithNominatedNode(Value pod, const std::string& in_status, const std::string& in_annotation) {
  pod.At("status").At("nominatedNodeName") = in_status;
  if (!in_annotation.empty()) pod.At("metadata").At("annotations").At(kNominatedNodeAnnotation) = in_annotation;
  return pod;
}

// The scheduler's sample is a hundred nodes, none with three cores on one NUMA node.
class Nominating : public ViewTest {
 protected:
  Nominating() {
    for (int i = 0; i < 100; ++i) sample_.push_back(fmt::format("sampled-{}", i));
    for (const std::string& name : sample_) PutNode({name, VacantReport({2, 2}), {"runc"}});
  }

  // How many nodes of the sample pass.
  int64_t Offer(const Value& pod) {
    const std::vector<std::string_view> nodes(sample_.begin(), sample_.end());
    std::vector<NodeStatus> statuses = view_.Filter(InfoOf(pod), nodes, now_);
    view_.LookBeyondSample(InfoOf(pod), kube::ParsePod(pod), nodes, statuses, now_);
    return std::ranges::count(statuses, NodeStatus());
  }
  std::string NodeFor(const Value& pod) {
    Offer(pod);
    return view_.FindNomination(InfoOf(pod).key).node;
  }
  // The scheduler has tried the extender's node, which has failed.
  std::string NodeAfter(const std::string& failed) { return NodeFor(WithNominatedNode(aligned_, failed, failed)); }
  void PutRareNode(const std::string& name, std::string_view spec = "{}") {
    Value node = test::NodeObject({.name = name, .report = VacantReport({3}), .labels = {{"pool", name}}});
    node.At("spec") = Yaml(spec);
    UpsertNode(view_, node, interners_);
  }
  bool MayPreempt() {
    PutNode({"busy", VacantReport({3})});
    PutPod(PodObject({.name = "victim", .cores = 3, .priority = -1, .node = "busy"}));
    const std::string_view node = "busy";
    return view_.Preempt(InfoOf(aligned_), {&node, 1}, {{{"victim"}}}, now_).front().has_value();
  }

  std::vector<std::string> sample_;
  Value aligned_ = PodObject({"p", 3, "numa"});
};

TEST_F(Nominating, APodIsSentToTheNodeThatTheSampleLacks) {
  EXPECT_EQ(NodeFor(aligned_), "");
  EXPECT_THAT(view_.TakeChangedNominations(), IsEmpty());
  PutRareNode("rare");
  EXPECT_THAT(Requeued(), ElementsAre("p"));
  EXPECT_EQ(NodeFor(aligned_), "rare");
  EXPECT_EQ(view_.TakeChangedNominations().size(), 1);
  EXPECT_EQ(NodeFor(PodObject({"small", 2, "numa"})), "");

  PutClass("sandbox", "kata");
  PutNode({.name = "with-kata", .handlers = {"kata"}});
  EXPECT_EQ(NodeFor(PodObject({.name = "sandboxed", .runtime_class = "sandbox"})), "with-kata");
}

TEST_F(Nominating, FewerThanAHundredNodesAreAllThatPassTheSchedulersOwnFilters) {
  PutRareNode("rare");
  sample_.pop_back();
  EXPECT_EQ(NodeFor(aligned_), "");
}

TEST_F(Nominating, ANodeThatTheSchedulerWouldRefuseIsPassedOver) {
  PutRareNode("cordoned", "unschedulable: true");
  PutRareNode("tainted", "taints: [{key: a, effect: NoSchedule}]");
  PutRareNode("crowded");
  Value hungry = PodObject({.name = "hungry", .node = "crowded"});
  hungry.At("spec").At("containers") = Value::List({test::ContainerObject("app", 0, 507)});
  PutPod(hungry);
  EXPECT_EQ(NodeFor(aligned_), "");
  RemovePod(hungry);
  EXPECT_EQ(NodeFor(aligned_), "crowded");

  aligned_.At("spec").At("nodeSelector") = Yaml("pool: tainted");
  EXPECT_EQ(NodeFor(aligned_), "");
  aligned_.At("spec").At("tolerations") = Yaml("[{key: a, operator: Exists}]");
  EXPECT_EQ(NodeFor(aligned_), "tainted");
  aligned_.At("spec").At("affinity") = Yaml(R"(
nodeAffinity:
  requiredDuringSchedulingIgnoredDuringExecution:
    nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: DoesNotExist}]}])");
  EXPECT_EQ(NodeFor(aligned_), "");
}

TEST_F(Nominating, AResourceThatTheSampledNodesLackTooRulesNoNodeOut) {
  PutRareNode("rare");
  Value container = test::ContainerObject("app", 3, 6);
  container.At("resources").At("requests").At("deviceclass.resource.kubernetes.io/gpu") = "1";
  aligned_.At("spec").At("containers") = Value::List({container});
  EXPECT_EQ(NodeFor(aligned_), "rare");
}

TEST_F(Nominating, ANodeThatThePodMayNotUseDoesNotRequeueIt) {
  ASSERT_EQ(NodeFor(aligned_), "");
  PutRareNode("rare", "unschedulable: true");
  EXPECT_THAT(Requeued(), IsEmpty());
  PutRareNode("rare");
  EXPECT_THAT(Requeued(), ElementsAre("p"));
}

TEST_F(Nominating, ABurstIsSentToANodeOnlyAsFarAsItHasRoom) {
  PutNode({"rare", VacantReport({4, 4})});
  EXPECT_EQ(NodeFor(PodObject({"a", 3, "numa"})), "rare");
  EXPECT_EQ(NodeFor(PodObject({"b", 3, "numa"})), "rare");
  EXPECT_EQ(NodeFor(PodObject({"c", 3, "numa"})), "");
  EXPECT_EQ(NodeFor(PodObject({"a", 3, "numa"})), "rare");

  PutClass("sandbox", "kata");
  PutNode({.name = "with-kata", .handlers = {"kata"}});
  const auto sandboxed = [this](const std::string& name) {
    Value pod = PodObject({.name = name, .runtime_class = "sandbox"});
    pod.At("spec").At("containers") = Value::List({test::ContainerObject("app", 0, 300)});
    PutPod(pod);
    return pod;
  };
  EXPECT_EQ(NodeFor(sandboxed("x")), "with-kata");
  EXPECT_EQ(NodeFor(sandboxed("y")), "");
  RemovePod(sandboxed("x"));
  EXPECT_EQ(NodeFor(sandboxed("y")), "with-kata");
}

TEST_F(Nominating, ItMovesOnFromANodeThatFailsAndTriesItAgainLater) {
  PutRareNode("first");
  PutRareNode("second");
  Requeued();
  ASSERT_EQ(NodeFor(aligned_), "first");
  EXPECT_EQ(NodeFor(aligned_), "first") << "the scheduler has yet to see the nomination";
  EXPECT_EQ(NodeAfter("first"), "second");
  EXPECT_EQ(NodeAfter("second"), "");
  EXPECT_EQ(NodeFor(aligned_), "");
  EXPECT_THAT(Requeued(), IsEmpty());
  now_ += seconds(5);
  EXPECT_THAT(Requeued(), ElementsAre("p"));
  EXPECT_EQ(NodeFor(aligned_), "first");
}

TEST_F(Nominating, ItPausesAfterTwentyFailures) {
  for (int i = 0; i < 30; ++i) PutRareNode(fmt::format("rare-{}", i));
  StringSet tried;
  for (std::string node = NodeFor(aligned_); !node.empty(); node = NodeAfter(node))
    ASSERT_TRUE(tried.insert(node).second);
  EXPECT_EQ(tried.size(), 20);
}

TEST_F(Nominating, ANominationEndsWhenThePodIsBoundOrNothingComesOfIt) {
  PutRareNode("rare");
  const PodKey key = InfoOf(aligned_).key;
  ASSERT_EQ(NodeFor(aligned_), "rare");
  view_.TakeChangedNominations();
  now_ += seconds(61);
  Requeued();
  EXPECT_EQ(view_.FindNomination(key).node, "");
  EXPECT_EQ(view_.TakeChangedNominations().size(), 1);
  ASSERT_EQ(NodeFor(aligned_), "rare");
  PutPod(PodObject({.name = "p", .cores = 3, .node = "rare"}));
  EXPECT_EQ(view_.FindNomination(key).node, "");
}

TEST_F(Nominating, APodThatTheSchedulerHasNominatedIsLeftAlone) {
  PutRareNode("rare");
  EXPECT_EQ(NodeFor(WithNominatedNode(aligned_, "busy", "")), "");
  EXPECT_EQ(NodeFor(WithNominatedNode(aligned_, "busy", "rare")), "");
}

TEST_F(Nominating, APodPreemptsOnlyOnceItsNominationHasHadItsChance) {
  PutRareNode("rare");
  Requeued();
  ASSERT_EQ(NodeFor(aligned_), "rare");
  EXPECT_FALSE(MayPreempt());
  now_ += seconds(6);
  EXPECT_THAT(Requeued(), Contains("p"));
  ASSERT_EQ(NodeFor(aligned_), "rare");
  EXPECT_TRUE(MayPreempt());
  EXPECT_TRUE(view_.FindNomination(InfoOf(aligned_).key).left_to_scheduler);
  EXPECT_EQ(NodeFor(aligned_), "");
}

TEST_F(Nominating, ABestEffortPodWaitsOnlyBrieflyAndOnlyForANodeThatHasItsCores) {
  const Value pod = PodObject({.name = "p", .alignment = "numa", .best_effort = 3});
  EXPECT_EQ(Offer(pod), 100);
  PutRareNode("rare");
  EXPECT_EQ(Offer(PodObject({.name = "small", .best_effort = 2})), 100);
  EXPECT_EQ(Offer(pod), 0);
  EXPECT_EQ(NodeFor(pod), "rare");
  EXPECT_EQ(Offer(PodObject({.name = "rival", .alignment = "numa", .best_effort = 3})), 100);
  now_ += seconds(6);
  EXPECT_THAT(Requeued(), ElementsAre("p"));
  EXPECT_EQ(Offer(pod), 100);
}

TEST_F(Nominating, ABestEffortPodWhoseNodeFailsIsPlacedAtOnce) {
  const Value pod = PodObject({.name = "p", .alignment = "numa", .best_effort = 3});
  PutRareNode("rare");
  ASSERT_EQ(Offer(pod), 0);
  EXPECT_EQ(Offer(WithNominatedNode(pod, "rare", "rare")), 100);
}

TEST(NodeRequestsTest, FollowsPodsThroughNominationBindingResizingAndLists) {
  NodeRequests requests;
  requests.Nominate(1, "a");
  requests.UpsertPod(1, "", {{"cpu", 5}});
  requests.UpsertPod(2, "a", {{"cpu", 2}});
  EXPECT_EQ(requests.Requested("a", "cpu"), 7);
  requests.UpsertPod(1, "b", {{"cpu", 5}});
  requests.Nominate(1, "");
  requests.UpsertPod(2, "a", {{"cpu", 3}});
  EXPECT_EQ(requests.Requested("a", "cpu"), 3);
  EXPECT_EQ(requests.Requested("b", "cpu"), 5);
  requests.BeginPodList();
  requests.UpsertPod(2, "a", {{"cpu", 3}});
  requests.EndPodList();
  EXPECT_EQ(requests.Requested("a", "cpu"), 3);
  EXPECT_EQ(requests.Requested("b", "cpu"), 0);
}

// The status part of the patch as JSON, or "no write".
std::string StatusPatchFor(const std::string& in_status, const std::string& in_annotation, const Nomination& wanted,
                           const std::string& bound_to = "") {
  Value pod = WithNominatedNode(PodObject({.name = "p", .node = bound_to}), in_status, in_annotation);
  pod.At("metadata").At("resourceVersion") = "7";
  const std::optional<Value> patch = PlanNominationPatch(kube::ParsePod(pod), wanted, {});
  if (!patch) return "no write";
  EXPECT_EQ((*patch)["metadata"]["resourceVersion"].text(), "7");
  EXPECT_EQ((*patch)["metadata"]["annotations"][kNominatedNodeAnnotation], (*patch)["status"]["nominatedNodeName"]);
  return ToJson((*patch)["status"]);
}

TEST(NominationPatch, SetsMovesAndClearsTheExtendersOwnNomination) {
  EXPECT_EQ(StatusPatchFor("", "", {"a"}), R"({"nominatedNodeName":"a"})");
  EXPECT_EQ(StatusPatchFor("", "a", {"a"}), R"({"nominatedNodeName":"a"})");
  EXPECT_EQ(StatusPatchFor("a", "a", {"a"}), "no write");
  EXPECT_EQ(StatusPatchFor("a", "a", {"b"}), R"({"nominatedNodeName":"b"})");
  EXPECT_EQ(StatusPatchFor("a", "a", {}), R"({"nominatedNodeName":null})");
  EXPECT_EQ(StatusPatchFor("a", "a", {"a"}, "a"), R"({"nominatedNodeName":null})");
  EXPECT_EQ(StatusPatchFor("", "", {}), "no write");
}

TEST(NominationPatch, NeverTouchesTheSchedulersNomination) {
  EXPECT_EQ(StatusPatchFor("theirs", "", {"a"}), "no write");
  EXPECT_EQ(StatusPatchFor("theirs", "", {}, "theirs"), "no write");
  EXPECT_EQ(StatusPatchFor("theirs", "a", {"b"}), "null");
  EXPECT_EQ(StatusPatchFor("a", "a", {.left_to_scheduler = true}), "null");
}

}  // namespace
}  // namespace assay::extender
