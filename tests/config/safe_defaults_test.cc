#include <gmock/gmock.h>

#include <random>

#include "agent/config/config_file.h"
#include "agent/config/local_inputs.h"
#include "labels/label_filter.h"
#include "labels/nfd/adoption.h"
#include "lib/base/size_budget.h"
#include "probes/nfd/local_grace.h"
#include "tests/support/fake_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class SafeDefaults : public testing::Test {
 protected:
  static Result<Config> Read(const std::string& config, const std::string& worker = "") {
    ASSAY_ASSIGN(ConfigFile file, ParseConfig({.config = "assay.yaml", .nfd_worker = "worker.conf"},
                                              {{"assay.yaml", config}, {"worker.conf", worker}}));
    return std::move(file.common);
  }

  Desired ComposeWith(const Config& config) const {
    const LocalInputs local = Must(LocalInputReader::Open(machine_.Host(), {})).Read(config, WallClock::now());
    Inventory inventory;
    ProbeMachine(machine_.Host(), config.ForProbes("n", NeedsOf(config.labels, local, {})), inventory);
    return Compose(inventory, local, {}, config.labels);
  }

  // "goes" if the key's absence is evidence.
  std::string FixFor(const NodeKey& key, const std::string& config = "", const std::string& worker = "") const {
    const Config read = Must(Read(config, worker));
    return ChangeToProduce(key, read.labels, ComposeWith(read)).value_or("goes");
  }
  std::string FixFor(const std::string& name, const std::string& config = "", const std::string& worker = "") const {
    return FixFor({KeyKind::kLabel, "feature.node.kubernetes.io/" + name}, config, worker);
  }

  FakeMachine machine_;
};

TEST_F(SafeDefaults, WithLabelsOnlyNoRuleConcludesAnythingFromTheRuntimeOrKubeletThatItCannotSee) {
  const std::string worker = R"(
sources:
  custom:
  - {name: handler, labels: {no-kata: "true"}, matchFeatures: [{feature: assay.handler, matchExpressions: {name: {op: NotIn, value: [kata]}}}]}
  - {name: kubelet, labels: {none-reserved: "true"}, matchFeatures: [{feature: assay.cpuset, matchExpressions: {kubelet_reserved: {op: In, value: [""]}}}]})";
  const Desired usual = ComposeWith(Must(Read("", worker)));
  const Desired limited = ComposeWith(Must(Read("labelsOnly: true", worker)));
  EXPECT_TRUE(usual.labels.contains("feature.node.kubernetes.io/none-reserved"));
  EXPECT_FALSE(limited.labels.contains("feature.node.kubernetes.io/none-reserved"));
  EXPECT_GT(limited.incomplete_sources.origins.size(), usual.incomplete_sources.origins.size());
  EXPECT_THAT(ErrorOf(Read("pools: [{name: a, nodeSelector: {}, config: {labelsOnly: true}}]")),
              HasSubstr("move it to the top"));
}

TEST_F(SafeDefaults, AnAdoptedDefaultLabelGoesOnlyIfTheseSettingsWouldGiveIt) {
  EXPECT_THAT(FixFor("kernel-config.PREEMPT"), HasSubstr("sources.kernel.kconfigFile"));
  machine_.Write("boot/config-6.1.0-1-amd64", "CONFIG_NO_HZ=y\n");
  for (const char* name : {"pci-0302_10de.present", "usb-ff_10c4_ea60.present", "cpu-cpuid.AMXTILE", "memory-swap",
                           "kernel-config.PREEMPT", "rdma.capable"}) {
    EXPECT_EQ(FixFor(name), "goes") << name;
  }
  const StringMap fixes = {{"pci-10de.present", "deviceLabelFields to [vendor]"},
                           {"pci-1234_1111.present", "deviceLabelFields to [vendor, device]"},
                           {"pci-0302_10de_20b0.present", "deviceLabelFields to [class, vendor, device] in"},
                           {"pci-0200_15b3.sriov.capable", R"(have "0200" in sources.pci.deviceClassWhitelist)"},
                           {"usb-08_0781_5581.present", R"(have "08" in sources.usb.deviceClassWhitelist)"},
                           {"cpu-cpuid.SSE42", "attributeBlacklist"},
                           {"kernel-config.X86", "sources.kernel.configOpts"},
                           {"cpu-cpuid.OF_A_LATER_NFD", "a rule"},
                           {"custom-rdma.capable", "a rule"}};
  for (const auto& [name, fix] : fixes) EXPECT_THAT(FixFor(name), HasSubstr(fix)) << name;
  EXPECT_THAT(FixFor("pci-15b3.present", "", "sources: {pci: {deviceLabelFields: [vendor]}}"),
              HasSubstr("deviceClassWhitelist"));
  EXPECT_THAT(FixFor("memory-swap", "", "core: {labelSources: [cpu]}"), HasSubstr("add memory to core.labelSources"));
  EXPECT_THAT(FixFor("rdma.capable", "", "core: {featureSources: [all, -pci]}"), HasSubstr("core.featureSources"));
  EXPECT_THAT(FixFor("memory-swap", "", "core: {labelWhiteList: ^cpu}"), HasSubstr("core.labelWhiteList"));
  EXPECT_THAT(FixFor("memory-swap", "nfd: {labels: false}"), HasSubstr("nfd.labels"));
  EXPECT_THAT(FixFor("memory-swap", "labels: {include: [assay.node/*]}"), HasSubstr("labels.include"));
}

TEST_F(SafeDefaults, EveryDefaultLabelOfThisMachineButItsCpuFlagsIsKnownToBeWithinReach) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  const Desired desired = ComposeWith(Config());
  for (const auto& [key, entry] : desired.labels) {
    if (entry.origin.kind() != OriginKind::kNfdSource || key.find("cpu-cpuid.") != std::string::npos) continue;
    EXPECT_EQ(ChangeToProduce({KeyKind::kLabel, key}, LabelSettings(), desired), std::nullopt) << key;
  }
}

TEST_F(SafeDefaults, AnAdoptedKeyOfARuleGoesOnlyIfTheRuleSeesItsFeaturesAndDoesNotMatch) {
  machine_.Write(Config().nfd.rules_directory + "/rules", R"(
- {name: old, labels: {old: "1"}, taints: [{key: x.io/old, effect: NoSchedule}], annotations: {x.io/old: "1"},
   matchFeatures: [{feature: kernel.version, matchExpressions: {major: {op: Lt, value: ["4"]}}}]}
- {name: blind, labels: {blind: "1"}, matchFeatures: [{feature: vendor.card}]}
- {name: derived, labels: {derived: "1"},
   matchFeatures: [{feature: local.label, matchExpressions: {card: {op: Exists}}}]})");
  EXPECT_THAT(FixFor("derived"), HasSubstr("nfd.featuresDir"));
  EXPECT_EQ(FixFor("old"), "goes");
  EXPECT_THAT(FixFor("blind"), HasSubstr("NodeFeature"));
  EXPECT_THAT(FixFor("old", "", "core: {featureSources: [all, -kernel]}"), HasSubstr("a rule"));
  const NodeKey taint{KeyKind::kTaint, "x.io/old:NoSchedule"};
  EXPECT_THAT(FixFor(taint), HasSubstr("nfd.master.enableTaints"));
  EXPECT_EQ(FixFor(taint, "nfd: {master: {enableTaints: true}}"), "goes");
  EXPECT_THAT(FixFor({KeyKind::kAnnotation, "x.io/old"}, "nfd: {master: {restrictions: {disableAnnotations: true}}}"),
              HasSubstr("disableAnnotations"));
}

TEST_F(SafeDefaults, AnIncludePatternThatCanMatchNoKeyIsInvalidAndTheRightOneIsSuggested) {
  const StringMap suggestions = {{"assay.node", "assay.node/*"},
                                 {"feature.node.kubernetes.io", "feature.node.kubernetes.io/*"},
                                 {"", "assay.node/*"},
                                 {"assay.node/", "assay.node/*"},
                                 {"assay.node/.*", "assay.node/*"},
                                 {" nvidia.com/*", "nvidia.com/*"},
                                 {"NVIDIA.com/*", "nvidia.com/*"},
                                 {"cpu.cores", "assay.node/cpu.cores"},
                                 {"assay.node/cpu", "assay.node/cpu.*"},
                                 {"assay.node/cpu.core", "assay.node/cpu.cores"},
                                 {"assay.node/cpu.cores.*", "assay.node/cpu.cores"},
                                 {"assay.node/memory.size*", "assay.node/*"},
                                 {"assay.node/gpus.*", "assay.node/*"},
                                 {"assay.node/*.cuont", "assay.node/*"},
                                 {"cpu-cpuid.AVX2", "*/cpu-cpuid.AVX2"}};
  for (const auto& [pattern, right] : suggestions) {
    EXPECT_THAT(ErrorOf(Read(fmt::format("labels: {{include: ['{}']}}", pattern))),
                testing::AllOf(HasSubstr("assay.yaml:1: labels.include[0]: "), HasSubstr(Quoted(right))))
        << pattern;
  }
  EXPECT_TRUE(Read("{labels: {include: [bare]}, nfd: {master: {autoDefaultNs: false}}}"));
}

TEST_F(SafeDefaults, AnIncludePatternThatMatchesAKeyIsValid) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  std::mt19937 random(3);
  for (const auto& [key, entry] : ComposeWith(Config()).labels) {
    for (int round = 0; round < 20; ++round) {
      std::string pattern = key;
      for (int star = round % 3; star > 0; --star) pattern.replace(random() % pattern.size(), random() % 20, "*");
      ASSERT_EQ(ErrorOf(CheckIncludePattern(pattern, false)), "(no error)") << key;
    }
  }
}

TEST_F(SafeDefaults, LabelsThatAFilterSeemsToMissByMistakeAreSpared) {
  const std::string key = "feature.node.kubernetes.io/kernel-version.major";
  const auto why = [&](const std::string& config, const std::string& worker = "") {
    const StringMap spared = ComposeWith(Must(Read(config, worker))).spared;
    const auto found = std::ranges::find_if(spared, [&key](const auto& it) { return MatchesWildcard(it.first, key); });
    return found == spared.end() ? "" : found->second;
  };
  EXPECT_THAT(why("labels: {include: [assay.node/*, kernel-*]}"), HasSubstr(R"("*/kernel-*" would)"));
  EXPECT_THAT(why("labels: {include: [assay.node/*, feature.node.kubernetes.io/kernel]}"), HasSubstr("/kernel*"));
  EXPECT_THAT(why("nfd: {master: {labelWhiteList: ^feature.node}}"), HasSubstr("the name after"));
  EXPECT_THAT(why("", "core: {labelWhiteList: ^feature.node}"), HasSubstr("the name after"));
  EXPECT_THAT(why("labels: {include: [assay.node/*, feature.node.kubernetes.io/kernel.*]}"), HasSubstr("/kernel*"));
  for (const char* pattern : {"feature.node.kubernetes.io.*", "feature.node/*", "node.kubernetes.io/*"}) {
    EXPECT_THAT(why(fmt::format("labels: {{include: [assay.node/*, {}]}}", pattern)), HasSubstr("would")) << pattern;
  }
  EXPECT_THAT(why("nfd: {master: {labelWhiteList: ^kernle}}"), HasSubstr("matches no label"));
  EXPECT_EQ(why("labels: {include: [assay.node/*, nvidia.com/*]}"), "");
  EXPECT_EQ(why("", "core: {labelWhiteList: ^cpu}"), "");
}

TEST_F(SafeDefaults, AWhiteListThatLeavesNoLabelSparesThoseOfFeatureFilesToo) {
  machine_.Write(Config().nfd.features_directory + "/f", "bare=1");
  EXPECT_TRUE(
      ComposeWith(Must(Read("", "core: {labelWhiteList: ^baer}"))).spared.contains("feature.node.kubernetes.io/bare"));
}

TEST_F(SafeDefaults, AKeyAtTheWrongLevelOfTheWorkersConfigurationRemovesNothing) {
  for (const char* worker :
       {"{sources: , pci: {deviceLabelFields: [vendor]}}", "sources: {pci: , deviceLabelFields: [vendor]}",
        "sources: {cpu: {attributeWhitelist: [AVX]}}", "worker: {config: {sources: {pci: {}}}}"}) {
    const Desired desired = ComposeWith(Must(Read("", worker)));
    EXPECT_TRUE(desired.IsUndecided("nfd/pci")) << worker;
    EXPECT_THAT(desired.problems, testing::ElementsAre(testing::Field(&Problem::message, HasSubstr("wrong level"))));
  }
}

TEST_F(SafeDefaults, AMisspeltWordInTheWorkersConfigurationRemovesNothing) {
  for (const char* worker :
       {"core: {labelSources: [al]}", "core: {labelSources: [CPU]}", "sources: {pci: {deviceLabelField: [vendor]}}",
        "sources: {pci: {deviceLabelFields: [vendr]}}"}) {
    const Desired desired = ComposeWith(Must(Read("", worker)));
    EXPECT_TRUE(desired.IsUndecided("nfd/pci")) << worker;
    EXPECT_THAT(desired.problems,
                testing::ElementsAre(testing::Field(&Problem::message, HasSubstr("looks like a typo"))));
  }
  EXPECT_EQ(ComposeWith(Must(Read("", "{core: {labelSources: [all, iommu]}, sources: {local: {hooksEnabled: true}}}")))
                .incomplete_sources,
            OriginSet());
}

TEST_F(SafeDefaults, AnAdoptedPciLabelThatMayNameTheDeviceInPlaceOfItsVendorStays) {
  EXPECT_EQ(FixFor("pci-0302_20b0.present"), "goes");
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  EXPECT_THAT(FixFor("pci-0302_20b0.present"), HasSubstr("[class, device]"));
  EXPECT_EQ(FixFor("pci-0302_1002.present"), "goes");
}

TEST_F(SafeDefaults, AMistypedFolderRemovesNothingWhileTheUsualOneHasFiles) {
  const Config mistyped = Must(Read("nfd: {featuresDir: /etc/kubernetes/node-feature-discovery/feature.d}"));
  EXPECT_FALSE(ComposeWith(mistyped).IsUndecided("file/gfd"));
  machine_.Write(Config().nfd.features_directory + "/gfd", "nvidia.com/gpu.count=1");
  EXPECT_TRUE(ComposeWith(mistyped).IsUndecided("file/gfd"));
  machine_.MakeDirectory(mistyped.nfd.features_directory);
  EXPECT_FALSE(ComposeWith(mistyped).IsUndecided("file/gfd"));
}

TEST(SizeBudget, KeepsTheSmallestThatFitInAnyOrder) {
  std::mt19937 random(4);
  for (int round = 0; round < 200; ++round) {
    std::vector<std::pair<size_t, std::string>> objects(12);
    for (size_t i = 0; i < objects.size(); ++i) objects[i] = {random() % 40, std::to_string(i)};
    SizeBudget<int> budget(100);
    for (const auto& [size, name] : objects) budget.Put(name, nullptr, size);
    std::ranges::sort(objects);
    size_t total = 0;
    for (const auto& [size, name] : objects) {
      total += size;
      ASSERT_EQ(budget.kept().contains(name), total <= 100);
      ASSERT_EQ(budget.skipped().contains(name), total > 100);
    }
    ASSERT_FALSE(budget.HasRoomForSkipped());
    while (!budget.kept().empty()) budget.Erase(std::string(budget.kept().begin()->first));
    ASSERT_EQ(budget.HasRoomForSkipped(), total > 100);
  }
}

TEST(LocalGrace, KeysThatVanishFasterThanTheyCanBeRememberedLeaveTheScanInDoubt) {
  LocalGrace grace(std::chrono::seconds(10));
  const auto start = WallClock::now();
  grace.Apply({}, start);
  bool doubted = false;
  for (int round = 0; round < 6; ++round) {
    std::string text;
    for (int i = 0; i < 5000; ++i) text += fmt::format("k{}-{}\n", round, i);
    const LocalFiles scan =
        grace.Apply({.files = {{"f", ParseLocalFile(text, "f", start)}}}, start + std::chrono::minutes(1));
    const size_t remembered = scan.files.at("f").labels.size();
    EXPECT_LE(remembered, 15'000U);
    EXPECT_TRUE(!scan.conclusive || remembered == 5000 * static_cast<size_t>(round + 1));
    doubted = doubted || !scan.conclusive;
  }
  EXPECT_TRUE(doubted);
}

}  // namespace
}  // namespace assay::test
