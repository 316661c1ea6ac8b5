#include <csignal>

#include "lib/kube/api/node.h"
#include "tests/cluster/daemon_fixture.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;

const std::string kNfd = "feature.node.kubernetes.io/";

class Adoption : public DaemonTest {
 protected:
  // Sets labels, and lists them as NFD's master of that instance does.
  void LabelAsNfd(const StringMap& labels, const std::string& instance = "") const {
    std::vector<std::string> names;
    for (const auto& [key, value] : labels) names.push_back(key.starts_with(kNfd) ? key.substr(kNfd.size()) : key);
    Value patch;
    patch.At("metadata").At("labels") = labels;
    patch.At("metadata").At("annotations").At(instance + "nfd.node.kubernetes.io/feature-labels") = Join(names, ",");
    cluster_->MergePatch(NodePath(), patch);
  }

  ProcessResult Prune(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"prune", "--kubeconfig", cluster_->kubeconfig()});
    return RunAssay(std::move(arguments));
  }
};

TEST_F(Adoption, KeysThatTheSettingsCannotGiveStayAndAreReportedWithTheSettingThatWould) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  const StringMap of_the_operator = {{kNfd + "pci-10de.present", "true"}, {kNfd + "pci-15b3.present", "true"}};
  LabelAsNfd(of_the_operator);
  cluster_->MergePatch(NodePath(), Yaml(R"({spec: {taints: [{key: x.io/gpu, effect: NoSchedule}]},
      metadata: {annotations: {nfd.node.kubernetes.io/taints: "x.io/gpu:NoSchedule"}}})"));
  EXPECT_THAT(Assay({"diff"}).output, AllOf(Not(HasSubstr("- label")), Not(HasSubstr("- taint"))));
  StartReady();
  AwaitAnotherPass();
  EXPECT_THAT(Labels(), IsSupersetOf(of_the_operator));
  EXPECT_EQ(Node()["spec"]["taints"].items().size(), 1U);
  EXPECT_EQ(ReadyCondition()["status"].text(), "True");
  EXPECT_TRUE(EventSays({"pci-10de.present", "sources.pci.deviceLabelFields to [vendor]", "labels.exclude"}));
  EXPECT_TRUE(EventSays({"taint x.io/gpu:NoSchedule", "nfd.master.enableTaints", "kubectl taint"}));
  EXPECT_THAT(DoctorOnThisNode(),
              AllOf(HasSubstr("pci-15b3.present"), HasSubstr("deviceLabelFields"), HasSubstr("labels.exclude")));

  // With the default grace period, during which nothing may be concluded.
  Configure("{}");
  StartReady();
  EXPECT_EQ(Writes(), 2U) << "one for the Node and one for its slice, at the first start";

  cluster_->Kubectl({"label", "node", node_, kNfd + "pci-15b3.present-"});
  cluster_->Kubectl({"taint", "node", node_, "x.io/gpu:NoSchedule-"});
  Configure("labels: {exclude: ['*/pci-10de.present']}");
  EXPECT_TRUE(LabelBecomes(kNfd + "pci-10de.present", std::nullopt));
  EXPECT_FALSE(Labels().contains(kNfd + "pci-15b3.present"));
  EXPECT_TRUE(Eventually([this] { return DoctorOnThisNode().empty(); })) << DoctorOnThisNode();
}

TEST_F(Adoption, KeysOfAPrefixThatThePolicyGuardsBlockNothing) {
  LabelAsNfd({{"accel.sigs.k8s.io/model", "x1"}});
  cluster_->MergePatch(
      NodePath(),
      Yaml("metadata: {annotations: {nfd.node.kubernetes.io/extended-resources: accel.sigs.k8s.io/units}}"));
  cluster_->MergePatch(
      NodePath() + "/status",
      Yaml("status: {capacity: {accel.sigs.k8s.io/units: '4'}, allocatable: {accel.sigs.k8s.io/units: '4'}}"));
  StartReady();
  WriteFeatures("later", "x.io/later=1");
  EXPECT_TRUE(LabelBecomes("x.io/later", "1"));
  EXPECT_EQ(Labels().at("accel.sigs.k8s.io/model"), "x1");
  EXPECT_EQ(Node()["status"]["allocatable"]["accel.sigs.k8s.io/units"].text(), "4");
  EXPECT_TRUE(EventSays({"accel.sigs.k8s.io/model", "add accel.sigs.k8s.io to nfd.master.extraLabelNs"}));

  cluster_->Kubectl({"patch", "node", node_, "--subresource=status", "-p",
                     R"({"status":{"capacity":{"accel.sigs.k8s.io/units":null}}})"});
  WriteFeatures("later", "x.io/later=2");
  EXPECT_TRUE(LabelBecomes("x.io/later", "2"));
}

TEST_F(Adoption, ANamedInstanceOfNfdIsAdoptedByTheUsualInstanceWhichStillOffersDevices) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  LabelAsNfd({{kNfd + "kernel-version.major", "5"}}, "blue.");
  Configure("nfd: {instance: blue, gracePeriod: 0}");
  StartReady();
  EXPECT_EQ(Labels().at(kNfd + "kernel-version.major"), "6");
  EXPECT_FALSE(Node()["metadata"]["annotations"].Has("blue.nfd.node.kubernetes.io/feature-labels"));
  EXPECT_TRUE(Eventually([this] { return Slices().size() == 1; }));
}

TEST_F(Adoption, AnInstanceThatWasNamedAfterNfdsHandsItsKeysToTheUsualOne) {
  WriteFeatures("f", "x.io/file=1");
  Configure("{instance: blue, nfd: {gracePeriod: 0}}");
  StartReady();
  daemon_.reset();
  const StringMap before = Labels();
  Configure("nfd: {instance: blue, gracePeriod: 0}");
  StartReady();
  EXPECT_THAT(Labels(), IsSupersetOf(before));
  const kube::Node node = kube::ParseNode(Node());
  EXPECT_FALSE(node.annotations.contains("assay.node/owned.blue") ||
               kube::FindCondition(node.status.conditions, "AssayReady.blue"));
  WriteFeatures("f", "x.io/file=2");
  EXPECT_TRUE(LabelBecomes("x.io/file", "2"));
}

TEST_F(Adoption, PruneNeedsNamesOrAllAndLeavesWhatNfdListsAgain) {
  StartReady();
  daemon_->Stop(SIGTERM);
  const StringMap published = Labels();
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{}, {"--dry-run"}, {"--all", node_}}) {
    const ProcessResult result = Prune(words);
    EXPECT_EQ(result.exit_code, 2);
    EXPECT_THAT(result.errors, HasSubstr("--all"));
  }
  EXPECT_THAT(Prune({node_, "no-such-node"}).errors, HasSubstr("no-such-node"));
  EXPECT_THAT(Prune({"--all", "--dry-run"}).output, HasSubstr("Node " + node_ + "\n"));
  ASSERT_EQ(Labels(), published);

  StringMap of_nfd = published;
  std::erase_if(of_nfd, [](const auto& label) { return !label.first.starts_with(kNfd); });
  ASSERT_THAT(of_nfd, Not(IsEmpty()));
  LabelAsNfd(of_nfd);
  EXPECT_EQ(Prune({"node/" + node_}).exit_code, 0);
  StringMap left = Labels();
  std::erase_if(left, [](const auto& label) { return label.first.starts_with("kubernetes.io/"); });
  EXPECT_EQ(left, of_nfd);
  EXPECT_THAT(kube::ParseNode(Node()).annotations,
              testing::ElementsAre(testing::Key("nfd.node.kubernetes.io/feature-labels")));
}

TEST_F(Adoption, AnAutoscalersGuessesUnderAssaysPrefixAreCorrected) {
  cluster_->MergePatch(NodePath(), Yaml(R"(metadata: {labels: {assay.node/cpu.cores: "5577006791947779410",
      assay.node/gpu.nvidia.count: "81", assay.node/gpu.discrete: "81", assay.node/mine: "1"}})"));
  StartReady();
  EXPECT_EQ(Labels().at("assay.node/cpu.cores"), "8");
  EXPECT_FALSE(Labels().contains("assay.node/gpu.nvidia.count"));
  EXPECT_FALSE(Labels().contains("assay.node/gpu.discrete"));
  EXPECT_EQ(Labels().at("assay.node/mine"), "1");
}

TEST_F(Adoption, AnAutoscalersGuessesAtWhatTheMachineLacksAreRemoved) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  cluster_->MergePatch(NodePath(), Yaml(R"(metadata: {labels: {assay.node/gpu.amd.memory-mib: "81",
      assay.node/cpu.isolated: "81", assay.node/cpu.nohz-full: "81", assay.node/cores.reservable: "81",
      assay.node/gpu.nvidia.compute-major: "8"}})"));
  Configure("cores: {enabled: false}");
  StartReady();
  for (const char* name : {"gpu.amd.memory-mib", "cpu.isolated", "cpu.nohz-full", "cores.reservable"}) {
    EXPECT_FALSE(Labels().contains(fmt::format("assay.node/{}", name))) << name;
  }
  EXPECT_TRUE(Labels().contains("assay.node/gpu.nvidia.compute-major")) << "unknown without NVML, and so not false";
}

}  // namespace
}  // namespace assay::test
