// A label is removed only on positive evidence, whichever probe is in trouble.
#include <gmock/gmock.h>

#include "labels/compose.h"
#include "labels/own_labels.h"
#include "labels/rules/rule_file.h"
#include "lib/base/wildcard_list.h"
#include "probes/machine.h"
#include "tests/support/fake_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

// Every probe finds something here.
Inventory WellEquippedInventory() {
  const FakeMachine machine;
  machine.AddNvidiaGpu("0000:01:00.0", 0);
  machine.Write("/proc/cmdline", "quiet");
  machine.Write("/proc/sys/kernel/osrelease", "6.1.0");
  machine.Write("/etc/os-release", "ID=debian");
  machine.Write("/sys/devices/system/cpu/isolated", "2");
  machine.Write("/sys/block/sda/queue/rotational", "0");
  machine.Write("/sys/class/net/eth0/device/sriov_totalvfs", "4");
  machine.Write("/sys/bus/usb/devices/1-1/idProduct", "0001");
  ProbeSettings settings{.nfd = {.needs = NfdNeeds::Everything()}};
  settings.nfd.settings.feature_sources.insert("fake");
  Inventory inventory;
  ProbeMachine(machine.Host(), settings, inventory);
  inventory.runtimes.Update(Runtime{
      .name = "containerd", .version = "2.1", .handlers = {{"runc", RuntimeHandler::State::kReady, "", "1.2"}}});
  return inventory;
}

// For each feature, a rule that matches while the feature has any element.
LocalInputs ARuleForEachFeature(const Inventory& inventory) {
  const Features features = FeaturesOf(inventory, {}, {});
  StringSet names;
  for (const auto& feature : features.flags) names.insert(feature.first);
  for (const auto& feature : features.attributes) names.insert(feature.first);
  for (const auto& feature : features.instances) names.insert(feature.first);
  std::string text;
  for (const std::string& name : names) {
    text += fmt::format(
        "- {{name: {0}, labels: {{has-{0}: x}}, matchFeatures: [{{feature: {0}, matchName: {{op: Exists}}}}]}}\n",
        name);
  }
  return {.rules = {std::make_shared<const RuleSet>(Must(ParseRuleFile(text, "all")).sets.at(0))}};
}

// As in a daemon that has just started, which has no last good value to go on with.
Inventory WithoutAnswer(Inventory inventory, ProbeId probe, ProbeOutcome outcome) {
  CopyProbeResult(probe, Inventory(), inventory);
  ForEachTypedProbe([&](ProbeId id, auto member, const auto& /*spec*/) {
    if (id == probe && outcome == ProbeOutcome::kFailed) (inventory.*member).Update(Unavailable("out of order"));
  });
  return inventory;
}

TEST(PositiveEvidence, NoLabelGoesWhileItsProbeIsPendingOrFails) {
  const Inventory whole = WellEquippedInventory();
  const LocalInputs rules = ARuleForEachFeature(whole);
  const Desired before = Compose(whole, rules, {}, {});
  ASSERT_EQ(before.incomplete_sources, OriginSet());

  for (const ProbeOutcome outcome : {ProbeOutcome::kPending, ProbeOutcome::kFailed}) {
    for (const ProbeId probe : AllProbes()) {
      SCOPED_TRACE(ToString(probe));
      const Desired after = Compose(WithoutAnswer(whole, probe, outcome), rules, {}, {});
      int at_stake = 0;
      for (const auto& [key, entry] : before.labels) {
        if (after.labels.contains(key)) continue;
        ++at_stake;
        EXPECT_TRUE(after.IsUndecided(entry.origin)) << key;
        EXPECT_FALSE(MatchesAnyWildcard(after.false_labels, key)) << key;
      }
      // These two feed only other probes and the slices.
      EXPECT_EQ(at_stake == 0, probe == ProbeId::kPci || probe == ProbeId::kAttached);
    }
  }
}

TEST(PositiveEvidence, OnlyAConclusiveProbeMakesAMissingLabelFalse) {
  Inventory inventory = WellEquippedInventory();
  inventory.cpu.Update(CpuIdentity{.arch = "arm64"});
  const auto is_false = [&inventory](std::string_view key) {
    return MatchesAnyWildcard(OwnLabels(inventory).false_labels, key);
  };
  for (const char* key : {"assay.node/npu.count", "assay.node/npu.habana.product", "assay.node/gpu.amd.driver",
                          "assay.node/gpu.1234.count", "assay.node/cpu.nohz-full", "assay.node/cpu.level",
                          "assay.node/gpu.nvidia.integrated", "runtime.assay.node/kata"}) {
    EXPECT_TRUE(is_false(key)) << key;
  }
  for (const char* key : {"assay.node/gpu.nvidia.memory-mib", "assay.node/cpu.microarch", "assay.node/cores.reservable",
                          "runtime-version.assay.node/runc"}) {
    EXPECT_FALSE(is_false(key)) << key << " may only be unknown";
  }
  inventory.accelerators.read_errors = {"NVML hangs"};
  EXPECT_FALSE(is_false("assay.node/npu.count") || is_false("assay.node/gpu.amd.driver"));
}

TEST(Origins, KeepTheirStoredTextAndKnowTheirKind) {
  using enum OriginKind;
  for (const auto& [text, kind] : std::map<std::string, OriginKind>{{"topology", kProbe},
                                                                    {"nfd/cpu", kNfdSource},
                                                                    {"file/gfd", kFile},
                                                                    {"custom/config/a", kCustomRule},
                                                                    {"rule/o/r", kRule},
                                                                    {"rulefile/f/o/r", kRuleFile},
                                                                    {"nodefeature/n/o", kNodeFeature},
                                                                    {"service/cores", kService},
                                                                    {"adopted", kAdopted},
                                                                    {"later/release", kUnknown},
                                                                    {"", kUnknown}}) {
    const Origin origin(text);
    EXPECT_EQ(origin.kind(), kind) << text;
    if (kind != kProbe && kind != kUnknown) {
      EXPECT_EQ(Origin(kind, origin.path()).text(), text);
    }
  }
}

TEST(Origins, BelowAParentAreOnlyItsOwnChildren) {
  OriginSet set;
  set.AddBelow("rule/a");
  set.Add("file/x*");
  EXPECT_TRUE(set.Contains("rule/a/r") && set.Contains("rule/a/r/s") && set.Contains("file/x*"));
  EXPECT_FALSE(set.Contains("rule/a") || set.Contains("rule/ab/r") || set.Contains("file/xy"));
  EXPECT_TRUE(set.ContainsAnyOf({"rule/a-/r", "rule/a/r"}));
  EXPECT_FALSE(set.ContainsAnyOf({"rule/a", "rule/ab/r"}));
}

}  // namespace
}  // namespace assay::test
