// The size of a NodeInventory, and the commands that read a whole fleet, against a real API server.

#include "lib/base/json.h"
#include "tests/bench/bench.h"
#include "tests/bench/made_up_fleet.h"
#include "tests/lab/browser.h"
#include "tests/support/paths.h"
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

// The page's size, and the median time from the start of its loading until a frame with every node has been drawn.
Cost CostOfMapPage(const test::ControlPlane& cluster, test::Browser& browser, int nodes) {
  const std::string page = test::MustRun({test::BuildPath("bin/assay"), "map", "--kubeconfig", cluster.kubeconfig()});
  std::vector<double> times(5);
  for (double& time : times) {
    browser.Open(page);
    const Value drawn = browser.Evaluate(
        "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(Math.round(performance.now())))))");
    time = static_cast<double>(drawn.integer().value());
    if (browser.Count("[role=option]") != nodes) throw std::runtime_error("the map does not show every node");
  }
  return {Percentile(times, 0.5), static_cast<double>(page.size()) / kMiB};
}

struct FleetCosts {
  Cost nodes;
  Cost map;
  Cost page;
};

FleetCosts CostsOfFleet(const test::ControlPlane& cluster, test::Browser& browser, int nodes) {
  return {CostOf({"nodes", "--kubeconfig", cluster.kubeconfig()}, 5),
          CostOf({"map", "--kubeconfig", cluster.kubeconfig()}, 5), CostOfMapPage(cluster, browser, nodes)};
}

}  // namespace

Figures MeasureInventory() {
  const test::ControlPlane cluster;
  MadeUpFleet fleet(cluster);
  Figures figures = {
      {"NodeInventory: an ordinary server", StoredKibibytes(cluster, *MadeUpServer(0)), "KiB", 16},
      {"NodeInventory: with 8 GPUs", StoredKibibytes(cluster, *MadeUpServer(8)), "KiB"},
      {"NodeInventory: with 1,000 virtual functions", StoredKibibytes(cluster, *MadeUpServer(8, 1000)), "KiB", 64}};
  test::Browser browser;
  fleet.GrowTo(kSmallFleet);
  const FleetCosts small = CostsOfFleet(cluster, browser, kSmallFleet);
  fleet.GrowTo(10 * kSmallFleet);
  const FleetCosts large = CostsOfFleet(cluster, browser, 10 * kSmallFleet);
  const auto add = [&figures](const std::string& name, const char* unit, double usual, double tenfold, double target) {
    AddGrowth(name, unit, kSmallFleet, usual, tenfold, figures);
    figures[figures.size() - 2].target = target;
  };
  add("assay nodes, time by nodes", "ms", small.nodes.milliseconds, large.nodes.milliseconds, 5000);
  add("assay nodes, peak memory by nodes", "MiB", small.nodes.mebibytes, large.nodes.mebibytes, 300);
  add("assay map, time by nodes", "ms", small.map.milliseconds, large.map.milliseconds, 5000);
  add("assay map, peak memory by nodes", "MiB", small.map.mebibytes, large.map.mebibytes, 300);
  add("assay map, page usable by nodes", "ms", small.page.milliseconds, large.page.milliseconds, 2000);
  AddGrowth("assay map, page size by nodes", "MiB", kSmallFleet, small.page.mebibytes, large.page.mebibytes, figures);
  return figures;
}

}  // namespace assay::bench
