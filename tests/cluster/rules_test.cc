#include <mutex>

#include "lib/base/json.h"
#include "lib/base/timestamp.h"
#include "lib/kube/api/node.h"
#include "lib/kube/informer.h"
#include "probes/nfd/local_files.h"
#include "tests/cluster/daemon_fixture.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

// Every state of a Node that a watch shows.
class NodeHistory {
 public:
  NodeHistory(const ControlPlane& cluster, const std::string& node)
      : client_(Must(kube::LoadKubeconfig({cluster.kubeconfig()}))),
        informer_(client_, kube::Nodes().Named(node), [this](const Value& object) { return Keep(object); }, [] {}) {
    Eventually([this] { return !States().empty(); });
  }

  std::vector<kube::Node> States() {
    const std::scoped_lock lock(mutex_);
    return states_;
  }

  // Up to the first state that has the label `last`.
  void ExpectAlways(const StringMap& labels, const std::string& last) {
    ASSERT_TRUE(Eventually([&] { return States().back().labels.contains(last); }));
    for (const kube::Node& state : States())
      EXPECT_THAT(state.labels, testing::IsSupersetOf(labels)) << state.resource_version;
  }

 private:
  bool Keep(const Value& object) {
    const std::scoped_lock lock(mutex_);
    states_.push_back(kube::ParseNode(object));
    return true;
  }

  std::mutex mutex_;
  std::vector<kube::Node> states_;
  kube::Client client_;
  kube::Informer<bool> informer_;
};

using ClusterRules = DaemonTest;

TEST_F(ClusterRules, ANodeIsTakenOverFromNfdWithNoLabelEverAbsent) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  Configure("nfd: {gracePeriod: 0, master: {enableTaints: true}}");
  WriteFeatures("gfd", "nvidia.com/gpu.count=1\n");
  ApplyNodeFeature("vendor", "{labels: {x.io/reported: 'yes'}}");
  ApplyRules("takeover",
             R"([{name: r, labels: {by-rule: "true"}, annotations: {note: hello}, extendedResources: {x.io/keys: "4"},
      taints: [{key: x.io/gpu, value: t4, effect: NoSchedule}],
      matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: In, value: [10de]}}}]}])");
  const StringMap kept = {{"feature.node.kubernetes.io/pci-0302_10de.present", "true"},
                          {"feature.node.kubernetes.io/kernel-version.major", "6"},
                          {"feature.node.kubernetes.io/by-rule", "true"},
                          {"nvidia.com/gpu.count", "1"},
                          {"x.io/reported", "yes"}};
  Value left_by_nfd =
      Yaml(R"({spec: {taints: [{key: x.io/gpu, value: t4, effect: NoSchedule}]}, metadata: {annotations: {
      feature.node.kubernetes.io/note: hello, nfd.node.kubernetes.io/feature-annotations: note,
      nfd.node.kubernetes.io/feature-labels: "by-rule,kernel-version.major,nvidia.com/gpu.count,pci-0302_10de.present,memory-swap,x.io/reported",
      nfd.node.kubernetes.io/extended-resources: x.io/keys, nfd.node.kubernetes.io/taints: "x.io/gpu=t4:NoSchedule"}}})");
  left_by_nfd.At("metadata").At("labels") = kept;
  left_by_nfd.At("metadata").At("labels").At("feature.node.kubernetes.io/memory-swap") = "true";
  cluster_->MergePatch(NodePath(), left_by_nfd);
  cluster_->MergePatch(NodePath() + "/status",
                       Yaml("{status: {capacity: {x.io/keys: '4'}, allocatable: {x.io/keys: '4'}}}"));

  const std::string diff = Assay({"diff"}).output;
  std::vector<std::string_view> losses = Lines(diff);
  std::erase_if(losses,
                [](std::string_view line) { return line.starts_with('+') || line.starts_with("- annotation nfd."); });
  EXPECT_THAT(losses, testing::ElementsAre("- label feature.node.kubernetes.io/memory-swap=true"));

  NodeHistory history(*cluster_, node_);
  StartReady();
  history.ExpectAlways(kept, "assay.node/cpu.cores");
  for (const kube::Node& state : history.States()) {
    EXPECT_TRUE(state.spec.taints.size() == 1 && state.status.capacity.contains("x.io/keys") &&
                state.annotations.contains("feature.node.kubernetes.io/note"));
  }
  EXPECT_TRUE(LabelBecomes("feature.node.kubernetes.io/memory-swap", std::nullopt));
  EXPECT_TRUE(Eventually([this] { return Assay({"diff"}).output == "no changes\n"; }));

  cluster_->Delete(std::string(kRulesPath) + "/takeover");
  EXPECT_TRUE(LabelBecomes("feature.node.kubernetes.io/by-rule", std::nullopt));
  EXPECT_TRUE(Eventually([this] { return Node()["spec"]["taints"].items().empty(); }));
  EXPECT_FALSE(Node()["status"]["allocatable"].Has("x.io/keys"));
}

TEST_F(ClusterRules, DiffListsWhatANewWorkerConfigurationWouldRemove) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  StartReady();
  ASSERT_TRUE(Eventually([this] { return !Slices().empty(); }));
  EXPECT_EQ(
      Assay({"diff", "--nfd-config", files_.Write("worker", "sources: {pci: {deviceLabelFields: [vendor, device]}}")})
          .output,
      "- label feature.node.kubernetes.io/pci-0302_10de.present=true\n"
      "+ label feature.node.kubernetes.io/pci-10de_20b0.present=true\n");
}

TEST_F(ClusterRules, ApplyingChangingAndDeletingARuleEachShowWithNoRescan) {
  Configure("rescanInterval: 0");
  std::string options;
  for (int i = 0; i < 10'000; ++i) options += fmt::format("CONFIG_OPTION_{}={}\n", i, i);
  machine_.Write("boot/config-6.1.0-1-amd64", options);
  StartReady();
  for (const std::string option : {"9999", "17"}) {
    ApplyRules("live", fmt::format("[{{name: r, labels: {{x.io/live: '@kernel.config.OPTION_{}'}}}}]", option));
    EXPECT_TRUE(LabelBecomes("x.io/live", option));
  }
  EXPECT_LT(ToJson(Node()).size(), 16 * kKiB);
  cluster_->Delete(std::string(kRulesPath) + "/live");
  EXPECT_TRUE(LabelBecomes("x.io/live", std::nullopt));
}

TEST_F(ClusterRules, ARuleThatTurnsInvalidKeepsItsOutputEvenOverARestartAndIsReported) {
  const auto rules = [](std::string_view pattern, std::string_view other) {
    return fmt::format(
        "[{{name: first, labels: {{x.io/first: '1'}}, matchFeatures: [{{feature: kernel.version, matchExpressions: "
        "{{full: {{op: InRegexp, value: ['{}']}}}}}}]}}, {{name: second, labels: {{x.io/{}: '1'}}}}]",
        pattern, other);
  };
  ApplyRules("turns", rules("^6", "old"));
  StartReady();
  ApplyRules("turns", rules("(6", "new"));
  EXPECT_TRUE(LabelBecomes("x.io/old", std::nullopt));
  StartReady();
  AwaitAnotherPass();
  EXPECT_TRUE(Labels().contains("x.io/first") && Labels().contains("x.io/new"));
  EXPECT_THAT(daemon_->Log(), HasSubstr("rule/turns/first"));
  EXPECT_GE(daemon_->Metric(R"(assay_problems{origin="rule/turns/first")"), 1);
  EXPECT_TRUE(Eventually([this] {
    const Value events = cluster_->Get("/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=" + node_);
    return ToJson(events).find("rule/turns/first") != std::string::npos;
  }));
  EXPECT_THAT(Assay({"doctor"}).output, HasSubstr("error    rules: NodeFeatureRule turns"));
}

TEST_F(ClusterRules, AResourceThatIsZeroedIsRestored) {
  ApplyRules("resource", "[{name: r, extendedResources: {x.io/keys: '4'}}]");
  StartReady();
  cluster_->MergePatch(NodePath() + "/status",
                       Yaml("{status: {capacity: {x.io/keys: '0'}, allocatable: {x.io/keys: '0'}}}"));
  EXPECT_TRUE(Eventually([this] { return Node()["status"]["allocatable"]["x.io/keys"].text() == "4"; }));
}

TEST_F(ClusterRules, RulesMatchOnTheFeaturesOfAnotherToolsObject) {
  ApplyRules("reported",
             "[{name: r, labels: {x.io/seen: '1'}, matchFeatures: [{feature: vendor.card, matchExpressions: {fast: "
             "{op: Exists}}}]}]");
  StartReady();
  ApplyNodeFeature("card", "{features: {flags: {vendor.card: {elements: {fast: {}}}}}}");
  EXPECT_TRUE(LabelBecomes("x.io/seen", "1"));
}

TEST_F(ClusterRules, FeatureFilesShowWhenTheirFolderAppearsAndExpireWithNoEvent) {
  Configure("{rescanInterval: 0, nfd: {gracePeriod: 10m}}");
  StartReady();
  WriteFeatures("a", "x.io/a=1\n");
  WriteFeatures("b", fmt::format("x.io/b=1\n# +expiry-time={}\nx.io/brief=1\n",
                                 FormatTimestamp(WallClock::now() + std::chrono::seconds(4))));
  for (const char* key : {"x.io/brief", "x.io/a", "x.io/b"}) EXPECT_TRUE(LabelBecomes(key, "1"));
  EXPECT_TRUE(LabelBecomes("x.io/brief", std::nullopt));
}

TEST_F(ClusterRules, TheGracePeriodAtAStartDoesNotRewriteTheInventory) {
  const std::string path = fmt::format("{}/{}", kInventoriesPath, node_);
  const auto feature_files = [&] { return cluster_->Get(path)["spec"]["sections"]["features.d"].text(); };
  WriteFeatures("gfd", "x.io/a=1\n");
  StartReady();
  AwaitInventory();
  const std::string settled = feature_files();
  ASSERT_NE(settled, "");
  daemon_.reset();
  Configure("nfd: {gracePeriod: 10m}");

  // A restart while the file's writer is at work, and then a first start. The new setting causes a write.
  const Value before = cluster_->Get(path)["spec"];
  machine_.Remove(fmt::format("{}/gfd", kFeaturesDirectory));
  StartReady();
  ASSERT_TRUE(Eventually([&] { return cluster_->Get(path)["spec"] != before; }));
  EXPECT_EQ(feature_files(), settled);
  daemon_.reset();
  cluster_->Delete(path);
  WriteFeatures("gfd", "x.io/a=1\n");
  StartReady();
  AwaitInventory();
  EXPECT_EQ(feature_files(), settled);
}

TEST_F(ClusterRules, AFileThatIsReplacedWithinTheGracePeriodLosesNoLabel) {
  Configure("nfd: {gracePeriod: 10m}");
  WriteFeatures("gfd", "x.io/a=1\n");
  StartReady();
  NodeHistory history(*cluster_, node_);
  machine_.Remove(fmt::format("{}/gfd", kFeaturesDirectory));
  WriteFeatures("marker", "x.io/noticed=1\n");
  ASSERT_TRUE(LabelBecomes("x.io/noticed", "1"));
  WriteFeatures("gfd", "x.io/a=1\nx.io/back=1\n");
  history.ExpectAlways({{"x.io/a", "1"}}, "x.io/back");

  Configure("nfd: {gracePeriod: 200ms}");
  machine_.Remove(fmt::format("{}/gfd", kFeaturesDirectory));
  EXPECT_TRUE(LabelBecomes("x.io/a", std::nullopt));
}

}  // namespace
}  // namespace assay::test
