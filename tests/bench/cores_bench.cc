#include <random>

#include "allocator/core_layout.h"
#include "allocator/ledger.h"
#include "allocator/placement.h"
#include "tests/bench/bench.h"
#include "tests/daemonset/cores/fake_runtime.h"
#include "tests/lab/control_plane.h"
#include "tests/support/fake_machine.h"
#include "tests/support/running_daemon.h"

namespace assay::bench {
namespace {

using test::FakeRuntime;
using test::Must;

constexpr int kContainers = 250;
constexpr int kGrants = 120;
constexpr const char* kCoresNode = "bench";

// 256 cores of two threads, eight to a cache, on two sockets.
Topology LargeMachine(int numa_nodes) {
  constexpr int kCores = 256;
  Topology machine;
  for (int core = 0; core < kCores; ++core) {
    machine.cores.push_back({{core, core + kCores}, core / 128, core * numa_nodes / kCores, core / 8});
  }
  for (int from = 0; from < numa_nodes; ++from) {
    NumaNode& node = machine.numa_nodes.emplace_back(NumaNode{.id = from});
    for (int to = 0; to < numa_nodes; ++to) {
      node.distances.push_back(from * 2 / numa_nodes == to * 2 / numa_nodes ? 12 : 32);
    }
    node.distances[from] = 10;
  }
  return machine;
}

// The best of a few runs, which leaves out the times that the process was not running.
double Microseconds(const std::function<void()>& work) {
  double best = MillisecondsOf(work);
  for (int run = 0; run < 4; ++run) best = std::min(best, MillisecondsOf(work));
  return best * 1000;
}

// From the CPUs that are taken to the CPUs that are granted, on a machine that is up to half full at random.
void MeasurePlacement(int numa_nodes, Figures& figures) {
  const CoreLayout layout(LargeMachine(numa_nodes), {});
  std::mt19937 random(1);
  std::vector<double> placing;
  std::vector<double> counting;
  for (int round = 0; round < 2000; ++round) {
    CpuSet taken;
    for (auto left = random() % 128; left > 0; --left) taken.Add(static_cast<int>(random() % 256));
    const CoreRequest request{.cores = static_cast<int>(1 + random() % (round % 2 == 0 ? 8 : 128))};
    placing.push_back(Microseconds([&] {
      const CpuSet cpus = layout.Pick(PlaceCores(layout.map(), layout.Free(taken), request).value(), taken);
      if (cpus.size() != 2 * request.cores) throw std::runtime_error("a placement is wrong");
    }));
    counting.push_back(Microseconds([&] { layout.Free(taken); }));
  }
  const std::string machine = fmt::format("512 CPUs in {} NUMA nodes", numa_nodes);
  figures.push_back({"counting free cores, " + machine, Percentile(counting, 0.5), "us"});
  figures.push_back({"placement p50, " + machine, Percentile(placing, 0.5), "us", 50});
  figures.push_back({"placement p99, " + machine, Percentile(placing, 0.99), "us", 50});
}

std::string CreatePod(const test::ControlPlane& cluster, int index, int cores) {
  Value pod =
      test::Yaml(fmt::format(R"(
metadata: {{name: pod-{}}}
spec: {{nodeName: {}, containers: [{{name: app, image: app, resources: {{limits: {{cpu: 2, {}}}}}}}]}})",
                             index, kCoresNode, cores > 0 ? fmt::format("assay.node/reserved-cores: {}", cores) : ""));
  return cluster.Create("/api/v1/namespaces/default/pods", pod)["metadata"]["uid"].text();
}

// The built daemon, on a real API server. Each grant moves all 250 other containers in its reply.
void MeasureReplies(test::ControlPlane& cluster, Figures& figures) {
  std::vector<std::string> pods;
  pods.reserve(kContainers + kGrants);
  for (int i = 0; i < kContainers + kGrants; ++i) pods.push_back(CreatePod(cluster, i, i < kContainers ? 0 : 1));
  const test::FakeMachine machine(2, 64);
  FakeRuntime runtime(machine);
  const test::RunningDaemon daemon(kCoresNode, machine.root(), cluster.DaemonKubeconfig(kCoresNode));
  runtime.Accept();
  if (!test::Eventually([&] { return daemon.Metric("assay_cores_offered") == 1; })) {
    throw std::runtime_error("the daemon offers no cores: " + daemon.Log());
  }

  std::vector<double> plain;
  std::vector<double> granting;
  std::vector<double> syncing;
  const std::string ledger = fmt::format("{}/{}", kStateDirectory, kLedgerName);
  for (int i = 0; i < std::ssize(pods); ++i) {
    const int moved = Must(runtime.Create(FakeRuntime::Pod(pods[i]))).update_size();
    if (moved != (i < kContainers ? 0 : kContainers)) throw std::runtime_error("a reply moves the wrong containers");
    (i < kContainers ? plain : granting).push_back(runtime.last_creation().count());
    if (i < kContainers) continue;
    const std::string bytes = machine.Read(ledger);
    syncing.push_back(MillisecondsOf([&] { Must(ReplaceFile(machine.Path(ledger + ".bare"), bytes)); }));
  }
  figures.push_back({"NRI reply p99, a container that asks for nothing", Percentile(plain, 0.99), "ms", 5});
  figures.push_back({"bare write and fsync of the ledger, p99", Percentile(syncing, 0.99), "ms"});
  figures.push_back({"NRI reply p50, a grant beside 250 containers", Percentile(granting, 0.5), "ms"});
  figures.push_back({"NRI reply p99, a grant beside 250 containers, beyond the fsync",
                     std::max(Percentile(granting, 0.99) - Percentile(syncing, 0.99), 0.0), "ms", 5});
  figures.push_back(
      {"resident memory, 256 CPUs and 370 pods", static_cast<double>(daemon.StatusFigure("VmRSS")) / 1024, "MiB", 16});
}

}  // namespace

Figures MeasureCores() {
  Figures figures;
  for (const int numa_nodes : {2, 8, 16}) MeasurePlacement(numa_nodes, figures);
  if (const std::string missing = test::ControlPlane::MissingPrograms(); !missing.empty()) {
    throw std::runtime_error(missing);
  }
  test::ControlPlane cluster;
  cluster.CreateNamespace("default");
  cluster.CreateNode(kCoresNode);
  MeasureReplies(cluster, figures);
  return figures;
}

}  // namespace assay::bench
