// The size of a NodeInventory, and the commands that read a whole fleet, against a real API server.

#include "lib/base/json.h"
#include "tests/bench/bench.h"
#include "tests/bench/made_up_fleet.h"
#include "tests/support/recorded_machine.h"

namespace assay::bench {
namespace {

constexpr int kSmallFleet = 500;

// As the API server gives it back, with its metadata and a full history of changes.
double StoredKibibytes(const test::ControlPlane& cluster, const test::FakeMachine& machine) {
  const RecordInputs inputs = test::RecordInputsOf(machine.Host(), "sized");
  NodeInventory inventory = RecordMachine(machine.Host(), inputs, {}, WallClock::now()).inventory;
  inventory.changes.assign(kMaxChanges,
                           {FormatTimestamp(WallClock::now()), "kernel", "kernel", "6.1.0-1-amd64", "6.1.0-2-amd64"});
  const kube::ObjectMeta metadata{.name = "sized",
                                  .owner_references = {{"Node", "00000000-0000-4000-8000-000000000000"}}};
  const Value stored = cluster.Create("/apis/assay.node/v1/nodeinventories?dryRun=All", ToValue(metadata, inventory));
  return static_cast<double>(ToJson(stored).size()) / kKiB;
}

}  // namespace

Figures MeasureInventory() {
  const test::ControlPlane cluster;
  MadeUpFleet fleet(cluster);
  Figures figures = {
      {"NodeInventory: an ordinary server", StoredKibibytes(cluster, *MadeUpServer(0)), "KiB", 16},
      {"NodeInventory: with 8 GPUs", StoredKibibytes(cluster, *MadeUpServer(8)), "KiB"},
      {"NodeInventory: with 1,000 virtual functions", StoredKibibytes(cluster, *MadeUpServer(8, 1000)), "KiB", 64}};
  const std::vector<std::string> command = {"nodes", "--kubeconfig", cluster.kubeconfig()};
  fleet.GrowTo(kSmallFleet);
  const Cost small = CostOf(command, 5);
  fleet.GrowTo(10 * kSmallFleet);
  const Cost large = CostOf(command, 5);
  AddGrowth("assay nodes, time by nodes", "ms", kSmallFleet, small.milliseconds, large.milliseconds, figures);
  figures[figures.size() - 2].target = 5000;
  AddGrowth("assay nodes, peak memory by nodes", "MiB", kSmallFleet, small.mebibytes, large.mebibytes, figures);
  figures[figures.size() - 2].target = 300;
  return figures;
}

}  // namespace assay::bench
