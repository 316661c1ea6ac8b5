#include <algorithm>
#include <csignal>
#include <thread>

#include "tests/bench/bench.h"
#include "tests/lab/control_plane.h"
#include "tests/support/fake_machine.h"
#include "tests/support/run.h"
#include "tests/support/running_daemon.h"

namespace assay::bench {
namespace {

constexpr size_t kFleetSize = 100;

struct FleetNode {
  std::string name;
  std::string kubeconfig;
  std::unique_ptr<test::RunningDaemon> daemon;
};

double ApiServerCpuSeconds(const test::ControlPlane& cluster) {
  const std::string metrics = cluster.Get("/metrics").text();
  for (const std::string_view line : Lines(metrics)) {
    if (line.starts_with("process_cpu_seconds_total ")) return std::stod(std::string(Words(line).back()));
  }
  throw std::runtime_error("the API server does not tell its CPU time");
}

// Adds what the daemons ask of the API server while `work` runs. Some requests or writes may be expected to be none.
void MeasureLoad(test::ControlPlane& cluster, const std::string& phase, const std::function<void()>& work,
                 std::optional<double> most_requests, std::optional<double> most_writes, Figures& figures) {
  const size_t before = cluster.Requests().size();
  const double cpu_before = ApiServerCpuSeconds(cluster);
  const double time = MillisecondsOf(work);
  const double cpu = ApiServerCpuSeconds(cluster) - cpu_before;
  const std::vector<test::AuditRecord> all = cluster.Requests();
  const auto each = [&](const auto& counts) {
    return static_cast<double>(std::ranges::count_if(std::span(all).subspan(before), counts)) / kFleetSize;
  };
  figures.push_back({phase + ": time", time / 1000, "s"});
  figures.push_back({phase + ": the API server's CPU time", cpu, "s"});
  figures.push_back(
      {phase + ": requests", each([](const auto& it) { return !it.node.empty(); }), "each", most_requests});
  figures.push_back({phase + ": of those, watches",
                     each([](const auto& it) { return !it.node.empty() && it.verb == "watch"; }), "each"});
  figures.push_back({phase + ": of those, writes",
                     each([](const auto& it) { return !it.node.empty() && it.is_write(); }), "each", most_writes});
  figures.push_back({phase + ": of those, throttled", each([](const auto& it) { return it.code == 429; }), "each"});
}

}  // namespace

Figures MeasureApiLoad() {
  test::ControlPlane cluster;
  cluster.InstallCrds();
  const test::FakeMachine machine;
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  std::vector<FleetNode> fleet(kFleetSize);
  for (size_t i = 0; i < fleet.size(); ++i) {
    fleet[i].name = fmt::format("fleet-{}", i);
    cluster.CreateNode(fleet[i].name);
    fleet[i].kubeconfig = cluster.DaemonKubeconfig(fleet[i].name);
  }
  const auto start_all = [&] {
    for (FleetNode& node : fleet)
      node.daemon = std::make_unique<test::RunningDaemon>(node.name, machine.root(), node.kubeconfig);
    for (const FleetNode& node : fleet) {
      if (!test::Eventually([&] {
            return node.daemon->Metric("assay_published") == 2 && node.daemon->Metric("assay_inventory_published") == 1;
          })) {
        throw std::runtime_error(node.name + " is not published");
      }
    }
  };
  Figures figures;
  MeasureLoad(cluster, "100 daemons start", start_all, std::nullopt, std::nullopt, figures);
  std::this_thread::sleep_for(std::chrono::seconds(2));
  MeasureLoad(
      cluster, "100 daemons idle", [] { std::this_thread::sleep_for(std::chrono::seconds(10)); }, 0, 0, figures);
  for (FleetNode& node : fleet) node.daemon->Stop(SIGKILL);
  MeasureLoad(cluster, "100 daemons restart", start_all, std::nullopt, 0, figures);
  return figures;
}

}  // namespace assay::bench
