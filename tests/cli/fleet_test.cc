#include <gmock/gmock.h>

#include "cli/fleet/twins.h"
#include "cli/rule_report.h"
#include "tests/support/fake_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// For each node, what sets it apart.
std::vector<std::vector<std::string>> DifferencesAmong(const std::vector<StringMap>& nodes) {
  cli::TwinIndex twins;
  std::vector<size_t> variants;
  variants.reserve(nodes.size());
  for (const StringMap& facts : nodes)
    variants.push_back(twins.Add({.state = InventoryState::kPresent, .facts = facts}));
  const auto by_variant = twins.FindDifferences();
  std::vector<std::vector<std::string>> texts;
  for (const size_t variant : variants) {
    texts.emplace_back();
    for (const cli::Difference& difference : by_variant.at(variant)) texts.back().push_back(Describe(difference));
  }
  return texts;
}

TEST(Twins, DifferInFactsButNotInAddressesOrSerialNumbers) {
  const auto server = [](const std::string& address, const std::string& kernel) {
    return StringMap{{"cpu", "Xeon"},
                     {"kernel", kernel},
                     {"device/gpu/" + address, "A100 [10de:20b0]"},
                     {"uuid/gpu/" + address, address}};
  };
  EXPECT_THAT(
      DifferencesAmong({server("a", "6.8"),
                        server("b", "6.8"),
                        server("c", "6.1"),
                        {{"cpu", "Xeon"}, {"kernel", "6.8"}},
                        {{"cpu", "EPYC"}, {"kernel", "5.4"}},
                        {{"cpu", "Xeon"}, {"pool", "p"}, {"kernel", "5.4"}}}),
      ElementsAre(IsEmpty(), IsEmpty(), ElementsAre("kernel is 6.1, where 3 similar nodes have 6.8"),
                  ElementsAre("device/gpu is none, where 3 similar nodes have 1 x A100"), IsEmpty(), IsEmpty()));
}

TEST(Twins, OfTwoThatDifferNeitherIsTheUsualOne) {
  EXPECT_THAT(DifferencesAmong({{{"bios", "1"}}, {{"bios", "2"}}}),
              ElementsAre(ElementsAre("bios is 1, where 1 similar node has 2"),
                          ElementsAre("bios is 2, where 1 similar node has 1")));
}

TEST(Twins, AFactWhoseProbeHasNotAnsweredIsUnknownAndNotAbsent) {
  const cli::FleetNode whole{.state = InventoryState::kPresent,
                             .facts = {{"device/gpu/a", "A100 [10de:20b0]"}, {"device/nic/b", "8086:1592"}}};
  cli::TwinIndex twins;
  const size_t healthy = twins.Add(whole);
  const size_t silent = twins.Add({.state = InventoryState::kPresent, .incomplete_sources = {"accelerators"}});
  EXPECT_THAT(twins.FindDifferences().at(silent), ElementsAre(testing::Field(&cli::Difference::value, "unknown"),
                                                              testing::Field(&cli::Difference::value, "")));
  EXPECT_THAT(twins.FindDifferences().at(healthy), ElementsAre(testing::Field(&cli::Difference::fact, "device/nic")));
}

TEST(RulesOnSeveralNodes, AreToldApartInWhateverOrderEachNodeRunsThem) {
  const RuleTrace matched{.origin = "custom/a/r", .outcome = RuleTrace::Outcome::kMatched};
  const RuleTrace unmatched{.origin = "custom/b/r", .outcome = RuleTrace::Outcome::kNotMatched};
  cli::FleetRuleReport report;
  report.Add("x", {.trace = {matched, unmatched}});
  report.Add("y", {.trace = {unmatched, matched}});
  EXPECT_THAT(report.TakeText(), testing::AllOf(HasSubstr("custom/a/r\n  matches 2 nodes"),
                                                HasSubstr("custom/b/r\n  does not match 2 nodes")));
}

TEST(NodeFlags, ThatContradictEachOtherAreBadUsage) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"topology", "--node-name", "some-other-machine"}, "Give --node some-other-machine"},
      {{"labels", "--context", "prod"}, "would read this machine"},
      {{"labels", "--node", "a", "--all"}, "only one of"},
      {{"labels", "--all", "--root", "/"}, "leave it out"},
      {{"slices", "--node", "A/b"}, "is not a Node's name"},
      {{"nodes", "-l", ""}, "-l is empty"},
      {{"topology", "--all", "-o", "svg"}, "one machine"},
      {{"labels", "-o", "wide"}, "no output format"},
      {{"rules", "test", "--all", "--features", "f"}, "either --features"},
      {{"changes", "--since", "yesterday"}, "such as 24h"}};
  for (auto [arguments, message] : cases) {
    arguments.insert(arguments.end(), {"--kubeconfig", "/dev/null"});
    const ProcessResult result = RunAssay(arguments);
    EXPECT_EQ(result.exit_code, 2) << message;
    EXPECT_THAT(result.errors, HasSubstr(message));
  }
}

TEST(TopologyOfNetwork, HasInterfacesAndVirtualFunctionsOnTheirNumaNodeAndTheHolderOfEach) {
  const FakeMachine machine;
  machine.AddInterface("ens1", machine.AddFunction({"0000:81:00.0", 0x0200, 0x8086, 0x1592, "ice", 1}));
  for (const char* address : {"0000:81:01.0", "0000:81:01.1", "0000:81:01.2"}) {
    machine.AddVirtualFunction({address, 0x0200, 0x8086, 0x1889, "iavf", 1}, "0000:81:00.0");
  }
  machine.Write("/proc/sys/kernel/random/boot_id", "b\n");
  machine.Write("/var/lib/assay/ledger.json",
                R"({"version":1,"bootId":"b","cores":[],"claims":[{"uid":"u","namespace":"n","name":"c",
      "devices":[{"request":"r","device":"vf-1","places":["0000:81:00.0/0000:81:01.1"]}]}]})");
  const std::string text = RunAssay({"topology", "--root", machine.root()}).output;
  EXPECT_THAT(text.substr(text.find("NUMA node 1")),
              testing::ContainsRegex("NIC 0000:81:00.0: ens1, 8086:1592, driver ice\n"
                                     "[^\n]* 3 virtual functions: 0000:81:01.0 to 0000:81:01.2, driver iavf\n"
                                     "[^\n]* vf-1: held by claim n/c\n"));
}

}  // namespace
}  // namespace assay::test
