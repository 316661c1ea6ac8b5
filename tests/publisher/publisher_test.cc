#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "agent/plan/cluster_inputs.h"
#include "lib/base/json.h"
#include "lib/base/names.h"
#include "publisher/node_diff.h"
#include "publisher/node_plan.h"
#include "publisher/slices.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

kube::Node Apply(const kube::Node& node, const DesiredNode& desired_node) {
  return PlanNode(node, desired_node, {}, WallClock::now()).target;
}

DesiredNode Labels(Entries labels, OriginSet incomplete_sources = {}) {
  return {.desired = {.labels = std::move(labels), .incomplete_sources = std::move(incomplete_sources)}};
}

TEST(NodePlan, RemovesOnlyWhatItOwnsAndKnowsToBeGone) {
  kube::Node node{{.labels = {{"theirs", "1"}}}};
  node = Apply(node, Labels({{"a", {"1", "pci"}}, {"b", {"1", "rule/x/y"}}, {"c", {"1", "cpu"}}}));
  node = Apply(node, Labels({}, {.origins = {"pci"}, .parents = {"rule"}}));
  EXPECT_EQ(node.labels, (StringMap{{"theirs", "1"}, {"a", "1"}, {"b", "1"}}));
  EXPECT_EQ(Apply(node, {}), (kube::Node{{.labels = {{"theirs", "1"}}}}));
}

TEST(NodePlan, AnOverrideStaysWhileItsOriginCannotAnswer) {
  const kube::Node node = Apply({}, Labels({{"a", {"override", "rule/x/y"}}}));
  EXPECT_EQ(Apply(node, Labels({{"a", {"default", "nfd/cpu"}}}, {.parents = {"rule"}})), node);
  EXPECT_EQ(Apply(node, Labels({{"a", {"default", "nfd/cpu"}}})).labels.at("a"), "default");
}

TEST(NodePlan, ExcludingALabelRemovesItEvenWhileItsOriginCannotAnswer) {
  DesiredNode desired_node = Labels({}, {.parents = {"rule"}});
  desired_node.settings = LabelSettings{.filter = {.exclude = {"a*"}}};
  EXPECT_EQ(Apply(Apply({}, Labels({{"ab", {"1", "rule/x/y"}}, {"b", {"1", "rule/x/y"}}})), desired_node).labels,
            (StringMap{{"b", "1"}}));
}

TEST(NodePlan, LeavesAVendorsLabelToItsLabellerOnceThatPublishesThroughNfd) {
  const DesiredNode desired_node = Labels({{"nvidia.com/gpu.product", {"T4", "accelerators"}}});
  kube::Node node = Apply({}, desired_node);
  node.labels["nvidia.com/gpu.product"] = "T4-SHARED";
  node.annotations["nfd.node.kubernetes.io/feature-labels"] = "nvidia.com/gpu.product";
  node = Apply(node, desired_node);
  EXPECT_EQ(node.labels.at("nvidia.com/gpu.product"), "T4-SHARED");
  EXPECT_THAT(PlanNode(node, desired_node, {}, WallClock::now()).problems, IsEmpty());
}

TEST(NodePlan, LeavesAnothersKeyAloneAndSaysSo) {
  const kube::Node node{{.labels = {{"x.io/differs", "theirs"}, {"x.io/equal", "1"}}}};
  const NodePlan plan =
      PlanNode(node, Labels({{"x.io/differs", {"ours", "file/f"}}, {"x.io/equal", {"1", "file/f"}}}), {}, {});
  EXPECT_EQ(plan.target.labels, node.labels);
  EXPECT_EQ(plan.owned, Ownership());
  ASSERT_EQ(plan.problems.size(), 1U);
  EXPECT_THAT(plan.problems[0].message, HasSubstr("label x.io/differs is \"theirs\", set by someone else"));
}

TEST(NodePlan, RecoversFromALostOrDamagedRecord) {
  const DesiredNode desired_node = Labels({{"assay.node/a", {"1", "cpu"}}, {"x.io/b", {"1", "file/f"}}});
  const NodePlan first = PlanNode({}, desired_node, {}, {});
  kube::Node damaged = first.target;
  damaged.annotations["assay.node/owned"] = "{\"vers";
  EXPECT_EQ(Apply(damaged, desired_node), first.target);
  damaged.annotations.clear();
  EXPECT_EQ(PlanNode(damaged, desired_node, first.owned, {}).target, first.target);
  EXPECT_EQ(PlanNode(damaged, desired_node, {}, {}).owned.labels, (StringMap{{"assay.node/a", "cpu"}}));
}

TEST(Ownership, VersionOneKeepsItsSpellingAndLaterVersionsOpen) {
  const Ownership owned{.labels = {{"a", "cpu"}, {"b", "cpu"}}, .taints = {{"t:NoSchedule", "rule/x/y"}}};
  EXPECT_EQ(FormatOwnership(owned),
            R"({"version":1,"labels":{"cpu":["a","b"]},"taints":{"rule/x/y":["t:NoSchedule"]}})");
  EXPECT_EQ(Must(ParseOwnership(
                R"({"version":2,"new":1,"labels":{"cpu":["a","b"]},"taints":{"rule/x/y":["t:NoSchedule"]}})")),
            owned);
}

TEST(NodePlan, AdoptsWhatNfdListsAndDisarmsItsPrune) {
  const kube::Node node{
      {.labels = {{"feature.node.kubernetes.io/kept", "old"}, {"x.io/stale", "1"}, {"x.io/unlisted", "1"}},
       .annotations = {{"nfd.node.kubernetes.io/feature-labels", "kept,x.io/stale"},
                       {"nfd.node.kubernetes.io/taints", "x.io/t=v:NoSchedule"}}},
      {.taints = {{"x.io/t", "v", "NoSchedule"}}}};
  DesiredNode desired_node =
      Labels({{"feature.node.kubernetes.io/kept", {"new", "nfd/cpu"}}}, {.origins = {"adopted"}});
  desired_node.adopt_from_nfd = "";
  const kube::Node waiting = Apply(node, desired_node);
  EXPECT_EQ(waiting.labels,
            (StringMap{{"feature.node.kubernetes.io/kept", "new"}, {"x.io/stale", "1"}, {"x.io/unlisted", "1"}}));
  EXPECT_EQ(waiting.spec.taints, node.spec.taints);
  EXPECT_THAT(waiting.annotations, ElementsAre(testing::Key("assay.node/owned")));
  desired_node.desired.incomplete_sources = {};
  const kube::Node settled = Apply(waiting, desired_node);
  EXPECT_EQ(settled.labels, (StringMap{{"feature.node.kubernetes.io/kept", "new"}, {"x.io/unlisted", "1"}}));
  EXPECT_THAT(settled.spec.taints, IsEmpty());
}

TEST(NodePlan, TheStartupTaintGoesOnlyWhenReadyAndWaitingNeverUnreadies) {
  const kube::Node node{{}, {.taints = {{"start", "", "NoSchedule"}, {"other", "", "NoSchedule"}}}};
  const auto in_state = [](Readiness::State state) {
    return DesiredNode{.readiness = Readiness{state, "m"}, .startup_taint = "start"};
  };
  EXPECT_EQ(Apply(node, in_state(Readiness::State::kWaiting)).spec.taints, node.spec.taints);
  EXPECT_EQ(Apply(node, in_state(Readiness::State::kFailing)).spec.taints, node.spec.taints);
  const kube::Node ready = Apply(node, in_state(Readiness::State::kReady));
  EXPECT_THAT(ready.spec.taints, ElementsAre(node.spec.taints[1]));
  EXPECT_EQ(Apply(ready, in_state(Readiness::State::kWaiting)), ready);
  EXPECT_EQ(Apply(ready, in_state(Readiness::State::kFailing)).status.conditions.at(0).reason, "ProbeFailed");
}

TEST(NodePatch, ATaintStaysRecordedUntilTheWriteThatRemovesIt) {
  const kube::Node node =
      Apply({}, {.desired = {.taints = {{"t:NoSchedule", {"", "rule/x/y"}}}}, .readiness = Readiness()});
  const auto patch = NextPatch(node, Apply(node, {}), "");
  EXPECT_EQ(patch->subresource, "status");
  EXPECT_FALSE(patch->body["metadata"].Has("annotations")) << ToJson(patch->body);
}

TEST(NodePlan, AnyHistorySettlesInOneStepAndPrunesToTheStart) {
  std::mt19937 random(1);
  const auto pick = [&random](std::string_view stem) { return fmt::format("{}{}", stem, random() % 4); };
  for (int round = 0; round < 200; ++round) {
    const kube::Node start{{.labels = {{pick("k"), pick("")}}},
                           {.taints = {{pick("k"), pick(""), "NoSchedule"}}},
                           {.capacity = {{"cpu", "1"}}}};
    kube::Node node = start;
    for (int step = 0; step < 8; ++step) {
      DesiredNode desired_node{.instance = step % 2 == 0 ? "" : "second",
                               .desired = {.incomplete_sources = {.origins = {pick("o")}}},
                               .readiness = Readiness()};
      for (Entries* entries :
           {&desired_node.desired.labels, &desired_node.desired.annotations, &desired_node.desired.resources}) {
        (*entries)[pick("k")] = {pick(""), pick("o")};
      }
      desired_node.desired.taints[pick("k") + ":NoSchedule"] = {pick(""), pick("o")};
      node = Apply(node, desired_node);
      ASSERT_EQ(Apply(node, desired_node), node);
    }
    ASSERT_EQ(Apply(Apply(node, {}), {.instance = "second"}), start);
  }
}

TEST(ClusterInputs, OnlyTheKernelVersionIsKeptOfAnObjectOfNfdsWorker) {
  const NodeFeature object = ParseNodeFeatureObject(Must(ParseJson(R"({
      "metadata": {"name": "n", "namespace": "nfd", "annotations": {"nfd.node.kubernetes.io/worker.version": "v1"}},
      "spec": {"labels": {"a": "b"}, "features": {"attributes": {
          "kernel.config": {"elements": {"X86": "y"}}, "kernel.version": {"elements": {"full": "5.4"}}}}}})",
                                                                   "object")));
  EXPECT_THAT(object.labels, IsEmpty());
  EXPECT_THAT(object.features.attributes, ElementsAre(testing::Key("kernel.version")));
  Features probed;
  probed.attributes["kernel.version"]["full"] = "6.1";
  EXPECT_THAT(MergeNodeFeatures({object}, probed, {}).problems,
              ElementsAre(testing::Field(&Problem::message, HasSubstr(R"(it has kernel "5.4")"))));
}

TEST(Slices, ALargePoolIsSplitAndComparedByValue) {
  std::vector<kube::Device> devices;
  devices.reserve(300);
  for (int i = 0; i < 300; ++i)
    devices.push_back({fmt::format("d-{}", i), {{"n", int64_t{i}}}, {{"memory", "1024Mi"}}});
  const std::vector<kube::ResourceSlice> wanted = MakeSlices(std::string(253, 'n'), "uid", devices);
  ASSERT_EQ(wanted.size(), 3U);
  EXPECT_TRUE(IsDnsSubdomain(wanted[2].name));
  std::vector<kube::ResourceSlice> published(3);
  std::ranges::transform(wanted, published.begin(),
                         [](const kube::ResourceSlice& slice) { return kube::ParseResourceSlice(ToValue(slice)); });
  published[0].devices[0].capacities["memory"] = "1Gi";
  EXPECT_TRUE(SamePool(published, wanted));
  published[1].pool.generation = 7;
  EXPECT_FALSE(SamePool(published, wanted));
}

}  // namespace
}  // namespace assay::test
