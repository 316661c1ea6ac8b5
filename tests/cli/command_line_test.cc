#include <gmock/gmock.h>

#include <algorithm>

#include "cli/command.h"
#include "cli/help.h"
#include "lib/base/version.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::vector<std::string> WordsOfLine(std::string_view line) {
  const std::vector<std::string_view> words = Words(line);
  return {words.begin(), words.end()};
}

TEST(Help, EveryCommandHasExamplesThatParseWithTheFlagsThatItShows) {
  const std::vector<cli::Command> commands = cli::AllCommands();
  for (const cli::Command& command : commands) {
    EXPECT_FALSE(command.examples.empty()) << command.name;
    for (const cli::Example& example : command.examples) {
      SCOPED_TRACE(example.line);
      std::vector<std::string> words = WordsOfLine(example.line);
      ASSERT_EQ(words.front(), "assay");
      words.erase(words.begin());
      ASSERT_EQ(cli::TakeCommand(commands, words), &command);
      EXPECT_EQ(ErrorOf(cli::ParseArguments(command, words)), "(no error)");
      EXPECT_EQ(ErrorOf(Arguments::Parse(words, cli::UsedFlags(command))), "(no error)");
      EXPECT_THAT(cli::HelpOfCommand(command), HasSubstr(std::string(example.line)));
    }
  }
}

TEST(Help, ShowsOnlyTheFlagsThatACommandUses) {
  EXPECT_THAT(RunAssay({"ungate", "--help"}).output,
              AllOf(HasSubstr("--context"), Not(HasSubstr("--root")), Not(HasSubstr("--config"))));
  const std::string help = RunAssay({"help", "snapshot"}).output;
  EXPECT_THAT(help, AllOf(HasSubstr("--root"), Not(HasSubstr("--kubeconfig")), Not(HasSubstr("--namespace"))));
  EXPECT_EQ(RunAssay({"snapshot", "-h"}).output, help);
  EXPECT_THAT(RunAssay({"rules", "--help"}).output, HasSubstr("assay rules test"));
  EXPECT_THAT(RunAssay({"help"}).output, HasSubstr("rules test"));
}

TEST(CommandLine, EveryCommandStillAcceptsEveryCommonFlag) {
  const std::vector<std::string> words = WordsOfLine(
      "-o json --root r --config c --nfd-config n --rules r --pool p --node-name a --kubeconfig k --context c -n s");
  for (const cli::Command& command : cli::AllCommands()) {
    EXPECT_EQ(ErrorOf(Arguments::Parse(words, cli::AcceptedFlags(command))), "(no error)") << command.name;
  }
}

TEST(CommandLine, AMistakeGetsASuggestionAndExitCodeTwo) {
  const StringMap mistakes = {{"lables --node a", R"(unknown command "lables"; did you mean `assay labels`?)"},
                              {"--context c topo", "did you mean `assay topology`?"},
                              {"get nodes", "did you mean `assay nodes`?"},
                              {"rules", "did you mean `assay rules test`?"},
                              {"help xyzzy", R"(unknown command "xyzzy"; `assay --help` lists)"},
                              {"doctor --contxt=c", "did you mean --context?"},
                              {"--bogus labels", R"(unknown flag "--bogus")"},
                              {"labels gpu-1", "write `assay labels --node NAME`"},
                              {"explain a b", "wrong number of arguments"},
                              {"labels node/Not_A_Name", R"(--node "Not_A_Name" is not a Node's name)"},
                              {"prune --all -n team", "Nodes have no namespace"},
                              {"", "Commands:"}};
  for (const auto& [line, message] : mistakes) {
    const ProcessResult result = RunAssay(WordsOfLine(line));
    EXPECT_EQ(result.exit_code, 2) << line;
    EXPECT_THAT(result.errors, HasSubstr(message)) << line;
    EXPECT_EQ(result.output, "") << line;
  }
}

TEST(CommandLine, ACommandThatReadsOnlyThisMachineStopsWhenAnotherIsNamed) {
  const StringMap advice = {{"undo-isolation --dry-run", "Run it on the node"},
                            {"noise --interval=10ms", "Run it on the node"},
                            {"snapshot -o json", "Run it on the node"},
                            {"runtimeclasses", "Give --cluster"}};
  for (const auto& [command, fix] : advice) {
    for (const char* flag : {"--context=prod", "--node-name=some-other-machine"}) {
      const ProcessResult result = RunAssay(WordsOfLine(fmt::format("{} {} --kubeconfig=/dev/null", command, flag)));
      EXPECT_EQ(result.exit_code, 2) << command << ' ' << flag;
      EXPECT_THAT(result.errors, AllOf(HasSubstr("would read this machine"), HasSubstr(fix), Not(HasSubstr("--node ")),
                                       Not(HasSubstr("--node,"))));
    }
  }
  EXPECT_EQ(RunAssay(WordsOfLine("runtimeclasses --handler=a --context=prod --kubeconfig=/dev/null")).exit_code, 0);
}

TEST(CommandLine, AnImageCanBeCheckedAgainstTheNodesOfAContext) {
  // The reference is invalid, so that the command ends after its flags are checked, and asks no registry.
  const ProcessResult result = RunAssay(WordsOfLine("image @ --compat --all --context=prod --kubeconfig=/dev/null"));
  EXPECT_THAT(result.errors, AllOf(HasSubstr("@"), Not(HasSubstr("this machine"))));
}

TEST(CommandLine, TheVersionIsACommandAndAFlag) {
  EXPECT_EQ(RunAssay({"version"}).output, fmt::format("assay {}\n", Version()));
  EXPECT_EQ(RunAssay({"version", "--client"}).output, fmt::format("assay {}\n", Version()));
  EXPECT_EQ(RunAssay({"--version"}).output, fmt::format("assay {}\n", Version()));
  EXPECT_EQ(AssayJson({"version"})["version"].text(), Version());
}

// Each context's cluster lacks its server, so the error tells which was chosen and nothing is dialled.
TEST(CommandLine, ChoosesTheClusterAsKubectlDoes) {
  const Tree home;
  const auto write = [&home](const std::string& path, std::string_view name) {
    return home.Write(path, fmt::format("current-context: {0}\ncontexts: [{{name: {0}, context: {{cluster: {0}}}}}]\n"
                                        "clusters: [{{name: {0}, cluster: {{}}}}]\n",
                                        name));
  };
  const std::string list = write("first", "a") + "::" + home.Path("missing") + ":" + write("second", "b");
  write(".kube/config", "usual");
  const auto errors = [&home](const std::string& kubeconfigs, std::string_view line) {
    std::vector<std::string> words = WordsOfLine(line);
    words.insert(words.begin(), BuildPath("bin/assay"));
    const StringMap environment = {{"HOME", home.root()},
                                   {"KUBECONFIG", kubeconfigs},
                                   {"KUBERNETES_SERVICE_HOST", "127.0.0.1"},
                                   {"KUBERNETES_SERVICE_PORT", "1"}};
    return Must(RunProcess({.arguments = words, .environment = environment, .deadline = std::chrono::minutes(2)}))
        .errors;
  };
  EXPECT_THAT(errors(list, "doctor"), HasSubstr("/first:3: clusters[0].cluster.server"));
  EXPECT_THAT(errors(list, "--context b -n x doctor"), HasSubstr("/second:3: clusters[0].cluster.server"));
  EXPECT_THAT(errors(list, "doctor --context usual"), HasSubstr(R"(no context is named "usual")"));
  EXPECT_THAT(errors(list, "doctor --kubeconfig " + home.Path("second")), HasSubstr("/second:3"));
  EXPECT_THAT(errors("", "doctor"), HasSubstr(".kube/config:3")) << "even in a pod";
  EXPECT_THAT(errors(home.Write("empty", ""), "doctor --context a"), HasSubstr("is missing or empty"));
}

class RulesOnAFeatureFile : public testing::Test {
 protected:
  std::string Report(const std::string& term, std::vector<std::string> flags = {}) const {
    const std::string rules = tree_.Write("rules", "- {name: r, matchFeatures: [{feature: " + term + "}]}");
    flags.insert(flags.begin(), {"rules", "test", "-f", rules, "--features", features_});
    return RunAssay(std::move(flags)).output;
  }

 private:
  const Tree tree_;
  const std::string features_ = tree_.Write("features", R"(
flags: {cpu.cpuid: {elements: {AVX2: {}}}}
attributes: {cpu.model: {elements: {vendor_id: Intel}}, kernel.config: {elements: {NO_HZ: "y"}}}
instances: {pci.device: {elements: [{attributes: {vendor: "8086"}}, {attributes: {vendor: 10de}}]}})");
};

TEST_F(RulesOnAFeatureFile, HintAtCaseAndPrefixes) {
  const StringMap hints = {
      {"pci.device, matchExpressions: {vendor: ['0x10DE']}", R"(wanted In ["0x10DE"]; write "10de", without 0x)"},
      {"pci.device, matchExpressions: {vendor: [10DE]}", R"(; write "10de", since case matters)"},
      {"pci.device, matchExpressions: {Vendor: [10de]}", R"(; write "vendor", since case matters)"},
      {"cpu.model, matchExpressions: {vendor_id: [intel]}", R"(; write "Intel", since case matters)"},
      {"cpu.cpuid, matchName: {op: In, value: [sse, avx2]}", R"(; write "AVX2", since case matters)"},
      {"kernel.config, matchExpressions: [CONFIG_NO_HZ]", R"(; write "NO_HZ", without CONFIG_)"}};
  for (const auto& [term, hint] : hints) EXPECT_THAT(Report(term), HasSubstr(hint));
  EXPECT_THAT(Report("pci.device, matchExpressions: {vendor: ['0x15b3']}"), HasSubstr("wanted In [\"0x15b3\"]\n"));
}

TEST_F(RulesOnAFeatureFile, ShowWholeListsOnRequest) {
  const std::string term = "cpu.model, matchExpressions: {vendor_id: [a, b, c, d, e, f, g, h, i, j]}";
  EXPECT_THAT(Report(term), HasSubstr(R"("h", and 2 more])"));
  EXPECT_THAT(Report(term, {"--no-truncate"}), HasSubstr(R"("h", "i", "j"])"));
}

}  // namespace
}  // namespace assay::test
