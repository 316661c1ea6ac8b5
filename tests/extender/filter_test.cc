#include "allocator/cores/pod_request.h"
#include "tests/extender/view_fixture.h"

namespace assay::extender {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;
using testing::StartsWith;

using Filtering = ViewTest;
using Counting = ViewTest;
using Requeuing = ViewTest;

TEST_F(Filtering, CoresThatLieApartDoNotServeAnAlignedPod) {
  PutNode({"n", WithHolder(VacantReport({4, 4}), "other", {2, 2})});
  EXPECT_THAT(FilterResult(PodObject({"p", 3, "numa"})),
              AllOf(StartsWith("no_room"), HasSubstr("3 cores on one NUMA node")));
  EXPECT_TRUE(Fits(PodObject({"p", 3})));
  EXPECT_THAT(FilterResult(PodObject({"p", 5, "numa"})), AllOf(StartsWith("too_large"), HasSubstr("more than 4")));
}

TEST_F(Filtering, EachContainerNeedsRoomOfItsOwn) {
  PutNode({"n", WithHolder(VacantReport({4, 4}), "other", {2, 3})});
  Value pod = PodObject({"p", 2, "numa"});
  pod.At("spec").At("containers").Append(test::ContainerObject("second", 2, 4));
  EXPECT_THAT(FilterResult(pod), StartsWith("no_room"));
  PutNode({"n", WithHolder(VacantReport({4, 4}), "other", {2, 2})});
  EXPECT_TRUE(Fits(pod));
}

TEST_F(Filtering, APodWithHundredsOfContainersIsSearchedForOnlyAFewNodesAndStillPlaced) {
  Value pod = PodObject({"p", 2, "numa"});
  pod.At("spec").At("containers").Append(test::ContainerObject("second", 2, 4));
  for (int i = 0; i < 200; ++i)
    pod.At("spec").At("initContainers").Append(test::ContainerObject(fmt::format("i{}", i), 1, 2));
  std::vector<std::string> names;
  for (int taken = 0; taken < 20; ++taken) {
    names.push_back(fmt::format("n{}", taken));
    PutNode({names.back(), WithHolder(VacantReport({24, 24}), "other", {taken, 0})});
  }
  const std::vector<std::string_view> nodes(names.begin(), names.end());
  const std::vector<NodeStatus> statuses = view_.Filter(InfoOf(pod), nodes, now_);
  EXPECT_EQ(std::count(statuses.begin(), statuses.end(), nullptr), 3);
  EXPECT_THAT(Bind(pod, nodes.front()), Not(IsEmpty()));
}

TEST_F(Filtering, OtherResourcesPlayNoPartInAlignment) {
  PutNode({"n", VacantReport({2, 1})});
  Value container = test::ContainerObject("app", 2, 4);
  container.At("resources").At("requests").At("ephemeral-storage") = "1Gi";
  Value pod = PodObject({"p", 2, "numa"});
  pod.At("spec").At("containers") = Value::List({container});
  EXPECT_THAT(Bind(pod), ElementsAre(Pair(0, 2)));
}

TEST_F(Filtering, NamesWhatNoEvictionCouldChange) {
  CoreReport report = VacantReport({4});
  PutNode({"n", report});
  Value pod = PodObject({"p", 2});
  pod.At("metadata").At("annotations").At(kKindAnnotation) = "efficiency";
  EXPECT_THAT(FilterResult(pod), StartsWith("too_large"));
  EXPECT_THAT(FilterResult(PodObject({"p", 2, "100%"})), AllOf(StartsWith("malformed"), Not(HasSubstr("%"))));
  pod = PodObject({"p"});
  pod.At("spec").At("containers") = Value::List({test::ContainerObject("app", 2, 2)});
  EXPECT_THAT(FilterResult(pod), AllOf(StartsWith("cpu_request"), HasSubstr("cpu request of 4")));
  report.namespaces = {"team-*"};
  PutNode({"n", report});
  EXPECT_THAT(FilterResult(PodObject({"p", 2})), StartsWith("namespace"));
  PutNode({"n", CoreReport{.unavailable = "NRI is off"}});
  EXPECT_THAT(FilterResult(PodObject({"p", 2})), AllOf(StartsWith("cores_unavailable"), HasSubstr("NRI is off")));
}

TEST_F(Filtering, AMissingCorruptOrNewerReportRefusesOnlyRequiredCoresAndUnusualHandlers) {
  PutClass("plain", "runc");
  PutClass("sandbox", "kata");
  PutNode({"missing"});
  for (const auto& [name, text] : StringMap{{"corrupt", R"({"v":1,"groups":7)"}, {"newer", "{\"v\":2}"}}) {
    Value node = test::NodeObject({name});
    node.At("metadata").At("annotations").At(kCoresAnnotation) = text;
    UpsertNode(view_, node, interners_);
  }
  for (const std::string_view node : {"missing", "corrupt", "newer", "unheard-of"}) {
    EXPECT_TRUE(Fits(PodObject({"p"}), node));
    EXPECT_TRUE(Fits(PodObject({.name = "p", .best_effort = 2}), node));
    EXPECT_TRUE(Fits(PodObject({.name = "p", .runtime_class = "plain"}), node));
    EXPECT_THAT(FilterResult(PodObject({.name = "p", .runtime_class = "sandbox"}), node),
                StartsWith("handler_unknown"));
    EXPECT_THAT(FilterResult(PodObject({"p", 1}), node), HasSubstr("_report: "));
  }
}

TEST_F(Filtering, APodNeedsItsClasssHandlerNotItsClasssName) {
  PutClass("wasm", "spin");
  PutNode({.name = "n", .handlers = {"runc", "wasm"}});
  PutNode({.name = "m", .handlers = {"spin"}});
  const Value pod = PodObject({.name = "p", .runtime_class = "wasm"});
  EXPECT_THAT(FilterResult(pod), AllOf(StartsWith("handler_missing"), HasSubstr("spin")));
  EXPECT_TRUE(Fits(pod, "m"));
}

TEST_F(Filtering, RequiredCoresAreRefusedUnderAHandlerThatTheNodeCallsASandbox) {
  PutClass("safe", "secure");
  CoreReport report = VacantReport({4});
  report.sandboxed_handlers = {"secure"};
  PutNode({.name = "n", .report = report, .handlers = {"secure"}});
  EXPECT_THAT(FilterResult(PodObject({.name = "p", .cores = 1, .runtime_class = "safe"})), StartsWith("sandboxed"));
  EXPECT_TRUE(Fits(PodObject({.name = "p", .best_effort = 1, .runtime_class = "safe"})));
  EXPECT_TRUE(Fits(PodObject({"p", 1})));
}

TEST_F(Filtering, BestEffortCoresAreThereForARequiredPod) {
  PutNode({"n", WithHolder(VacantReport({4}), "modest", {3}, false)});
  EXPECT_THAT(Bind(PodObject({"p", 4})), ElementsAre(Pair(0, 4)));
}

TEST_F(Counting, BoundPodsCountThoughTheReportIsNeverRefreshed) {
  PutNode({"n", VacantReport({4, 4})});
  EXPECT_THAT(Bind(PodObject({"a", 3, "numa"})), ElementsAre(Pair(0, 3)));
  EXPECT_THAT(Bind(PodObject({"b", 3, "numa"})), ElementsAre(Pair(1, 3)));
  EXPECT_FALSE(Fits(PodObject({"c", 3, "numa"})));
  EXPECT_THAT(Bind(PodObject({"c", 3, "numa"})), IsEmpty());
}

TEST_F(Counting, APodIsCountedOnceFromItsBindToItsReport) {
  PutNode({"n", VacantReport({4})});
  const auto only_two_left = [this] { return Fits(PodObject({"x", 2})) && !Fits(PodObject({"x", 3})); };
  Bind(PodObject({"a", 2}));
  PutPod(PodObject({"a", 2}));
  EXPECT_TRUE(only_two_left()) << "after older news from the watch";
  PutPod(PodObject({.name = "a", .cores = 2, .node = "n", .promised_numa_node = 0}));
  EXPECT_TRUE(only_two_left());
  PutNode({"n", WithHolder(VacantReport({4}), "a", {2})});
  EXPECT_TRUE(only_two_left());
}

TEST_F(Counting, AReplacementGetsExactlyTheCoresThatWereFreed) {
  CoreReport report = VacantReport({2, 2, 2, 2});
  for (int i = 0; i < 4; ++i) {
    CoreCounts cores(4);
    cores[i] = 2;
    report = WithHolder(report, fmt::format("p{}", i), cores);
  }
  PutNode({"n", report});
  EXPECT_FALSE(Fits(PodObject({"new", 2})));
  RemovePod(PodObject({.name = "p2", .cores = 2, .node = "n"}));
  EXPECT_THAT(Bind(PodObject({"new", 2})), ElementsAre(Pair(2, 2)));
  EXPECT_FALSE(Fits(PodObject({"more", 1})));
}

TEST_F(Counting, AFinishedPodHoldsNothingWhetherOrNotTheNodeHasSaidSo) {
  for (const CoreReport& report : {VacantReport({4}), WithHolder(VacantReport({4}), "job", {4})}) {
    PutNode({"n", report});
    Value job = PodObject({.name = "job", .cores = 4, .node = "n"});
    PutPod(job);
    EXPECT_FALSE(Fits(PodObject({"p", 1})));
    job.At("status").At("phase") = "Succeeded";
    PutPod(job);
    EXPECT_TRUE(Fits(PodObject({"p", 4})));
  }
}

TEST_F(Counting, APodsShareOutlastsItsInitContainer) {
  Value pod = PodObject({.name = "a", .cores = 2, .node = "n"});
  pod.At("spec").At("initContainers").Append(test::ContainerObject("init", 1, 2));
  pod.At("status") = test::Yaml("{phase: Running, initContainerStatuses: [{state: {terminated: {exitCode: 0}}}]}");
  PutPod(pod);
  for (const int reported : {0, 2}) {
    PutNode({"n", WithHolder(VacantReport({4}), "a", {reported})});
    EXPECT_TRUE(Fits(PodObject({"p", 2})));
    EXPECT_FALSE(Fits(PodObject({"p", 3})));
  }
}

TEST_F(Counting, PodsThatAskOnlyInInitContainersAreEachCountedByUid) {
  PutNode({"n", VacantReport({5})});
  for (const char* uid : {"one", "two"}) {
    Value pod = PodObject({"same-name"});
    pod.At("metadata").At("uid") = uid;
    pod.At("spec").At("initContainers").Append(test::ContainerObject("init", 2, 4));
    EXPECT_THAT(Bind(pod), ElementsAre(Pair(0, 2)));
  }
  EXPECT_FALSE(Fits(PodObject({"p", 2})));
}

TEST_F(Counting, AListFreesWhatItLacksButNotAPodAssumedSinceItBegan) {
  PutNode({"n", WithHolder(VacantReport({4}), "gone", {2})});
  PutPod(PodObject({.name = "gone", .cores = 2, .node = "n"}));
  view_.UpdateCache(&Cache::BeginPodList);
  Bind(PodObject({"young", 1}));
  view_.UpdateCache(&Cache::EndPodList);
  EXPECT_TRUE(Fits(PodObject({"p", 3})));
  EXPECT_FALSE(Fits(PodObject({"p", 4})));
}

TEST_F(Counting, AnAssumedPodStaysWhereItIsForAMinute) {
  PutNode({"n", VacantReport({4})});
  ASSERT_TRUE(view_.Reserve(InfoOf(PodObject({"a", 4})), "n", {}, now_));
  EXPECT_TRUE(Fits(PodObject({"a", 4})));
  PutNode({"m", VacantReport({4})});
  EXPECT_THAT(Bind(PodObject({"a", 4}), "m"), IsEmpty()) << "a retry must not move it";
  EXPECT_FALSE(Fits(PodObject({"b", 4})));
  now_ += std::chrono::seconds(61);
  EXPECT_THAT(Requeued(), ElementsAre("b"));
}

TEST_F(Counting, APromiseStandsThoughAStaleReportShowsItsCoresTaken) {
  PutNode({"n", WithHolder(VacantReport({3}), "left-unseen", {2})});
  PutPod(PodObject({.name = "a", .cores = 3, .node = "n", .promised_numa_node = 0}));
  EXPECT_FALSE(Fits(PodObject({"p", 1})));
}

TEST_F(Requeuing, APodIsRequeuedOnceWhenANodeThatRefusedItHasRoom) {
  PutNode({"n", WithHolder(VacantReport({4}), "other", {3})});
  PutNode({"not-offered", WithHolder(VacantReport({4}), "other", {3})});
  ASSERT_FALSE(Fits(PodObject({"p", 3})));
  PutNode({"n", WithHolder(VacantReport({4}), "other", {2})});
  PutNode({"not-offered", VacantReport({4})});
  EXPECT_THAT(Requeued(), IsEmpty());
  PutNode({"n", VacantReport({4})});
  EXPECT_THAT(Requeued(), ElementsAre("p"));
  EXPECT_THAT(Requeued(), IsEmpty());
}

TEST_F(Requeuing, OneFreePlaceRequeuesAFewPodsAndTheMostImportantFirst) {
  PutNode({"n", WithHolder(VacantReport({2}), "other", {2})});
  for (int i = 0; i < 100; ++i)
    ASSERT_FALSE(Fits(PodObject({.name = fmt::format("p{}", i), .cores = 2, .priority = i})));
  PutNode({"n", VacantReport({2})});
  EXPECT_THAT(Requeued(), ElementsAre("p99", "p98", "p97", "p96"));
}

TEST_F(Requeuing, APodIsRequeuedWhenItsNodeOrItsClassBecomesKnown) {
  ASSERT_FALSE(Fits(PodObject({"early", 1})));
  ASSERT_THAT(FilterResult(PodObject({.name = "classy", .runtime_class = "c"})), HasSubstr("no RuntimeClass c"));
  PutNode({"n", VacantReport({4})});
  EXPECT_THAT(Requeued(), ElementsAre("early"));
  PutClass("c", "runc");
  EXPECT_THAT(Requeued(), ElementsAre("classy"));
}

TEST(Syncing, OnlyPodsThatAskForSomethingWaitForTheLists) {
  ClusterView view({});
  const std::vector<std::string_view> nodes = {"n"};
  const PodInfo classy = InfoOf(PodObject({.name = "classy", .runtime_class = "c"}));
  EXPECT_EQ(view.Filter(InfoOf(PodObject({"p"})), nodes, {}).at(0), nullptr);
  EXPECT_THAT(view.Filter(classy, nodes, {}).at(0)->message(), HasSubstr("still reading"));
  for (const SyncedResource resource :
       {SyncedResource::kNodes, SyncedResource::kPods, SyncedResource::kRuntimeClasses}) {
    EXPECT_FALSE(view.synced());
    view.MarkSynced(resource);
  }
  EXPECT_EQ(view.TakePodsToRequeue({}).size(), 1);
}

}  // namespace
}  // namespace assay::extender
