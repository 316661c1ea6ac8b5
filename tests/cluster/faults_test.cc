#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>
#include <thread>

#include "lib/base/wakeup.h"
#include "lib/kube/api/node.h"
#include "lib/kube/client.h"
#include "probes/nfd/local_files.h"
#include "tests/cluster/daemon_fixture.h"
#include "tests/lab/fault_proxy.h"

namespace assay::test {
namespace {

bool Has(const std::string& request, std::string_view part) { return request.find(part) != std::string::npos; }

class Faults : public DaemonTest {
 protected:
  void SetUp() override {
    DaemonTest::SetUp();
    if (cluster_ != nullptr) proxy_.emplace(*cluster_);
  }
  void TearDown() override {
    released_.Raise();
    DaemonTest::TearDown();
  }

  RunningDaemon& StartBehindProxy() { return StartReady(proxy_->Kubeconfig(cluster_->DaemonToken(node_))); }

  // Threads, descriptors and heap do not grow over a thousand rounds, once the first hundred have warmed it up.
  void ExpectFlat(const std::function<void(int round)>& round) {
    const auto measure = [this] {
      AwaitAnotherPass();
      return std::array{daemon_->Metric("process_threads"), daemon_->Metric("process_open_fds"),
                        static_cast<double>(daemon_->StatusFigure("RssAnon"))};
    };
    for (int i = 0; i < 100; ++i) round(i);
    const auto before = measure();
    for (int i = 100; i < 1100; ++i) round(i);
    const auto after = measure();
    // The threads of connections and of idle workers take a moment to end.
    EXPECT_TRUE(Eventually([&] { return daemon_->Metric("process_threads") <= before[0]; })) << after[0];
    EXPECT_LE(after[1], before[1] + 8);
    // So does the recording of the inventory.
    EXPECT_TRUE(Eventually([&] { return static_cast<double>(daemon_->StatusFigure("RssAnon")) <= before[2] + 512; }))
        << after[2] << " KiB";
  }

  std::atomic<int> faults_ = 0;
  Wakeup released_;
  std::optional<FaultProxy> proxy_;
};

TEST_F(Faults, NothingIsRemovedUntilAWholeListSucceeds) {
  ApplyRules("gone", "[{name: r, labels: {x.io/gone: '1'}}]");
  StartReady();
  daemon_.reset();
  cluster_->Delete(std::string(kRulesPath) + "/gone");
  proxy_->SetFault([this](const std::string& request) -> std::optional<int> {
    if (!Has(request, "nodefeaturerules") || released_.raised()) return std::nullopt;
    if (++faults_ > 2) released_.Wait();
    return 500;
  });
  StartBehindProxy();
  ASSERT_TRUE(Eventually([this] { return faults_ > 2; }));
  AwaitAnotherPass();
  EXPECT_EQ(Writes(), 1U);
  released_.Raise();
  EXPECT_TRUE(LabelBecomes("x.io/gone", std::nullopt));
}

TEST_F(Faults, AListThatExpiresOnItsSecondPageStartsAgainWithoutAWrite) {
  for (const char* name : {"a", "b", "c"})
    ApplyRules(name, fmt::format("[{{name: r, labels: {{x.io/{}: '1'}}}}]", name));
  StartReady();
  proxy_->SetPageSize(1);
  proxy_->SetFault([this](const std::string& request) {
    if (Has(request, "nodefeaturerules") && Has(request, "watch=")) released_.Raise();
    return Has(request, "continue=") && ++faults_ <= 2 ? std::optional(410) : std::nullopt;
  });
  StartBehindProxy();
  ASSERT_TRUE(released_.Wait(std::chrono::minutes(1)));
  AwaitAnotherPass();
  EXPECT_EQ(faults_, 4);
  EXPECT_EQ(Writes(), 1U);
}

TEST_F(Faults, AWriteIsRetriedThroughAConflictAndAServerError) {
  proxy_->SetFault([this](const std::string& request) -> std::optional<int> {
    if (!request.starts_with("PATCH") || ++faults_ > 2) return std::nullopt;
    return faults_ == 1 ? 409 : 500;
  });
  StartBehindProxy();
  EXPECT_EQ(Labels().at("assay.node/cpu.cores"), "8");
  EXPECT_EQ(daemon_->Metric("assay_publish_failures_total"), 1);
}

TEST_F(Faults, EventsDuringABlockedWriteCollapseIntoOneUpdate) {
  WriteFeatures("f", "x.io/n=start");
  StartBehindProxy();
  proxy_->SetFault([this](const std::string& request) -> std::optional<int> {
    if (request.starts_with("PATCH") && ++faults_ == 1) released_.Wait();
    return std::nullopt;
  });
  WriteFeatures("f", "x.io/n=blocked");
  ASSERT_TRUE(Eventually([this] { return faults_ == 1; }));
  const std::string path = machine_.Path(fmt::format("{}/f", kFeaturesDirectory));
  for (int i = 1; i <= 100'000; ++i) std::ofstream(path, std::ios::in) << fmt::format("x.io/n={:07}", i);
  released_.Raise();
  EXPECT_TRUE(LabelBecomes("x.io/n", "0100000"));
  EXPECT_EQ(faults_, 2);
}

TEST_F(Faults, DeletionsDuringAWatchGapAreSeenEvenAfterItExpires) {
  ApplyRules("gap", "[{name: r, labels: {x.io/rule: '1'}}]");
  ApplyNodeFeature("gap", "{labels: {x.io/reported: '1'}}");
  StartBehindProxy();
  ASSERT_TRUE(Labels().contains("x.io/rule") && Labels().contains("x.io/reported"));
  proxy_->SetFault([this](const std::string& request) -> std::optional<int> {
    if (!Has(request, "nfd.k8s-sigs.io") || !Has(request, "watch=") || released_.raised()) return std::nullopt;
    ++faults_;
    released_.Wait();
    return 410;
  });
  ASSERT_TRUE(Eventually([this] { return proxy_->CutWatches() >= 0 && faults_ == 2; }));
  cluster_->Delete(std::string(kRulesPath) + "/gap");
  cluster_->Delete(std::string(kNodeFeaturesPath) + "/gap");
  released_.Raise();
  EXPECT_TRUE(LabelBecomes("x.io/rule", std::nullopt));
  EXPECT_TRUE(LabelBecomes("x.io/reported", std::nullopt));
}

TEST_F(Faults, AThousandReloadsLeaveItFlat) {
  StartReady();
  ExpectFlat([this](int round) {
    // Each eighth also ends and starts a watch.
    Configure(fmt::format("nfd: {{gracePeriod: 0, rules: {}}} # {}", round % 8 != 0, round));
    daemon_->process().Signal(SIGHUP);
    ASSERT_TRUE(Eventually([&] {
      const std::string log = daemon_->Log();
      return std::ranges::count_if(Lines(log), [](std::string_view line) { return line.ends_with("assay.yaml"); }) >
             round;
    }));
  });
}

TEST_F(Faults, AThousandWatchesThatEndUnderLoadLeaveItFlat) {
  // After its event, each watch of the Node is ended by the proxy and opened again.
  proxy_->EndWatchesAfterAnEvent();
  proxy_->SetFault([this](const std::string& request) {
    if (Has(request, "/nodes?") && Has(request, "watch=")) ++faults_;
    return std::nullopt;
  });
  StartBehindProxy();
  kube::Client client(Must(kube::LoadKubeconfig({cluster_->kubeconfig()})));
  ExpectFlat([&](int round) {
    const int opened = faults_;
    const Value patch = Yaml(fmt::format("metadata: {{annotations: {{round: '{}'}}}}", round));
    Must(client.Call({.verb = kube::Verb::kPatch, .collection = kube::Nodes(), .name = node_, .body = patch}));
    ASSERT_TRUE(Eventually([&] { return faults_ > opened; }));
  });
}

// The cluster is its own, since its API server is stopped, and it starts with neither CRDs nor the DRA API.
TEST(Outage, TheDaemonOutlastsTheApiServerAndMissingApis) {
  REQUIRE_CLUSTER();
  ControlPlane cluster({.feature_gates = "DynamicResourceAllocation=false",
                        .api_server_flags = {"--runtime-config=resource.k8s.io/v1=false"}});
  cluster.CreateNode("n");
  const FakeMachine machine;
  machine.AddNvidiaGpu("0000:01:00.0", 0);
  const RunningDaemon daemon("n", machine.root(), cluster.DaemonKubeconfig("n"));
  const auto has_label = [&cluster](const char* key) {
    return Eventually([&] { return cluster.GetNode("n")["metadata"]["labels"].Has(key); }, std::chrono::minutes(2));
  };
  EXPECT_TRUE(has_label("feature.node.kubernetes.io/pci-0302_10de.present"));
  EXPECT_TRUE(Eventually([&] {
    return Has(daemon.Log(), "does not serve resourceslices") && Has(daemon.Log(), "does not serve nodefeaturerules");
  }));

  const auto waits_for_crds = [&cluster] {
    return std::ranges::count_if(cluster.RequestsOf("n"), [](const AuditRecord& request) {
             return request.resource == "customresourcedefinitions" && request.code == 200;
           }) == 3;
  };
  EXPECT_TRUE(Eventually(waits_for_crds));
  const std::string fix = "daemonset/crds/nodeinventories.yaml";
  EXPECT_TRUE(Eventually([&] { return Has(daemon.Log(), fix); }));
  for (const char* command : {"topology", "nodes"}) {
    const ProcessResult result = RunAssay({command, "--all", "--kubeconfig", cluster.kubeconfig()});
    EXPECT_TRUE(Has(result.errors, fix)) << result.errors;
    EXPECT_EQ(result.exit_code == 0, command == std::string_view("nodes"));
  }
  cluster.InstallCrds();
  cluster.Create(kRulesPath,
                 Yaml("{apiVersion: nfd.k8s-sigs.io/v1alpha1, kind: NodeFeatureRule, metadata: {name: late}, "
                      "spec: {rules: [{name: r, labels: {x.io/late: '1'}}]}}"));
  EXPECT_TRUE(has_label("x.io/late"));
  EXPECT_TRUE(Eventually([&] { return cluster.Find(fmt::format("{}/n", kInventoriesPath)).has_value(); }));

  cluster.StopApiServer();
  machine.Write(fmt::format("{}/f", kFeaturesDirectory), "x.io/meanwhile");
  EXPECT_TRUE(Eventually([&] { return daemon.Metric("assay_publish_failures_total") >= 2; }));
  EXPECT_EQ(daemon.Get("/healthz").status, 200);
  cluster.StartApiServer();
  EXPECT_TRUE(has_label("x.io/meanwhile"));
  EXPECT_TRUE(has_label("x.io/late"));
}

}  // namespace
}  // namespace assay::test
