#include <gmock/gmock.h>
#include <re2/re2.h>

#include "lib/base/json.h"
#include "tests/agent/nri/fake_runtime.h"
#include "tests/cluster/rendered_chart.h"
#include "tests/support/fake_processes.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"
#include "tests/support/running_extender.h"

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

Value RenderedAlerts() {
  return Rendered(
             "{monitoring: {podMonitor: {enabled: true}, alerts: {enabled: true}}, extender: {enabled: true}, "
             "immediateAllocation: {enabled: true}}")
      .Object("PrometheusRule")["spec"];
}

std::vector<std::string> DashboardQueries() {
  std::vector<std::string> queries;
  const Value dashboard = ChartFile("dashboard.json");
  for (const Value& panel : dashboard["panels"].items()) {
    for (const Value& target : panel["targets"].items()) queries.push_back(target["expr"].text());
  }
  return queries;
}

// The first group of each match.
std::vector<std::string> Captures(const std::string& text, const RE2& pattern) {
  std::vector<std::string> found;
  re2::StringPiece rest(text);
  for (std::string group; RE2::FindAndConsume(&rest, pattern, &group);) found.push_back(group);
  return found;
}

// By series, its labels. Other tests hold these pages to the code.
std::map<std::string, StringSet> DeclaredSeries() {
  std::map<std::string, StringSet> series;
  for (const std::string page : {"metrics", "extender-metrics", "image-metrics"}) {
    const std::string text = Must(ReadFile(SourcePath("docs/reference/" + page + ".md"), kMiB));
    for (const std::string_view line : Lines(text)) {
      if (!line.starts_with("| `")) continue;
      const std::vector<std::string_view> cells = Split(line, '|');
      const bool is_histogram = Trim(cells.at(2)) == "histogram";
      StringSet& labels = series[fmt::format("{}{}", Trim(cells.at(1), " `"), is_histogram ? "_bucket" : "")];
      for (const std::string_view label : Split(cells.at(3), ',')) labels.emplace(Trim(label));
      if (is_histogram) labels.emplace("le");
    }
  }
  return series;
}

TEST(AlertRulesTest, FireForTheirFaultAndNotForItsLookalikes) {
  REQUIRE_CLUSTER();
  const Tree files;
  const Value alerts = RenderedAlerts();
  const std::string cases = Must(ReadFile(SourcePath("tests/cluster/alerts_test.yaml"), kMiB));
  MustRun({"promtool", "check", "rules", files.Write("rules.yaml", ToJson(alerts))});
  EXPECT_THAT(MustRun({"promtool", "test", "rules", files.Write("cases.yaml", cases)}), testing::HasSubstr("SUCCESS"));
  const std::string page = Must(ReadFile(SourcePath("docs/reference/monitoring.md"), kMiB));
  for (const Value& rule : alerts["groups"].items().at(0)["rules"].items()) {
    const std::string& name = rule["alert"].text();
    EXPECT_NE(cases.find("- alertname: " + name + "\n"), std::string::npos) << name << " has no test";
    EXPECT_NE(page.find("`" + name + "`"), std::string::npos) << name << " is not in the manual";
  }
}

TEST(AlertRulesTest, TheyAndTheDashboardNameOnlySeriesAndLabelsThatExist) {
  std::vector<std::string> queries = DashboardQueries();
  const Value alerts = ChartFile("alerts.yaml");
  for (const Value& rule : alerts["groups"].items().at(0)["rules"].items()) queries.push_back(rule["expr"].text());
  const std::map<std::string, StringSet> declared = DeclaredSeries();
  const RE2 series_name(R"re(\b((?:assay|process)_\w+))re");
  const RE2 matched_label(R"re((\w+)(?:=|!=|=~|!~)")re");
  const RE2 label_list(R"re((?:by|on) \(([^)]*)\))re");
  for (const std::string& query : queries) {
    if (query.find("apiserver_") != std::string::npos) continue;
    StringSet labels = {"job", "instance", "node", "container", "namespace", "assay_component"};
    for (const std::string& name : Captures(query, series_name)) {
      if (name == "assay_component") continue;
      ASSERT_TRUE(declared.contains(name)) << query;
      labels.insert(declared.at(name).begin(), declared.at(name).end());
    }
    for (const std::string& label : Captures(query, matched_label)) EXPECT_TRUE(labels.contains(label)) << query;
    for (const std::string& list : Captures(query, label_list)) {
      for (const std::string_view label : Split(list, ',')) EXPECT_TRUE(labels.contains(Trim(label))) << query;
    }
  }
}

TEST(AlertRulesTest, TheApiServerCountsFailedCallsUnderTheNamesThatTheyUse) {
  REQUIRE_CLUSTER();
  const ControlPlane& cluster = ControlPlane::Shared();
  const std::string collection = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
  cluster.Create(collection, Yaml(R"(
metadata: {name: unreachable}
webhooks:
- {name: open.assay.node, failurePolicy: Ignore, sideEffects: None, admissionReviewVersions: [v1],
   clientConfig: &none {service: {namespace: default, name: none}}, objectSelector: &own {matchLabels: {unreachable: "true"}},
   rules: &rules [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
- {name: closed.assay.node, failurePolicy: Fail, sideEffects: None, admissionReviewVersions: [v1],
   clientConfig: *none, objectSelector: *own, rules: *rules})"));
  EXPECT_TRUE(Eventually([&] {
    return !cluster
                .Call({"POST", "/api/v1/namespaces/default/configmaps?dryRun=All",
                       Yaml("metadata: {name: a, labels: {unreachable: 'true'}}")})
                .ok();
  }));
  cluster.Delete(collection + "/unreachable");
  const std::string scrape = cluster.Call({.path = "/metrics"}).body.text();
  const std::string rules = ToJson(ChartFile("alerts.yaml"));
  for (const std::string series :
       {R"(apiserver_admission_webhook_fail_open_count{name="open.assay.node")",
        R"(apiserver_admission_webhook_rejection_count{error_type="calling_webhook_error",name="closed.assay.node")"}) {
    EXPECT_NE(scrape.find(series), std::string::npos) << series;
    EXPECT_NE(rules.find(series.substr(0, series.find('{') + 1)), std::string::npos) << series;
  }
}

// A real Prometheus scrapes a real daemon, with the target labels that the PodMonitor gives, and the controller for
// NFD's objects, which is the same program.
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
    files_.Write("config.yaml", "{rescanInterval: 1s, nfd: {gracePeriod: 0}}");
    ControlPlane::Shared().CreateNode(kNode);
    StartDaemon(kNode);
    controller_.emplace(
        std::vector<std::string>{BuildPath("bin/assayd"), "--nfd-controller", "--no-groups", "--no-gc", "--listen",
                                 controller_port_.address(), "--kubeconfig", ControlPlane::Shared().kubeconfig()},
        files_.Path("controller.log"), IsolatedEnvironment());
    const std::string config =
        files_.Write("prometheus.yaml", fmt::format(R"(
scrape_configs:
- job_name: assay
  scrape_interval: 200ms
  static_configs:
  - {{targets: ["{}"], labels: {{node: {}, container: assayd}}}}
  - {{targets: ["{}"], labels: {{node: of-the-controller}}}}
  - {{targets: {}}})",
                                                    daemon_port_.address(), kNode, controller_port_.address(),
                                                    ToJson(StartOtherPrograms())));
    prometheus_.emplace(std::vector<std::string>{"prometheus", "--config.file=" + config,
                                                 "--storage.tsdb.path=" + files_.Path("series"),
                                                 "--web.listen-address=" + prometheus_port_.address()},
                        files_.Path("prometheus.log"));
    prometheus_->Await([this] { return HasSeries("count(assay_published == 1) == 2"); });
    prometheus_->Await([this] { return HasSeries("assay_api_requests_total{node='of-the-controller'}"); });
  }

  void TearDown() override {
    if (!daemon_ && !prometheus_) return;
    daemon_.reset();
    ControlPlane::Shared().Delete(fmt::format("/api/v1/nodes/{}", kNode));
    ControlPlane::Shared().Delete(
        fmt::format("/apis/resource.k8s.io/v1/resourceslices?fieldSelector=spec.nodeName={}", kNode));
  }

  // Gives the addresses of their metrics.
  virtual std::vector<std::string> StartOtherPrograms() { return {}; }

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
  LoopbackPort controller_port_;
  LoopbackPort prometheus_port_;
  std::optional<Service> daemon_;
  std::optional<Service> controller_;
  std::optional<Service> prometheus_;
};

class DashboardTest : public MonitoringTest {
 protected:
  std::vector<std::string> StartOtherPrograms() override {
    const std::string kubeconfig = ControlPlane::Shared().kubeconfig();
    extender_.emplace(kubeconfig, std::vector<std::string>{"--lease=default/monitored"});
    webhook_.emplace(kubeconfig, std::vector<std::string>{"--gate", "--mark", "--namespace=assay",
                                                          "--tls-directory=" + files_.Path("tls")});
    claims_.emplace(std::vector<std::string>{BuildPath("bin/assay-extender"), "--immediate-allocation", "--owner=none",
                                             "--image=none", "--kubeconfig", kubeconfig, "--metrics-listen",
                                             claims_port_.address()},
                    files_.Path("claims.log"), IsolatedEnvironment());
    return {extender_->metrics_address(), webhook_->metrics_address(), claims_port_.address()};
  }

  void TearDown() override {
    if (extender_) {
      extender_.reset();
      // Doctor would read the record of calls in later tests.
      ControlPlane::Shared().Delete("/apis/coordination.k8s.io/v1/namespaces/default/leases/monitored-calls");
    }
    MonitoringTest::TearDown();
  }

  LoopbackPort claims_port_;
  std::optional<RunningExtender> extender_;
  std::optional<RunningExtender> webhook_;
  std::optional<Service> claims_;
};

TEST_F(DashboardTest, EveryQueryIsValidAndHasDataUnlessThatTakesAWorkload) {
  const RE2 needs_workload(
      "assay_(claim_prepare|image_|gate_(pods|wait|reviews)|extender_(rejections|wakes|nominations))");
  files_.Write("config.yaml", "{rescanInterval: 1s, devices: {declared: [{name: card, pci: {vendor: '8086'}}]}}");
  extender_->AwaitServing();
  extender_->Call("none", "{}");
  extender_->Call("filter", "{}");
  FakeRuntime runtime(root_);
  runtime.Accept();
  root_.Write("/proc/interrupts", "CPU0\n");
  const nri::PodSandbox holder = FakeRuntime::Pod("holder", {{"reserved-cores.assay.node/app", "1"}});
  Must(runtime.Create(holder));
  WriteContainerCgroup(root_, 'a', runtime.Cpus("holder"));
  const std::vector<std::string> queries = DashboardQueries();
  ASSERT_THAT(queries, testing::Not(IsEmpty()));
  for (const std::string& written : queries) {
    const std::string query = Replaced(Replaced(written, "$node", kNode), "$__rate_interval", "1m");
    ASSERT_TRUE(Eventually([&] { return HasSeries(query) || RE2::PartialMatch(query, needs_workload); })) << query;
  }
  for (const std::string& written : queries) {
    if (written.find("$node") == std::string::npos) continue;
    const std::string query = Replaced(Replaced(written, "$node", "of-the-controller"), "$__rate_interval", "1m");
    EXPECT_FALSE(HasSeries(Replaced(query, " or vector(0)", ""))) << "the controller counts as a daemon in " << query;
  }
}

TEST_F(MonitoringTest, EachAlertNoticesItsFaultInARealDaemon) {
  ExpectAlert("AssayRulesSkipped");
  root_.Remove("/etc/kubernetes/node-feature-discovery/features.d/denied");
  // This machine has a GPU and no kubelet.
  EXPECT_TRUE(Eventually([this] { return Pending() == StringSet{"AssayDraDriverUnregistered"}; }))
      << Join(Pending(), ", ");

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
