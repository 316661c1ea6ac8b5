#include <algorithm>
#include <csignal>
#include <thread>

#include "lib/base/wakeup.h"
#include "lib/kube/api/node.h"
#include "lib/kube/informer.h"
#include "tests/bench/bench.h"
#include "tests/lab/control_plane.h"
#include "tests/support/fake_machine.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"
#include "tests/support/running_daemon.h"

namespace assay::bench {
namespace {

using test::Must;

constexpr int kStarts = 41;
constexpr int kChanges = 15;
constexpr std::chrono::seconds kIdleTime(20);
constexpr const char* kNode = "bench";

// Interleaved, so that a busy moment hits all alike.
std::vector<double> MedianRunTimes(const std::vector<ProcessSpec>& programs) {
  std::vector<std::vector<double>> samples(programs.size());
  for (int round = 0; round < kStarts; ++round) {
    for (size_t i = 0; i < programs.size(); ++i) {
      samples[i].push_back(MillisecondsOf([&] {
        const ProcessResult result = Must(RunProcess(programs[i]));
        if (result.exit_code != 0) throw std::runtime_error(programs[i].arguments[0] + ": " + result.errors);
      }));
    }
  }
  std::vector<double> medians(samples.size());
  std::ranges::transform(samples, medians.begin(), [](const auto& times) { return Percentile(times, 0.5); });
  return medians;
}

void MeasureOneShot(Figures& figures) {
  const std::string assay = test::BuildPath("bin/assay");
  const std::string hwloc = test::BuildPath("tests/hwloc-load");
  const std::vector<double> here = MedianRunTimes({{.arguments = {assay, "labels"}}, {.arguments = {hwloc}}});
  figures.push_back({"bare hwloc load, this machine", here[1], "ms"});
  figures.push_back({"labels against hwloc, this machine", here[0] / here[1], "times", 1});
  if (!test::HaveCorpus()) return;
  // The one with the most CPUs, and the one with the most PCI functions.
  for (const std::string name : {"power7-256cpu-smt4-sparse-numa", "xeon-gold-6230r-2s-sriov-vfs"}) {
    const std::string root = test::CorpusMachine(name);
    const std::vector<double> times = MedianRunTimes(
        {{.arguments = {assay, "labels", "--root", root}},
         {.arguments = {hwloc}, .environment = {{"HWLOC_FSROOT", root}, {"HWLOC_COMPONENTS", "linux,stop"}}}});
    figures.push_back({"bare hwloc load, " + name, times[1], "ms"});
    figures.push_back({"labels against hwloc, " + name, times[0] / times[1], "times", 1.5});
  }
}

// Times from a change until a watch on the API server shows the label.
class LabelClock {
 public:
  explicit LabelClock(const test::ControlPlane& cluster)
      : client_(Must(kube::LoadKubeconfig({cluster.kubeconfig()}))),
        nodes_(client_, kube::Nodes().Named(kNode), kube::ParseNode, [this] { changed_.Raise(); }) {}

  kube::Client& client() { return client_; }

  double Median(const std::string& key, const std::function<void(const std::string& value)>& change) {
    std::vector<double> samples;
    for (int i = 0; i < kChanges; ++i) {
      const std::string value = std::to_string(++serial_);
      samples.push_back(MillisecondsOf([&] {
        change(value);
        while (!Shows(key, value)) {
          if (!changed_.Wait(std::chrono::minutes(1))) throw std::runtime_error(key + " never appeared");
        }
      }));
      std::this_thread::sleep_for(Milliseconds(50));
    }
    return Percentile(samples, 0.5);
  }

 private:
  bool Shows(const std::string& key, const std::string& value) const {
    changed_.Take();
    const auto objects = nodes_.Get().objects;
    return !objects.empty() && objects.at(kNode)->labels.contains(key) && objects.at(kNode)->labels.at(key) == value;
  }

  int serial_ = 0;
  Wakeup changed_;
  kube::Client client_;
  kube::Informer<kube::Node> nodes_;
};

double Mebibytes(const test::RunningDaemon& daemon, std::string_view figure) {
  return static_cast<double>(daemon.StatusFigure(figure)) / 1024;
}

void MeasureChanges(test::ControlPlane& cluster, const test::Tree& files, Figures& figures) {
  LabelClock clock(cluster);
  const auto patch_node = [&clock](const std::string& value) {
    Must(clock.client().Call({.verb = kube::Verb::kPatch,
                              .collection = kube::Nodes(),
                              .name = kNode,
                              .body = test::Yaml(fmt::format("metadata: {{labels: {{bare: '{}'}}}}", value))}));
  };
  const auto write_file = [&files](const std::string& value) { files.Write("features.d/bench", "x.io/file=" + value); };
  const auto add_rule = [&clock](const std::string& value) {
    const Value rule = test::Yaml(fmt::format(R"(
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {{name: r{0:0>4}}}
spec:
  rules:
  - name: r
    labels: {{x.io/rule: '{0}'}}
    matchFeatures: [{{feature: kernel.version, matchName: {{op: InRegexp, value: [full]}}}}])",
                                              value));
    Must(clock.client().Create({.api = "/apis/nfd.k8s-sigs.io/v1alpha1", .resource = "nodefeaturerules"}, rule));
  };
  figures.push_back({"bare patch to watch event", clock.Median("bare", patch_node), "ms"});
  figures.push_back({"file change to label", clock.Median("x.io/file", write_file), "ms", 100});
  figures.push_back({"new rule to label", clock.Median("x.io/rule", add_rule), "ms", 1000});
}

void MeasureRunning(test::ControlPlane& cluster, Figures& figures) {
  const test::Tree files;
  const std::vector<std::string> arguments = {
      "--group-needs=assay/assay-group-needs", "--config",
      files.Write("assay.yaml", fmt::format("{{rescanInterval: 5s, runtimes: {{socket: {}}}, nri: {{socket: {}}}, "
                                            "nfd: {{featuresDir: {}}}, kubeletDir: {}}}",
                                            files.Path("no-runtime/cri.sock"), files.Path("no-runtime/nri.sock"),
                                            files.Path("features.d"), files.Path("no-kubelet")))};
  const auto start = [&] {
    auto daemon = std::make_unique<test::RunningDaemon>(kNode, "/", cluster.DaemonKubeconfig(kNode), arguments);
    daemon->AwaitReady();
    return daemon;
  };
  auto daemon = start();
  MeasureChanges(cluster, files, figures);
  // The inventory follows the last change of features.d once the grace period after the start has passed.
  std::this_thread::sleep_for(std::chrono::seconds(12));

  const size_t requests = cluster.RequestsOf(kNode).size();
  daemon->Get("/metrics");
  std::this_thread::sleep_for(kIdleTime);
  figures.push_back(
      {"requests in 20 idle seconds", static_cast<double>(cluster.RequestsOf(kNode).size() - requests), "requests", 0});
  figures.push_back({"anonymous memory, this machine", Mebibytes(*daemon, "RssAnon"), "MiB", 4});
  figures.push_back({"peak resident memory, this machine", Mebibytes(*daemon, "VmHWM"), "MiB", 20});

  daemon->Stop(SIGTERM);
  const size_t writes = cluster.WritesOf(kNode).size();
  daemon = start();
  std::this_thread::sleep_for(std::chrono::seconds(12));
  figures.push_back({"writes on restart", static_cast<double>(cluster.WritesOf(kNode).size() - writes), "requests", 0});
}

void MeasureLargeMachine(test::ControlPlane& cluster, Figures& figures) {
  const test::FakeMachine machine(16, 16);
  for (int i = 0; i < 1000; ++i) {
    machine.AddFunction(
        {fmt::format("0000:{:02x}:{:02x}.{}", 1 + i / 256, i / 8 % 32, i % 8), 0x0200, 0x8086, 0x1889, "iavf"});
  }
  const test::RunningDaemon daemon(kNode, machine.root(), cluster.DaemonKubeconfig(kNode));
  daemon.AwaitReady();
  figures.push_back({"peak resident memory, 512 CPUs and 1,000 functions", Mebibytes(daemon, "VmHWM"), "MiB", 32});
}

}  // namespace

Figures MeasureDaemon() {
  Figures figures;
  MeasureOneShot(figures);
  if (const std::string missing = test::ControlPlane::MissingPrograms(); !missing.empty())
    throw std::runtime_error(missing);
  test::ControlPlane cluster;
  cluster.InstallCrds();
  cluster.CreateNode(kNode);
  MeasureRunning(cluster, figures);
  MeasureLargeMachine(cluster, figures);
  return figures;
}

}  // namespace assay::bench
