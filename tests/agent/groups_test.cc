// NodeFeatureGroups: from a group's spec and a machine's inventory to its membership.
#include <gmock/gmock.h>

#include <random>

#include "agent/nfd_controller/group_matcher.h"
#include "agent/plan/nfd_master.h"
#include "tests/support/fake_machine.h"
#include "tests/support/recorded_machine.h"

namespace assay::test {
namespace {

using agent::Membership;

agent::GroupRules CompiledGroup(const std::string& rules) {
  return agent::CompileGroup(
      ParseFeatureGroup(Yaml("{metadata: {name: g}, spec: {featureGroupRules: " + rules + "}}")));
}

std::string OneTermRule(const std::string& term) { return "[{name: r, matchFeatures: [{feature: " + term + "}]}]"; }

class GroupMembership : public testing::Test {
 protected:
  GroupMembership() {
    machine_.AddNvidiaGpu("0000:3b:00.0", 0);
    std::string config = "CONFIG_SWAP=y\nCONFIG_HZ=250\nCONFIG_CMDLINE=\"password=hunter2\"\n# CONFIG_RT is not set\n";
    for (int i = 100; i < 200; ++i) config += fmt::format("CONFIG_DRIVER_{}=m\n", i);
    machine_.Write("/boot/config-6.1.0-1-amd64", config);
    machine_.Write("/proc/cmdline", "password=hunter2\n");
    machine_.Write("/proc/modules", "vfio 16384 0 - Live 0x0\n");
    machine_.Write("/lib/modules/6.1.0-1-amd64/modules.builtin", "kernel/ext4.ko\n");
    for (const char* disk : {"sda", "sdb"}) machine_.Write(fmt::format("/sys/block/{}/queue/rotational", disk), "0\n");
    machine_.Write("/sys/class/net/bond0/uevent", "DEVTYPE=bond\n");
    machine_.Write("/etc/kubernetes/node-feature-discovery/features.d/site", "rack=r1\n");
  }

  // As a daemon that has been asked for `needs` would leave it.
  agent::NodeFacts Facts(const GroupNeeds& needs) {
    const HostFs host = machine_.Host();
    RecordInputs inputs = RecordInputsOf(host, "node", paths_);
    inputs.group_needs = std::make_shared<const GroupNeeds>(needs);
    const NodeInventory inventory = RecordMachine(host, inputs, {}, WallClock::now()).inventory;
    return {std::make_shared<const agent::PackedInventory>(
        agent::PackInventory(ToValue({.name = "node"}, inventory), pool_))};
  }
  Membership Match(const std::string& rules) { return Match(rules, Facts(CompiledGroup(rules).needs)); }
  static Membership Match(const std::string& rules, const agent::NodeFacts& node) {
    return agent::GroupMatcher(CompiledGroup(rules)).Match(node);
  }

  FakeMachine machine_{1, 1, 1};
  Tree files_;
  ConfigPaths paths_;
  agent::SectionPool pool_;
};

// With whether the machine matches it.
const std::vector<std::pair<std::string, bool>> kGroupTerms = {
    {"pci.device, matchExpressions: {vendor: {op: In, value: [10de]}}", true},
    {"pci.device, matchExpressions: {vendor: {op: In, value: ['1002']}}", false},
    {"kernel.version, matchExpressions: {major: {op: Gt, value: ['5']}}", true},
    {"kernel.config, matchExpressions: {SWAP: {op: In, value: ['y']}, RT: {op: DoesNotExist}}", true},
    {"kernel.config, matchExpressions: {HZ: {op: Gt, value: ['250']}}", false},
    {"kernel.config, matchName: {op: InRegexp, value: ['^DRIVER_']}", true},
    {"kernel.config, matchName: {op: InRegexp, value: ['^DRIVER_199']}", true},
    {"kernel.config, matchName: {op: In, value: [RT, 'no such']}", false},
    {"kernel.loadedmodule, matchExpressions: {vfio: {op: Exists}}", true},
    {"kernel.loadedmodule, matchExpressions: {ext4: {op: Exists}}", false},
    {"kernel.enabledmodule, matchName: {op: InRegexp, value: ['^ext']}", true},
    {"storage.block, matchExpressions: {name: {op: In, value: [sdb]}}", true},
    {"storage.block, matchExpressions: {rotational: {op: In, value: ['1']}}", false},
    {"network.virtual, matchExpressions: {name: {op: In, value: [bond0]}}", true},
    {"network.device, matchExpressions: {name: {op: Exists}}", false},
    {"system.name, matchExpressions: {nodename: {op: In, value: [node]}}", true},
    {"local.label, matchExpressions: {rack: {op: In, value: [r1]}}", true},
    {"assay.accelerator, matchExpressions: {vendor: {op: In, value: [nvidia]}}", true},
    {"assay.numanode, matchExpressions: {id: {op: In, value: ['1']}}", false},
    {"vendor.thing, matchExpressions: {a: {op: Exists}}", false}};

TEST_F(GroupMembership, IsDecidedForEveryKindOfFeatureAloneAndInRandomCombinations) {
  GroupNeeds all;
  for (const auto& [term, matches] : kGroupTerms) all.Merge(CompiledGroup(OneTermRule(term)).needs);
  const agent::NodeFacts node = Facts(all);
  const auto membership = [](bool matches) { return matches ? Membership::kMember : Membership::kNotMember; };
  for (const auto& [term, matches] : kGroupTerms)
    EXPECT_EQ(Match(OneTermRule(term), node), membership(matches)) << term;

  std::mt19937 random(1);
  const auto pick = [&random] { return kGroupTerms[random() % kGroupTerms.size()]; };
  for (int i = 0; i < 25; ++i) {
    const auto first = pick();
    const auto second = pick();
    const auto other = pick();
    const std::string rules = fmt::format(
        "[{{name: a, matchFeatures: [{{feature: {}}}, {{feature: {}}}]}}, {{name: b, matchFeatures: [{{feature: "
        "{}}}]}}]",
        first.first, second.first, other.first);
    EXPECT_EQ(Match(rules, node), membership((first.second && second.second) || other.second)) << rules;
  }
}

TEST_F(GroupMembership, IsUndecidedUntilTheNodeHasAnsweredAndWithoutAnInventory) {
  const std::string rules = OneTermRule("kernel.config, matchExpressions: {SWAP: {op: DoesNotExist}}");
  EXPECT_EQ(Match(rules, Facts({})), Membership::kUndecided);
  EXPECT_EQ(Match(rules, Facts({{"kernel.config"}, {"HZ"}})), Membership::kUndecided);
  EXPECT_EQ(Match(rules), Membership::kNotMember);
  EXPECT_EQ(Match(rules, {}), Membership::kUndecided);
  EXPECT_EQ(Match(rules, {.replaces_another = true}), Membership::kNotMember);
  const agent::PackedInventory corrupt =
      agent::PackInventory(Yaml("spec: {version: 1, facts: {}, sections: {config: x}}"), pool_);
  EXPECT_EQ(Match("[{name: all}]", {std::make_shared<const agent::PackedInventory>(corrupt)}), Membership::kUndecided);
}

TEST_F(GroupMembership, CannotReadTheCommandLineEvenWhereAnAdminsRuleDoes) {
  paths_.rules = {files_.Write("rules.yaml", R"([{name: r, labels: {a: b}, matchFeatures: [
    {feature: assay.cmdline, matchExpressions: {password: {op: Exists}}},
    {feature: kernel.config, matchExpressions: {CMDLINE: {op: Exists}}}]}])")};
  const GroupNeeds asked = {{"kernel.config"}, {"CMDLINE"}, {"^CMD"}};
  const agent::NodeFacts node = Facts(asked);
  for (const char* term : {"Assay.Cmdline, matchExpressions: {password: {op: InRegexp, value: [^h]}}",
                           "assay.bootparameter, matchExpressions: {value: {op: InRegexp, value: [^h]}}",
                           "kernel.config, matchExpressions: {CMDLINE: {op: InRegexp, value: [hunter]}}"}) {
    EXPECT_THAT(CompiledGroup(OneTermRule(term)).set.Errors().at(0).message, testing::HasSubstr("can hold secrets"));
    EXPECT_EQ(Match(OneTermRule(term), node), Membership::kUndecided) << term;
  }
  EXPECT_EQ(Match(OneTermRule("kernel.config, matchName: {op: InRegexp, value: [^CMD]}"), node),
            Membership::kNotMember);
  EXPECT_THAT(ProbeGroupFacts(machine_.Host(), {}, asked).features.attributes.at("kernel.config"), testing::IsEmpty());
}

TEST_F(GroupMembership, SeesNoFeatureThatTheAdminWithholds) {
  paths_.nfd_worker = files_.Write("worker.conf", "core: {noPublishFeatures: [kernel.config, 'pci.*']}");
  EXPECT_EQ(Match(OneTermRule("kernel.config, matchExpressions: {SWAP: {op: Exists}}")), Membership::kNotMember);
  EXPECT_EQ(Match(OneTermRule(kGroupTerms.front().first)), Membership::kNotMember);
}

TEST_F(GroupMembership, SurvivesAnInvalidRuleAndPassesOverOneThatFails) {
  const agent::NodeFacts node = Facts({});
  const std::string typo =
      "{name: typo, matchFeatures: [{feature: system.name, matchName: {op: InRegexp, value: ['(']}}]}";
  EXPECT_EQ(Match("[" + typo + "]", node), Membership::kUndecided);
  EXPECT_EQ(Match("[" + typo + ", {name: all}]", node), Membership::kMember);
  agent::GroupMatcher failing(
      CompiledGroup(OneTermRule("system.name, matchExpressions: {nodename: {op: Gt, value: ['1']}}")));
  EXPECT_EQ(failing.Match(node), Membership::kNotMember);
  EXPECT_THAT(failing.failure().value_or(""), testing::HasSubstr("nodename"));
}

TEST_F(GroupMembership, FollowsNodeFeaturesOfTheNamespacesThatTheNodeSelects) {
  paths_.config = files_.Write(
      "assay.yaml", "nfd: {master: {restrictions: {nodeFeatureNamespaceSelector: {matchLabels: {trusted: 'yes'}}}}}");
  agent::NodeFacts node = Facts({});
  const std::string rules = OneTermRule("vendor.thing, matchExpressions: {a: {op: Exists}}");
  const auto object =
      std::make_shared<const NodeFeature>(NodeFeature{.features = {.flags = {{"vendor.thing", {"a"}}}}});
  node.reported = {{object, std::make_shared<const StringMap>(StringMap{{"trusted", "yes"}})}};
  EXPECT_EQ(Match(rules, node), Membership::kMember);
  node.reported = {{object, std::make_shared<const StringMap>()}};
  EXPECT_EQ(Match(rules, node), Membership::kNotMember);
  node.reported = {{object, nullptr}};
  EXPECT_EQ(Match(rules, node), Membership::kUndecided);
}

TEST_F(GroupMembership, NeedsNoMoreOfANodeThanTheLimitsAndNothingThatPodsBring) {
  machine_.Write("/sys/class/net/veth1/ifindex", "7\n");
  machine_.Write("/sys/class/net/veth1/iflink", "2\n");
  const GroupFacts facts = ProbeGroupFacts(machine_.Host(), {}, {{"kernel.config", "network.virtual"}, {}, {"."}});
  EXPECT_EQ(facts.features.attributes.at("kernel.config").size(), kMaxOptionsOfPattern);
  EXPECT_THAT(facts.truncated_patterns, testing::ElementsAre("."));
  EXPECT_THAT(facts.features.instances.at("network.virtual"), testing::ElementsAre(StringMap{{"name", "bond0"}}));
}

TEST_F(GroupMembership, LikeMachinesShareTheirSections) { EXPECT_EQ(*Facts({}).inventory, *Facts({}).inventory); }

TEST(NfdMasterOfGroups, IsKnownByItsGateInAnySpelling) {
  for (const char* line : {"nfd-master -feature-gates=A=false,NodeFeatureGroupAPI=true",
                           "/usr/bin/nfd-master --feature-gates NodeFeatureGroupAPI=1",
                           "sh -c exec nfd-master -feature-gates='AllAlpha=True'",
                           "nfd-master -feature-gates=NodeFeatureGroupAPI=$(GROUPS)"}) {
    EXPECT_TRUE(StartsNfdMasterOfGroups(line)) << line;
  }
  for (const char* line : {"nfd-master", "nfd-worker -feature-gates=NodeFeatureGroupAPI=true",
                           "nfd-master -feature-gates=NodeFeatureGroupAPI=false,AllAlpha=true"}) {
    EXPECT_FALSE(StartsNfdMasterOfGroups(line)) << line;
  }
}

TEST(GroupLimits, ASpecOverTheLimitIsNotKept) {
  const agent::GroupRules rules = CompiledGroup("[{name: " + std::string(kMaxGroupSpecBytes, 'a') + "}]");
  EXPECT_THAT(rules.set.Errors().at(0).message, testing::HasSubstr("over the limit of 65536 bytes"));
}

TEST(GroupLimits, ANamespaceHasOnlyItsShareOfTheOptionsAndAllFitInOneRequest) {
  const auto options = [](int first, size_t count) {
    GroupNeeds needs{.features = {"kernel.config"}};
    while (needs.kernel_options.size() < count) needs.kernel_options.insert(fmt::format("{:_>96}", first++));
    return needs;
  };
  agent::GroupNeedsBudget budget;
  for (int i = 0; i < 4; ++i)
    EXPECT_TRUE(budget.Add(std::to_string(i), options(1000 * i, agent::kMaxOptionsOfNamespace)));
  EXPECT_THAT(ErrorOf(budget.Add("0", options(1000, 1))), testing::HasSubstr("the groups of its namespace"));
  EXPECT_THAT(ErrorOf(budget.Add("late", options(9000, 1))), testing::HasSubstr("all groups"));
  EXPECT_TRUE(budget.Add("late", options(0, 5)));
  GroupRequest request{budget.total(), kLongestAnswerSpread};
  EXPECT_EQ(ParseGroupRequest(FormatGroupRequest(request)), request);
  request.needs.kernel_options.insert("ONE_MORE");
  EXPECT_THAT(ErrorOf(ParseGroupRequest(FormatGroupRequest(request))),
              testing::HasSubstr("kernelOptions: over the limit"));
  EXPECT_THAT(ErrorOf(ParseGroupRequest(R"({"version": 2})")), testing::HasSubstr("reads version 1"));
}

}  // namespace
}  // namespace assay::test
