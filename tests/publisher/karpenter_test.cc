// Karpenter labels a Node without having seen the machine.
#include <gmock/gmock.h>

#include "labels/compose.h"
#include "labels/rules/rule_file.h"
#include "probes/machine.h"
#include "publisher/node_plan.h"
#include "tests/support/fake_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::Contains;
using testing::IsSupersetOf;
using testing::Key;
using testing::Not;
using testing::Pair;

// A machine with Linux 6.1, no NVDIMM and no SR-IOV, on a Node whose labels say otherwise.
class GuessedLabels : public testing::Test {
 protected:
  GuessedLabels() {
    const FakeMachine machine;
    machine.Write("/proc/sys/kernel/osrelease", "6.1.0");
    ProbeMachine(machine.Host(), {.nfd = {.needs = NfdNeeds::Everything()}}, inventory_);
    node_.labels = guesses_;
    node_.labels["karpenter.sh/nodepool"] = "general";
  }

  static std::string Nfd(std::string_view name) { return fmt::format("feature.node.kubernetes.io/{}", name); }

  kube::Node Planned() const {
    const std::string rules = more_rules_ + R"(
- {name: always, labels: {example.com/size: small, example.com/team: a}}
- name: never
  labels: {linux-99: "true", example.com/linux-99: "true"}
  matchFeatures: [{feature: kernel.version, matchExpressions: {major: {op: In, value: ["99"]}}}]
)";
    LocalInputs local{.rules = {std::make_shared<const RuleSet>(Must(ParseRuleFile(rules, "r")).sets.at(0))}};
    local.rule_faults = rule_faults_;
    const DesiredNode desired_node{.desired = Compose(inventory_, local, {}, settings_),
                                   .readiness = Readiness{state_},
                                   .startup_taint = "example.com/starting",
                                   .settings = settings_};
    return PlanNode(node_, desired_node, {}, {}).target;
  }

  const StringMap guesses_ = {{Nfd("kernel-version.major"), "99"},
                              {Nfd("memory-nv.present"), "true"},
                              {Nfd("linux-99"), "true"},
                              {"example.com/size", "7310582946"}};
  Inventory inventory_;
  LabelSettings settings_;
  std::string more_rules_;
  Desired rule_faults_;
  Readiness::State state_ = Readiness::State::kReady;
  kube::Node node_;
};

TEST_F(GuessedLabels, AreCorrectedOrRemovedInOneWrite) {
  node_ = Planned();
  EXPECT_THAT(node_.labels, IsSupersetOf(StringMap{{Nfd("kernel-version.major"), "6"}, {"example.com/size", "small"}}));
  EXPECT_THAT(node_.labels, Not(Contains(Key(Nfd("memory-nv.present")))));
  EXPECT_THAT(node_.labels, Not(Contains(Key(Nfd("linux-99")))));
  EXPECT_EQ(Planned(), node_);
}

TEST_F(GuessedLabels, UnderTheAdminsPrefixGoTogetherWithTheStartupTaint) {
  node_.labels.insert({{"example.com/linux-99", "true"}, {"example.com/of-no-rule", "true"}});
  node_.spec.taints = {{.key = "example.com/starting", .effect = "NoSchedule"}};
  node_ = Planned();
  EXPECT_THAT(node_.spec.taints, testing::IsEmpty());
  EXPECT_THAT(node_.labels, Not(Contains(Key("example.com/linux-99"))));
  EXPECT_THAT(node_.labels, Contains(Key("example.com/of-no-rule")));
}

TEST_F(GuessedLabels, StayWhereNothingShowsThemToBeFalse) {
  const StringMap declared = {{Nfd("pci-10de.present"), "true"},
                              {Nfd("network-sriov.capable"), "true"},
                              {Nfd("of-no-rule"), "true"},
                              {"example.com/linux-99", "true"}};
  node_.labels.insert(declared.begin(), declared.end());
  EXPECT_THAT(Planned().labels, IsSupersetOf(declared));
}

TEST_F(GuessedLabels, AreNotRemovedWhileTheirProbeOrTheRulesHaveYetToAnswer) {
  state_ = Readiness::State::kWaiting;
  EXPECT_THAT(Planned().labels, Contains(Key(Nfd("linux-99"))));

  state_ = Readiness::State::kReady;
  CopyProbeResult(ProbeId::kNfdMemory, Inventory(), inventory_);
  EXPECT_THAT(Planned().labels, Contains(Key(Nfd("memory-nv.present"))));
}

TEST_F(GuessedLabels, AreNotRemovedWhileAnotherRuleMayGiveThem) {
  more_rules_ = "- {name: broken, labels: {linux-99: 'true'}, matchFeatures: [{feature: a, matchName: {op: Nope}}]}";
  EXPECT_THAT(Planned().labels, Contains(Key(Nfd("linux-99"))));
  EXPECT_THAT(Planned().labels, Not(Contains(Key(Nfd("memory-nv.present")))));

  more_rules_.clear();
  rule_faults_.incomplete_sources.AddBelow("rulefile/unreadable");
  EXPECT_THAT(Planned().labels, Contains(Key(Nfd("linux-99"))));
}

TEST_F(GuessedLabels, OfAVendorAreLeftToItsLabellerOnceTheNodeHasStarted) {
  const DesiredNode desired_node{.desired = {.labels = {{"amd.com/gpu.vram", {"64G", "accelerators"}}}},
                                 .startup_taint = "example.com/starting",
                                 .settings = settings_};
  node_.labels["amd.com/gpu.vram"] = "63G";
  EXPECT_EQ(PlanNode(node_, desired_node, {}, {}).target.labels.at("amd.com/gpu.vram"), "63G");
  node_.spec.taints = {{.key = "example.com/starting", .effect = "NoSchedule"}};
  EXPECT_EQ(PlanNode(node_, desired_node, {}, {}).target.labels.at("amd.com/gpu.vram"), "64G");
}

TEST_F(GuessedLabels, ARightOneOfTheAdminsOwnOutlastsAPrune) {
  node_.labels["example.com/team"] = "a";
  EXPECT_THAT(PlanNode(Planned(), {}, {}, {}).target.labels, Contains(Pair("example.com/team", "a")));
}

TEST_F(GuessedLabels, AreAnAdminsChoiceOnAnyOtherNode) {
  node_.labels.erase("karpenter.sh/nodepool");
  EXPECT_THAT(Planned().labels, IsSupersetOf(guesses_));
}

TEST_F(GuessedLabels, AreLeftToAnNfdThatListsThem) {
  node_.annotations["nfd.node.kubernetes.io/feature-labels"] =
      "kernel-version.major,memory-nv.present,linux-99,example.com/size";
  EXPECT_THAT(Planned().labels, IsSupersetOf(guesses_));
}

TEST_F(GuessedLabels, AreLeftAloneWhereTheSettingsSaySo) {
  settings_.filter.exclude = {Nfd("*"), "example.com/*"};
  EXPECT_THAT(Planned().labels, IsSupersetOf(guesses_));

  settings_ = {};
  settings_.policy.allow_overwrite = false;
  EXPECT_THAT(Planned().labels, IsSupersetOf(guesses_));
}

}  // namespace
}  // namespace assay::test
