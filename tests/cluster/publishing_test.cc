#include <algorithm>
#include <csignal>
#include <thread>

#include "lib/base/json.h"
#include "tests/cluster/daemon_fixture.h"
#include "tests/support/paths.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

using Publishing = DaemonTest;

TEST_F(Publishing, TheSchedulerPlacesPodsByTheLabelsOfThreeMachines) {
  REQUIRE_CORPUS();
  const StringMap machines = {
      {"arm", "arm64-kunpeng920-2s"}, {"big", "xeon-gold-6330-2s-smt-interleaved"}, {"gpu", "vm-nvidia-p100"}};
  std::vector<std::unique_ptr<RunningDaemon>> daemons;
  for (const auto& [node, machine] : machines) {
    cluster_->CreateNode(node, {{"trio", "true"}});
    daemons.push_back(std::make_unique<RunningDaemon>(node, CorpusMachine(machine), cluster_->DaemonKubeconfig(node)));
  }
  for (const auto& daemon : daemons) daemon->AwaitReady();
  cluster_->StartScheduler();
  cluster_->CreateNamespace("trio");
  const auto place = [this](const std::string& pod, std::string_view expressions) {
    cluster_->Create("/api/v1/namespaces/trio/pods", Yaml(fmt::format(R"({{metadata: {{name: {}}}, spec: {{
        containers: [{{name: c, image: localhost/none}}], nodeSelector: {{trio: "true"}}, affinity: {{nodeAffinity: {{
        requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{{matchExpressions: [{}]}}]}}}}}}}}}})",
                                                                      pod, expressions)));
    std::string node;
    Eventually([&] {
      return !(node = cluster_->Get("/api/v1/namespaces/trio/pods/" + pod)["spec"]["nodeName"].text()).empty();
    });
    return node;
  };
  EXPECT_EQ(place("by-arch", "{key: assay.node/cpu.arch, operator: In, values: [arm64]}"), "arm");
  EXPECT_EQ(place("by-cores", R"({key: assay.node/cpu.cores, operator: Gt, values: ["32"]},
                                 {key: assay.node/cpu.arch, operator: In, values: [amd64]})"),
            "big");
  EXPECT_EQ(place("by-gpu", "{key: assay.node/gpu.nvidia.count, operator: Exists}"), "gpu");
  for (const auto& [node, machine] : machines) cluster_->Delete("/api/v1/nodes/" + node);
}

TEST_F(Publishing, TheApiServerAcceptsEveryCorpusMachineAndStoresItUnchanged) {
  REQUIRE_CORPUS();
  const std::string kubeconfig = cluster_->DaemonKubeconfig(node_);
  const Value expected = Must(ParseJson(Must(ReadFile(CorpusPath("machines/expected.json"), kMiB)), "expected.json"));
  size_t devices = 0;
  for (const auto& [machine, facts] : expected.members()) {
    const std::vector<std::string> once = {"--oneshot", "--node-name",         node_, "--kubeconfig", kubeconfig,
                                           "--root",    CorpusMachine(machine)};
    const ProcessResult first = RunAssayd(once);
    ASSERT_EQ(first.exit_code, 0) << machine << ": " << first.errors;
    EXPECT_EQ(RunAssayd(once).output, "") << machine;
    for (const Value& slice : Slices()) devices += slice["spec"]["devices"].items().size();
  }
  EXPECT_GT(devices, 63U);
}

TEST_F(Publishing, WhatIsDeletedOrChangedByHandReturns) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  StartReady();
  EXPECT_EQ(ReadyCondition()["status"].text(), "True");
  cluster_->MergePatch(NodePath(),
                       Yaml(R"({metadata: {labels: {assay.node/cpu.cores: null, assay.node/cpu.arch: s390x, mine: "1"},
                                                       annotations: {assay.node/owned: null}}})"));
  EXPECT_TRUE(LabelBecomes("assay.node/cpu.cores", "8"));
  EXPECT_TRUE(LabelBecomes("assay.node/cpu.arch", "amd64"));
  EXPECT_EQ(Labels().at("mine"), "1");

  ASSERT_TRUE(Eventually([this] { return Slices().size() == 1; }));
  const Value slice = Slices()[0];
  cluster_->Delete(fmt::format("{}/{}", kSlicesPath, slice["metadata"]["name"].text()));
  ASSERT_TRUE(Eventually([this] { return Slices().size() == 1; }));
  EXPECT_EQ(Slices()[0]["spec"]["devices"], slice["spec"]["devices"]);
}

TEST_F(Publishing, NeitherStoppingNorStartingWrites) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  WriteFeatures("f", "x.io/file=1");
  ApplyRules("restart", "[{name: r, labels: {x.io/rule: '1'}, extendedResources: {x.io/r: 1024Mi}}]");
  Configure("{}");
  for (const int signal : {SIGTERM, SIGKILL, SIGTERM}) {
    StartReady();
    ASSERT_TRUE(Eventually([this] { return daemon_->Metric(R"(assay_published{target="slices")") == 1; }));
    AwaitAnotherPass();
    EXPECT_EQ(daemon_->Stop(signal), signal == SIGTERM ? 0 : 128 + signal);
    EXPECT_EQ(Writes(), 2U) << "one for the Node and one for its slice, at the first start";
  }
}

TEST_F(Publishing, AnIdleDaemonSendsNothingAndSeesNoOtherNode) {
  Configure("rescanInterval: 100ms");
  StartReady();
  const auto watches = [this] { return std::ranges::count(cluster_->RequestsOf(node_), "watch", &AuditRecord::verb); };
  ASSERT_TRUE(Eventually([&] { return watches() >= 5; }));
  AwaitInventory();
  const std::vector<AuditRecord> before = cluster_->RequestsOf(node_);
  cluster_->MergePatch(NodePath(), Yaml("{metadata: {annotations: {heartbeat: '1'}}}"));
  std::this_thread::sleep_for(std::chrono::seconds(2));
  EXPECT_THAT(cluster_->RequestsOf(node_), SizeIs(before.size()));
  for (const AuditRecord& request : before) {
    EXPECT_TRUE(request.resource == "nodefeaturerules" || request.name == node_ ||
                request.uri.find(node_) != std::string::npos)
        << request.uri;
  }
}

TEST_F(Publishing, ARecreatedNodeGetsItsLabelsAndOwnsItsSlicesAndADeletedOneLeavesNothing) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  cluster_->StartControllers();
  StartReady(cluster_->kubeconfig());
  cluster_->Delete(NodePath());
  const std::string uid = cluster_->CreateNode(node_)["metadata"]["uid"].text();
  EXPECT_TRUE(LabelBecomes("assay.node/gpu.count", "1"));
  EXPECT_TRUE(Eventually([&] {
    const std::vector<Value> slices = Slices();
    return slices.size() == 1 && slices[0]["metadata"]["ownerReferences"].items().at(0)["uid"].text() == uid;
  }));
  cluster_->Delete(NodePath());
  EXPECT_TRUE(Eventually([this] { return Slices().empty(); }));
  EXPECT_EQ(daemon_->Get("/healthz").status, 200);
  EXPECT_FALSE(cluster_->Find(NodePath()));
}

TEST_F(Publishing, PruneRemovesExactlyWhatWasPublished) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  Configure("nfd: {master: {enableTaints: true}}");
  ApplyRules(
      "prune",
      "[{name: r, annotations: {a: b}, extendedResources: {x.io/r: '2'}, taints: [{key: x.io/t, effect: NoExecute}]}]");
  const Value before = cluster_->MergePatch(NodePath(), Yaml(R"({spec: {taints: [{key: mine, effect: NoSchedule}]},
      metadata: {labels: {assay.node/mine: "1", feature.node.kubernetes.io/mine: "1"}, annotations: {mine: "1"}}})"));
  StartReady();
  ASSERT_TRUE(Eventually([this] { return !Slices().empty(); }));
  daemon_->Stop(SIGTERM);
  const Value published = Node();
  ASSERT_THAT(published["spec"]["taints"].items(), SizeIs(2));

  EXPECT_THAT(Assay({"prune", "--dry-run"}).output, HasSubstr("- label assay.node/cpu.cores=8\n"));
  EXPECT_EQ(Node(), published);
  EXPECT_THAT(Slices(), SizeIs(1));
  EXPECT_EQ(Assay({"prune"}).exit_code, 0);
  const Value after = Node();
  for (const char* part : {"labels", "annotations"})
    EXPECT_EQ(after["metadata"][part].ToStringMap(), before["metadata"][part].ToStringMap());
  for (const char* part : {"spec", "status"}) EXPECT_EQ(ToJson(after[part]), ToJson(before[part]));
  EXPECT_THAT(Slices(), IsEmpty());
  EXPECT_EQ(Assay({"prune"}).output, "nothing to remove\n");
}

TEST_F(Publishing, ADryRunIsCheckedByTheServerAndStoresNothing) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  const Value before = Node();
  const ProcessResult result = RunAssayd({"--oneshot", "--dry-run", "--node-name", node_, "--root", machine_.root(),
                                          "--kubeconfig", cluster_->DaemonKubeconfig(node_)});
  EXPECT_THAT(result.output, testing::AllOf(HasSubstr("+ label assay.node/gpu.count=1\n"), HasSubstr("+ slice ")))
      << result.errors;
  EXPECT_THAT(cluster_->WritesOf(node_),
              testing::AllOf(SizeIs(2), testing::Each(testing::Field(&AuditRecord::uri, HasSubstr("dryRun=All")))));
  EXPECT_EQ(Node(), before);
  EXPECT_THAT(Slices(), IsEmpty());
  const std::string labels = Assay({"labels"}).output;
  for (const std::string_view label : Lines(labels))
    EXPECT_THAT(result.output, HasSubstr(fmt::format("+ label {}\n", label)));
}

TEST_F(Publishing, TwoInstancesWriteOnceEach) {
  Configure("labels: {include: [assay.node/*]}");
  StartReady();
  const RunningDaemon second(
      node_, machine_.root(), cluster_->DaemonKubeconfig(node_),
      {"--config", files_.Write("second.yaml", "{instance: second, labels: {exclude: [assay.node/*]}}")});
  second.AwaitReady();
  AwaitAnotherPass();
  EXPECT_TRUE(Labels().contains("assay.node/cpu.cores") && Labels().contains("feature.node.kubernetes.io/memory-numa"));
  EXPECT_EQ(Writes(), 2U);
}

TEST_F(Publishing, ADriverThatComesLateIsPickedUpAndARemovedCardLeaves) {
  Configure("rescanInterval: 100ms");
  machine_.AddFunction({"0000:01:00.0", 0x0302, 0x10DE, 0x20B0});
  StartReady();
  EXPECT_EQ(Labels().at("assay.node/gpu.count"), "1");
  EXPECT_FALSE(Labels().contains("assay.node/gpu.nvidia.driver-major"));
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  EXPECT_TRUE(LabelBecomes("assay.node/gpu.nvidia.driver-major", "550"));
  EXPECT_TRUE(Eventually([this] { return Slices().size() == 1; }));
  machine_.RemoveFunction("0000:01:00.0");
  EXPECT_TRUE(LabelBecomes("assay.node/gpu.count", std::nullopt));
  EXPECT_TRUE(Eventually([this] { return Slices().empty(); }));
}

TEST_F(Publishing, AProbeThatFailsAfterARestartRemovesNothingAndHoldsTheStartupTaint) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  Configure("{startupTaint: assay.node/starting, nfd: {gracePeriod: 0}}");
  StartReady();
  ASSERT_TRUE(Eventually([this] { return !Slices().empty(); }));
  daemon_.reset();
  const StringMap labels = Labels();
  cluster_->MergePatch(NodePath(), Yaml("{spec: {taints: [{key: assay.node/starting, effect: NoSchedule}]}}"));
  machine_.Remove("sys/bus/pci/devices");
  machine_.Link("sys/bus/pci/devices", "devices");

  StartReady();
  AwaitAnotherPass();
  EXPECT_THAT(ReadyCondition()["message"].text(), HasSubstr("probe pci: "));
  EXPECT_EQ(Labels(), labels);
  EXPECT_THAT(Slices(), SizeIs(1));
  EXPECT_THAT(Node()["spec"]["taints"].items(), SizeIs(1));
  EXPECT_GE(daemon_->Metric(R"(assay_probe_failures_total{probe="pci")"), 1);

  machine_.Remove("sys/bus/pci/devices");
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  EXPECT_TRUE(Eventually([this] { return Node()["spec"]["taints"].items().empty(); }));
  EXPECT_EQ(ReadyCondition()["status"].text(), "True");
}

TEST_F(Publishing, ReloadsApplyAndABadOneKeepsTheLastGood) {
  StartReady();
  Configure("pools: [{name: p, nodeSelector: {pool: p}, config: {labels: {exclude: ['*/cpu.cores']}}}]");
  cluster_->MergePatch(NodePath(), Yaml("{metadata: {labels: {pool: p}}}"));
  EXPECT_TRUE(LabelBecomes("assay.node/cpu.cores", std::nullopt));
  Configure("lables: {}");
  EXPECT_TRUE(
      Eventually([this] { return daemon_->Log().find("assay.yaml:1: lables: unknown key") != std::string::npos; }));
  EXPECT_EQ(daemon_->Metric("assay_config_valid"), 0);
  EXPECT_FALSE(Labels().contains("assay.node/cpu.cores"));
  cluster_->MergePatch(NodePath(), Yaml("{metadata: {labels: {pool: null}}}"));
  EXPECT_TRUE(LabelBecomes("assay.node/cpu.cores", "8"));
}

TEST_F(Publishing, ClientCertificatesAndExecPluginsAuthenticate) {
  const std::string plugin = files_.Write(
      "plugin", fmt::format("#!/bin/sh\necho '{{\"status\": {{\"token\": \"{}\"}}}}'\n", cluster_->DaemonToken(node_)),
      0755);
  const Value exec =
      Value::Map({{"exec", Value::Map({{"apiVersion", "client.authentication.k8s.io/v1"}, {"command", plugin}})}});
  const auto run = [this](const std::string& kubeconfig) {
    return RunAssayd(
        {"--oneshot", "--dry-run", "--node-name", node_, "--root", machine_.root(), "--kubeconfig", kubeconfig});
  };
  EXPECT_THAT(run(cluster_->CertificateKubeconfig("operator")).output, HasSubstr("cpu.cores=8"));
  EXPECT_THAT(run(cluster_->WriteKubeconfig(exec)).output, HasSubstr("cpu.cores=8"));
  EXPECT_THAT(run(cluster_->WriteKubeconfig(Yaml("{token: wrong}"))).errors, HasSubstr("HTTP 401"));
}

TEST_F(Publishing, ARotatedTokenIsUsedAndMetricsPassPromtool) {
  const std::string token = files_.Write("token", "expired");
  Start(cluster_->WriteKubeconfig(Value::Map({{"tokenFile", token}})));
  ASSERT_TRUE(Eventually([this] { return daemon_->Metric(R"(assay_api_requests_total{code="401")") > 0; }));
  files_.Write("token", cluster_->DaemonToken(node_));
  daemon_->AwaitReady();
  const std::string scrape = daemon_->Get("/metrics").body;
  EXPECT_THAT(
      scrape,
      HasSubstr(R"(assay_hardware_info{arch="amd64",microarch="icelake",model="Made-up-CPU",vendor="intel"} 1)"));
  EXPECT_NO_THROW(MustRun({"promtool", "check", "metrics"}, scrape));
}

}  // namespace
}  // namespace assay::test
