// What NodeFeatureGroups cost the API server, at two sizes of cluster.
#include <algorithm>
#include <future>
#include <thread>

#include "agent/plan/feature_group.h"
#include "tests/bench/bench.h"
#include "tests/bench/made_up_fleet.h"
#include "tests/support/recorded_machine.h"
#include "tests/support/running_nfd_controller.h"

namespace assay::bench {
namespace {

constexpr int kGroupBenchNodes = 500;
constexpr int kGroupBenchWriters = 4;
// A tenth of the nodes join at this pace, as in a scale-up.
constexpr Milliseconds kPauseBetweenJoins(20);

struct GroupCost {
  double requests = 0;
  double kibibytes = 0;
  double seconds = 0;
};

class GroupBench {
 public:
  GroupBench() : client_(test::Must(kube::LoadKubeconfig({cluster_.kubeconfig()}))) {
    cluster_.InstallCrds();
    cluster_.InstallManifests();
    const auto machine = MadeUpServer(8);
    inventory_ =
        RecordMachine(machine->Host(), test::RecordInputsOf(machine->Host(), "node"), {}, WallClock::now()).inventory;
  }

  void GrowTo(int nodes) {
    std::vector<std::future<void>> writers;
    writers.reserve(kGroupBenchWriters);
    for (int writer = 0; writer < kGroupBenchWriters; ++writer) {
      writers.push_back(std::async(std::launch::async, [this, writer, nodes] {
        for (int index = size_ + writer; index < nodes; index += kGroupBenchWriters) AddNode(index);
      }));
    }
    for (std::future<void>& writer : writers) writer.get();
    size_ = nodes;
  }

  void JoinOneByOne(int nodes) {
    for (auto next = SteadyClock::now(); size_ < nodes; ++size_) {
      std::this_thread::sleep_until(next += kPauseBetweenJoins);
      AddNode(size_);
    }
  }

  // Every node is a member.
  void CreateGroup() {
    test::Must(client_.Create(Groups(), test::Yaml(R"({apiVersion: nfd.k8s-sigs.io/v1alpha1, kind: NodeFeatureGroup,
      metadata: {name: gpus}, spec: {featureGroupRules: [{name: gpus, matchFeatures: [
        {feature: pci.device, matchExpressions: {vendor: {op: In, value: [10de]}}}]}]}})")));
  }
  void DeleteGroup() {
    test::Must(client_.Call({.verb = kube::Verb::kDelete, .collection = Groups(), .name = "gpus"}));
  }

  // The controller's requests, and the bytes that it receives and sends, until the group has every node.
  GroupCost Measure(const std::function<void()>& change) {
    const double requests_before = RequestsOfController();
    const double bytes_before = BytesOfController();
    const double milliseconds = MillisecondsOf([&] {
      change();
      const auto has_all = [this] {
        std::this_thread::sleep_for(Milliseconds(200));
        return std::ssize(test::Must(client_.ListAll(Groups(), ParseGroupWithStatus)).at(0).members) == size_;
      };
      if (!test::Eventually(has_all, std::chrono::minutes(5))) throw std::runtime_error("the group lacks some nodes");
    });
    return {RequestsOfController() - requests_before, (BytesOfController() - bytes_before) / kKiB, milliseconds / 1000};
  }

  test::ControlPlane& cluster() { return cluster_; }

 private:
  static kube::Collection Groups() { return NodeFeatureGroups().InNamespace("default"); }

  void AddNode(int index) {
    const std::string name = fmt::format("ip-10-0-{:04}.example.internal", index);
    const Value node =
        test::Must(client_.Create(kube::Nodes(), Value::Map({{"metadata", Value::Map({{"name", name}})}})));
    test::Must(client_.Create(NodeInventories(),
                              ToValue({.name = name, .owner_references = {{"Node", kube::UidOf(node)}}}, inventory_)));
  }

  double RequestsOfController() {
    return static_cast<double>(std::ranges::count_if(cluster_.Requests(), [](const test::AuditRecord& request) {
      return request.user.ends_with(":assay-nfd-controller");
    }));
  }

  // By the API server's own histograms. Lists of groups are the benchmark's, and it has no watch. A group's watch event
  // stands for the write that caused it too.
  double BytesOfController() const {
    const std::string metrics = cluster_.Get("/metrics").text();
    double bytes = 0;
    for (const std::string_view line : Lines(metrics)) {
      const auto has = [line](std::string_view text) { return line.find(text) != std::string_view::npos; };
      const bool of_groups = has(R"("nodefeaturegroups")");
      if (!of_groups && !has(R"("nodeinventories")") && !has(R"("nodes")")) continue;
      int times = 0;
      if (line.starts_with("apiserver_watch_events_sizes_sum")) times = of_groups ? 2 : 1;
      if (line.starts_with("apiserver_response_sizes_sum") && has(of_groups ? R"("GET")" : R"("LIST")")) times = 1;
      if (times > 0) bytes += times * std::stod(std::string(Words(line).back()));
    }
    return bytes;
  }

  test::ControlPlane cluster_;
  kube::Client client_;
  NodeInventory inventory_;
  int size_ = 0;
};

struct GroupCosts {
  GroupCost first_group;
  GroupCost scale_up;
  double idle_requests = 0;
  double mebibytes = 0;
};

GroupCosts MeasureGroupsAt(GroupBench& bench, int nodes) {
  bench.GrowTo(nodes - nodes / 10);
  const test::RunningNfdController controller(bench.cluster());
  GroupCosts costs{
      .first_group = bench.Measure([&] { bench.CreateGroup(); }),
      .scale_up = bench.Measure([&] { bench.JoinOneByOne(nodes); }),
      .idle_requests = bench.Measure([] { std::this_thread::sleep_for(std::chrono::seconds(1)); }).requests,
      .mebibytes = static_cast<double>(controller.StatusFigure("VmHWM")) / kKiB};
  bench.DeleteGroup();
  return costs;
}

// Ten times the nodes would cost a hundred times as much if the cost grew with their square.
void AddGroupGrowth(const std::string& phase, const GroupCost& usual, const GroupCost& tenfold, Figures& figures) {
  constexpr double kMostGrowth = 15;
  AddGrowth(phase + ", requests", "", kGroupBenchNodes, usual.requests, tenfold.requests, figures);
  figures.back().target = kMostGrowth;
  AddGrowth(phase + ", bytes", "KiB", kGroupBenchNodes, usual.kibibytes, tenfold.kibibytes, figures);
  figures.back().target = kMostGrowth;
  figures.push_back({fmt::format("{}, time: {}", phase, kGroupBenchNodes), usual.seconds, "s"});
  figures.push_back({fmt::format("{}, time: {}", phase, 10 * kGroupBenchNodes), tenfold.seconds, "s"});
}

}  // namespace

Figures MeasureGroups() {
  GroupBench bench;
  const GroupCosts usual = MeasureGroupsAt(bench, kGroupBenchNodes);
  const GroupCosts tenfold = MeasureGroupsAt(bench, 10 * kGroupBenchNodes);
  Figures figures;
  AddGroupGrowth("the first group", usual.first_group, tenfold.first_group, figures);
  AddGroupGrowth("a tenth of the nodes join", usual.scale_up, tenfold.scale_up, figures);
  figures.push_back({"requests of the idle controller", usual.idle_requests + tenfold.idle_requests, "", 0});
  AddGrowth("the controller's peak memory", "MiB", kGroupBenchNodes, usual.mebibytes, tenfold.mebibytes, figures);
  return figures;
}

}  // namespace assay::bench
