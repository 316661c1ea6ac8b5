#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <random>

#include "cli/migrate/steps.h"
#include "tests/support/run.h"

namespace assay::cli::migrate {
namespace {

using test::ErrorOf;
using test::Must;
using test::Yaml;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

TEST(NfdCommandLine, IsFoundUnderWrappersAndShellsButNotAsAnotherProgramsArgument) {
  const std::vector<std::vector<std::string>> alike = {
      {"/usr/bin/nfd-worker", "-a", "b c"},
      {"/sbin/tini", "--", "env", "A=b", "nfd-worker", "-a", "b c"},
      {"/bin/sh", "-ec", "# nfd-master\necho \"$A\" && exec nfd-worker \\\n  -a 'b c' 2>/tmp/log"},
      {"bash", "-c", R"(A=b nfd-worker "-a" b\ c; sleep 1)"}};
  for (const std::vector<std::string>& words : alike) {
    const NfdCommand command = FindNfdCommand(words).value_or(NfdCommand());
    EXPECT_TRUE(command.program == Program::kWorker && command.is_literal) << words.back();
    EXPECT_THAT(command.arguments, ElementsAre("-a", "b c")) << words.back();
  }
  const std::vector<std::vector<std::string>> others = {{},
                                                        {"--name", "nfd-worker"},
                                                        {"kubectl", "logs", "ds/nfd-worker"},
                                                        {"sh", "-c", "kubectl rollout restart ds/nfd-worker"}};
  for (const std::vector<std::string>& words : others) EXPECT_FALSE(FindNfdCommand(words)) << Join(words, " ");
  EXPECT_FALSE(FindNfdCommand({"sh", "-c", "nfd-master -instance `hostname`"}).value_or(NfdCommand()).is_literal);
}

TEST(NfdCommandLine, VariablesAreExpandedAsByTheKubelet) {
  EXPECT_EQ(ExpandVariables("$(A) $$(A) $(B) $A $( $$", {{"A", "$(A)1"}}), "$(A)1 $(A) $(B) $A $( $");
}

TEST(NfdCommandLine, FlagsReadAlikeInEveryFormThatGoAccepts) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<std::string> words;
    StringMap last;
    for (int i = 0; i < 6; ++i) {
      const std::string name = std::array{"instance", "label-sources", "options"}.at(random() % 3);
      const std::string value = std::array{"", "-pci", "a=b", "--", "{a: [b, c]}"}.at(random() % 5);
      const std::string flag = (random() % 2 == 0 ? "-" : "--") + name;
      if (random() % 2 == 0) words.emplace_back("-enable-taints");
      if (random() % 2 == 0) {
        words.push_back(fmt::format("{}={}", flag, value));
      } else {
        words.insert(words.end(), {flag, value});
      }
      last[name] = value;
    }
    const NfdFlags flags = Must(NfdFlags::Parse(words));
    for (const auto& [name, value] : last) EXPECT_THAT(flags.Text(name), Optional(value)) << Join(words, " ");
  }
}

TEST(NfdCommandLine, SwitchesGatesAndMistakes) {
  const NfdFlags flags = Must(NfdFlags::Parse({"-no-publish=F", "-newer", "x", "-feature-gates=AllAlpha=true",
                                               "-feature-gates", "B = false, C=true,DB=true", "-prune", "--"}));
  EXPECT_THAT(flags.Switch("no-publish"), Optional(false));
  EXPECT_THAT(flags.Switch("prune"), Optional(true));
  EXPECT_THAT(flags.unknown(), ElementsAre("newer"));
  EXPECT_TRUE(flags.HasGate("A") && !flags.HasGate("B") && flags.HasGate("C"));
  EXPECT_THAT(ErrorOf(NfdFlags::Parse({"-enable-taints", "false"})), HasSubstr("\"false\" is no flag"));
  EXPECT_THAT(ErrorOf(NfdFlags::Parse({"-enable-taints=no"})), HasSubstr("true or false"));
  EXPECT_THAT(ErrorOf(NfdFlags::Parse({"-instance"})), HasSubstr("has no value"));
}

TEST(NfdSettingsFiles, UnquotedNumbersMeanWhatTheyMeanToNfd) {
  Notes notes;
  const NfdDocument read =
      Must(ParseNfdDocument({"f", R"([03, 0200, "0200", 0280, 0b40, 0x10, 1.50, 10de, 12, 5.4.0, 1e3])"}, notes));
  EXPECT_THAT(read.content.ToStrings(),
              ElementsAre("3", "128", "0200", "280", "0b40", "16", "1.5", "10de", "12", "5.4.0", "1000"));
  EXPECT_EQ(notes.size(), 6U);
}

TEST(NfdInstaller, IsToldByWhatEachToolLeavesOnAnObject) {
  const StringMap descriptions = {
      {"{}", "plain manifests or kustomize"},
      {"annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: b}", "the Helm release a in b"},
      {"{annotations: {meta.helm.sh/release-name: a}, labels: {helm.toolkit.fluxcd.io/name: c, "
       "helm.toolkit.fluxcd.io/namespace: d}}",
       "the Flux HelmRelease c in d"},
      {"{labels: {app.kubernetes.io/instance: a}, managedFields: [{manager: argocd-controller}]}",
       "the Argo CD application a"},
      {"labels: {app.kubernetes.io/instance: a}", "plain manifests or kustomize"}};
  for (const auto& [metadata, description] : descriptions) {
    EXPECT_EQ(InstallerOf(kube::ParseManagedObject(Value::Map({{"metadata", Yaml(metadata)}}))).Describe(),
              description);
  }
  const Chart chart = ChartOf({.labels = {{"helm.sh/chart", "k8s-2-operator-v1.2.0-rc.1_abc"}}}).value_or(Chart());
  EXPECT_EQ(chart.name + " " + chart.version, "k8s-2-operator v1.2.0-rc.1+abc");
}

Component WorkerOn(const std::string& name, std::string_view pod) {
  Value object;
  object.At("metadata") = Value::Map({{"name", name}, {"namespace", "nfd"}});
  object.At("spec").At("template").At("spec") = Yaml(pod);
  return {"DaemonSet", kube::ParseWorkload(object), 0, Program::kWorker};
}

Component WorkerWithTerm(const std::string& name, std::string_view expression) {
  return WorkerOn(name, fmt::format("affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
                                    "{{nodeSelectorTerms: [{{matchExpressions: [{}]}}]}}}}}}",
                                    expression));
}

TEST(NfdWorkerPools, TheWorkersThatNoPoolCanSelectGiveTheCommonSettings) {
  const Component gpus = WorkerWithTerm("gpus", "{key: pool, operator: In, values: [a, b]}");
  const Component rest = WorkerWithTerm("rest", "{key: pool, operator: NotIn, values: [a, b]}");
  const Component edge = WorkerWithTerm("edge", "{key: edge, operator: Exists}");
  std::vector<WorkerConfig> workers = {{.component = &gpus, .document = Yaml("a: 1")}, {.component = &rest}};
  const WorkerPools made = Must(MakeWorkerPools(workers));
  EXPECT_EQ(made.common, &workers[1]);
  ASSERT_EQ(made.pools.size(), 2U);
  EXPECT_EQ(made.pools[1].node_selector, (StringMap{{"pool", "b"}}));
  workers.push_back({.component = &edge, .document = Yaml("a: 2")});
  EXPECT_THAT(ErrorOf(MakeWorkerPools(workers)), HasSubstr("DaemonSet nfd/rest and DaemonSet nfd/edge"));
}

TEST(NfdWorkerPools, TheDaemonRunsExactlyWhereSomeWorkerDoes) {
  const std::vector<Component> all = {
      WorkerOn("a", "nodeSelector: {x: '1'}"), WorkerOn("b", "nodeSelector: {x: '1', y: '1'}"),
      WorkerOn("c", "nodeSelector: {y: '0', z: '1'}"), WorkerWithTerm("d", "{key: z, operator: NotIn, values: ['1']}"),
      WorkerOn("e", "{}")};
  for (unsigned chosen = 1; chosen < 1U << all.size(); ++chosen) {
    std::vector<const Component*> workers;
    for (size_t i = 0; i < all.size(); ++i) {
      if ((chosen >> i & 1U) != 0) workers.push_back(&all[i]);
    }
    const Placement placement = PlacementOf(workers);
    const kube::PodSpec daemon{.node_selector = placement.node_selector, .affinity = {placement.affinity}};
    for (unsigned bits = 0; bits < 8; ++bits) {
      kube::Node node;
      node.labels = {
          {"x", std::to_string(bits & 1U)}, {"y", std::to_string(bits >> 1U & 1U)}, {"z", std::to_string(bits >> 2U)}};
      const auto selects = [&node](const Component* worker) { return Selects(worker->workload.pod, node); };
      EXPECT_EQ(Selects(daemon, node), std::ranges::any_of(workers, selects)) << chosen << " " << bits;
    }
  }
}

TEST(MigrationSteps, TextFromTheClusterStaysOneWordOfACommand) {
  Installation nfd{.components = {WorkerOn("worker", "{}")}};
  nfd.components[0].workload.annotations = {{"meta.helm.sh/release-name", "a'; b $(c)"},
                                            {"meta.helm.sh/release-namespace", "n"}};
  const std::string command = PlanSteps(nfd, {}, {}, {}, "my values.yaml").back().commands.at(0);
  EXPECT_EQ(test::MustRun({"sh", "-c", "printf '%s|' " + command}),
            "helm|uninstall|a'; b $(c)|--namespace|n|--no-hooks|");
}

TEST(MigrationSteps, TheNamespaceAllowsTheDaemonBeforeNfdIsTouched) {
  const std::string label = "pod-security.kubernetes.io/enforce=privileged";
  Installation nfd{.components = {WorkerOn("worker", "{}")}};
  const auto first_commands = [&nfd] { return PlanSteps(nfd, {}, {}, {}, "values.yaml").front().commands; };
  const std::vector<std::string> expected = {"kubectl create namespace assay",
                                             "kubectl label --overwrite namespace assay " + label};
  EXPECT_EQ(first_commands(), expected);
  nfd.operand.emplace();
  EXPECT_EQ(first_commands(), expected);
  nfd.installer.tool = Installer::Tool::kArgoCd;
  EXPECT_THAT(
      PlanSteps(nfd, {}, {}, {}, "values.yaml"),
      testing::Contains(testing::Field(&Step::text, testing::AllOf(HasSubstr("Add assay's chart"), HasSubstr(label)))));
}

}  // namespace
}  // namespace assay::cli::migrate
