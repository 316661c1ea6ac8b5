#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "tests/agent/nri/fake_runtime.h"
#include "tests/lab/control_plane.h"
#include "tests/support/fake_processes.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::IsEmpty;

constexpr const char* kNode = "monitored";

Value ChartFile(const std::string& name) {
  return Yaml(Must(ReadFile(SourcePath("daemonset/chart/files/" + name), kMiB)));
}

std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

TEST(AlertRulesTest, FireForTheirFaultAndNotForItsLookalikes) {
  REQUIRE_CLUSTER();
  const std::string cases = SourcePath("tests/cluster/alerts_test.yaml");
  EXPECT_THAT(MustRun({"promtool", "test", "rules", cases}), testing::HasSubstr("SUCCESS"));
  const std::string text = Must(ReadFile(cases, kMiB));
  const Value rules = ChartFile("alerts.yaml")["groups"].items().at(0)["rules"];
  for (const Value& rule : rules.items()) EXPECT_THAT(text, testing::HasSubstr("alertname: " + rule["alert"].text()));
}

// A real Prometheus scrapes a real daemon, with the target labels that the PodMonitor gives.
class MonitoringTest : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_CLUSTER();
    REQUIRE_CORPUS();
    root_.CopyFrom(CorpusMachine("vm-nvidia-p100"));
    root_.Write("/etc/containerd/config.toml", R"(version = 2
plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2")");
    for (const char* program : {"containerd", "containerd-shim-runc-v2", "runc"}) {
      root_.Write(fmt::format("/usr/bin/{}", program), "#!/bin/sh\n", 0755);
    }
    root_.Write("/bin/sh", Must(ReadFile("/bin/sh", 16 * kMiB)), 0755);
    root_.Write("/etc/kubernetes/node-feature-discovery/features.d/denied", "node-role.kubernetes.io/a=b\n");
    files_.Write("config.yaml", "rescanInterval: 1s");
    ControlPlane::Shared().CreateNode(kNode);
    StartDaemon(kNode);
    const std::string config = files_.Write("prometheus.yaml", fmt::format(R"(
scrape_configs:
- job_name: assay
  scrape_interval: 200ms
  static_configs: [{{targets: ["{}"], labels: {{node: {}, container: assayd}}}}])",
                                                                           daemon_port_.address(), kNode));
    prometheus_.emplace(std::vector<std::string>{"prometheus", "--config.file=" + config,
                                                 "--storage.tsdb.path=" + files_.Path("series"),
                                                 "--web.listen-address=" + prometheus_port_.address()},
                        files_.Path("prometheus.log"));
    prometheus_->Await([this] { return HasSeries("count(assay_published == 1) == 2"); });
  }

  void TearDown() override {
    if (!daemon_ && !prometheus_) return;
    daemon_.reset();
    ControlPlane::Shared().Delete(fmt::format("/api/v1/nodes/{}", kNode));
    ControlPlane::Shared().Delete(
        fmt::format("/apis/resource.k8s.io/v1/resourceslices?fieldSelector=spec.nodeName={}", kNode));
  }

  void StartDaemon(const std::string& node_of_token) {
    daemon_.emplace(std::vector<std::string>{BuildPath("bin/assayd"), "--root", root_.root(), "--node-name", kNode,
                                             "--config", files_.Path("config.yaml"), "--listen", daemon_port_.address(),
                                             "--kubeconfig", ControlPlane::Shared().DaemonKubeconfig(node_of_token)},
                    files_.Path("assayd.log"), IsolatedEnvironment());
  }

  bool HasSeries(const std::string& query) const {
    const ProcessResult reply =
        Must(RunProcess({{"curl", "-q", "-s", "--noproxy", "*", "--data-urlencode", "query=" + query,
                          fmt::format("http://{}/api/v1/query", prometheus_port_.address())}}));
    const Value answer = ParseJson(reply.output, "Prometheus").value_or(Value());
    if (answer.Has("error")) throw std::runtime_error(query + ": " + answer["error"].text());
    return !answer["data"]["result"].items().empty();
  }

  // The alerts whose condition holds now, however briefly.
  StringSet Pending() const {
    StringSet names;
    for (const Value& rule : rules_.items()) {
      if (HasSeries(rule["expr"].text())) names.insert(rule["alert"].text());
    }
    return names;
  }

  void ExpectAlert(const std::string& name) const {
    EXPECT_TRUE(Eventually([&] { return Pending().contains(name); })) << name << '\n' << files_.Read("assayd.log");
  }

  Value rules_ = ChartFile("alerts.yaml")["groups"].items().at(0)["rules"];
  Tree root_;
  Tree files_;
  LoopbackPort daemon_port_;
  LoopbackPort prometheus_port_;
  std::optional<Service> daemon_;
  std::optional<Service> prometheus_;
};

TEST_F(MonitoringTest, EveryQueryOfTheDashboardHasData) {
  FakeRuntime runtime(root_);
  runtime.Accept();
  root_.Write("/proc/interrupts", "CPU0\n");
  const nri::PodSandbox holder = FakeRuntime::Pod("holder", {{"reserved-cores.assay.node/app", "1"}});
  Must(runtime.Create(holder));
  WriteContainerCgroup(root_, 'a', runtime.Cpus("holder"));
  const Value panels = ChartFile("dashboard.json")["panels"];
  ASSERT_THAT(panels.items(), testing::Not(IsEmpty()));
  for (const Value& panel : panels.items()) {
    for (const Value& target : panel["targets"].items()) {
      const std::string query = Replaced(Replaced(target["expr"].text(), "$node", kNode), "$__rate_interval", "1m");
      EXPECT_TRUE(Eventually([&] { return HasSeries(query); })) << query;
    }
  }
}

TEST_F(MonitoringTest, EachAlertNoticesItsFaultInARealDaemon) {
  EXPECT_THAT(Pending(), IsEmpty()) << files_.Read("assayd.log");

  root_.Remove("/usr/bin/runc");
  ExpectAlert("AssayRuntimeHandlerBroken");
  root_.Remove("/proc/driver/nvidia");
  for (const std::string& address : Must(root_.Host().List("/sys/bus/pci/devices"))) {
    const std::string device = "/sys/bus/pci/devices/" + address;
    if (root_.Host().Attribute(device + "/vendor") == "0x10de") root_.Remove(device);
  }
  ExpectAlert("AssayGpuCountFell");
  root_.Write("/etc/containerd/config.toml", "imports = [ , ]");
  ExpectAlert("AssayProbeFailing");
  files_.Write("config.yaml", "misspelt: true");
  ExpectAlert("AssayConfigurationInvalid");

  daemon_.reset();
  ExpectAlert("AssayDaemonDown");
  ExpectAlert("AssayAbsent");
  files_.Write("config.yaml", "labels: {exclude: ['*cpu*']}");
  StartDaemon("another-node");
  ExpectAlert("AssayWritesFailing");
}

}  // namespace
}  // namespace assay::test
