#include "tests/demo/demo_cluster.h"

#include <algorithm>
#include <array>
#include <iostream>

#include "agent/inventory/node_inventory.h"
#include "allocator/cores/core_report.h"
#include "allocator/cores/pod_request.h"
#include "tests/support/paths.h"

namespace assay::demo {
namespace {

using test::Must;

// The one in pods.yaml that fits no node.
constexpr std::string_view kWaitingPod = "too-wide";

NodeInventory InventoryOf(kube::Client& client, const std::string& node) {
  return ParseNodeInventory(client.Get(NodeInventories(), node).value_or(Value())).content;
}

}  // namespace

bool DemoCluster::Start() {
  using Step = std::pair<std::string_view, void (DemoCluster::*)()>;
  constexpr auto kSteps = std::to_array<Step>({
      {"Starting etcd, the API server and the controllers on 127.0.0.1", &DemoCluster::StartControlPlane},
      {"Installing the chart", &DemoCluster::InstallChart},
      {"Starting the scheduler with assay's extender", &DemoCluster::StartScheduler},
      {"Starting daemons for a snapshot of this machine and for made-up servers", &DemoCluster::AddNodes},
      {"Upgrading the GPU driver of one server", &DemoCluster::UpgradeDriver},
      {"Scheduling pods that ask for cores and devices", &DemoCluster::AddPods},
  });
  for (const auto& [description, run] : kSteps) {
    if (stop_.raised()) return false;
    std::cerr << description << '\n';
    (this->*run)();
  }
  return !stop_.raised();
}

void DemoCluster::StartControlPlane() {
  // With that gate an unhealthy device is tainted, and not withdrawn.
  cluster_.emplace(test::ControlPlaneOptions{.feature_gates = "DRADeviceTaints=true"});
  cluster_->StartControllers();
  client_.emplace(Must(kube::LoadKubeconfig({cluster_->kubeconfig()})));
  pods_.emplace(*client_, kube::Pods(), kube::ParsePod, [] {});
}

void DemoCluster::InstallChart() {
  cluster_->Helm({"install", "assay", test::SourcePath("daemonset/chart"), "--namespace=assay", "--create-namespace",
                  "--set=deviceClasses.kinds={gpu,rdma},extender.enabled=true,gate.replicas=1"});
  webhook_.emplace(*cluster_);
}

void DemoCluster::StartScheduler() {
  const Value grant = cluster_->Create("/api/v1/namespaces/assay/serviceaccounts/assay-extender/token",
                                       test::Yaml("spec: {expirationSeconds: 2592000}"));
  extender_.emplace(cluster_->WriteKubeconfig(Value::Map({{"token", grant["status"]["token"]}})),
                    std::vector<std::string>{"--lease=assay/assay-extender"});
  extender_->AwaitServing();
  cluster_->StartScheduler(extender_->SchedulerConfiguration());
}

void DemoCluster::AddNodes() {
  const std::vector<std::string> config_flags = {"--config=" + test::SourcePath("tests/demo/config.yaml")};
  for (Machine& machine : MakeMachines()) {
    nodes_.push_back(std::make_unique<DemoNode>(std::move(machine), *cluster_, *client_, config_flags));
  }
  ServeUntil([this] { return AreNodesPublished(); });
}

// This machine may be one that offers no cores, or has files that cannot be read.
bool DemoCluster::AreNodesPublished() {
  return std::ranges::all_of(nodes_, [this](const std::unique_ptr<DemoNode>& node) {
    const Machine& machine = node->machine();
    const NodeInventory inventory = InventoryOf(*client_, machine.name);
    if (inventory.facts.empty()) return false;
    if (!machine.made_up()) return true;
    const kube::Node object = Must(client_->Get(kube::Nodes(), machine.name, kube::ParseNode));
    return inventory.incomplete_sources.empty() && object.status.allocatable.contains(kReservedCoresResource);
  });
}

void DemoCluster::UpgradeDriver() {
  const DemoNode& node =
      **std::ranges::find_if(nodes_, [](const auto& it) { return it->machine().name == kUpgradedMachine; });
  UpgradeNvidiaDriver(node.machine());
  node.Rescan();
  ServeUntil([&] { return !InventoryOf(*client_, node.machine().name).changes.empty(); });
}

void DemoCluster::AddPods() {
  cluster_->CreateNamespace("demo");
  cluster_->Kubectl({"create", "--validate=false", "--filename", test::SourcePath("tests/demo/pods.yaml")});
  ServeUntil([this] { return ArePodsPlaced(); });
}

// Also that their Nodes tell of their cores.
bool DemoCluster::ArePodsPlaced() {
  const auto is_placed = [this](const kube::Pod& pod) {
    if (pod.name == kWaitingPod) return !pod.status.conditions.empty();
    if (!pod.ready()) return false;
    if (ReadPodRequest(pod).containers.empty()) return true;
    const kube::Node node = Must(client_->Get(kube::Nodes(), pod.spec.node_name, kube::ParseNode));
    const auto report = ParseCoreReport(kube::ValueOf(node.annotations, kCoresAnnotation));
    return report && report->pods.contains(pod.uid);
  };
  return std::ranges::all_of(Must(client_->ListAll(kube::Pods().InNamespace("demo"), kube::ParsePod)), is_placed);
}

void DemoCluster::Serve(std::optional<Milliseconds> duration) {
  constexpr Milliseconds kSyncInterval(200);
  const auto started = SteadyClock::now();
  while (!duration || SteadyClock::now() - started < *duration) {
    const PodsByKey pods = pods_->Get().objects;
    for (const auto& node : nodes_) node->Sync(pods);
    if (stop_.Wait(kSyncInterval)) return;
  }
}

void DemoCluster::ServeUntil(const std::function<bool()>& condition) {
  const auto settled = [&] {
    Serve(Milliseconds(100));
    return stop_.raised() || condition();
  };
  if (test::Eventually(settled, std::chrono::minutes(3))) return;
  for (const auto& node : nodes_) std::cerr << node->Diagnose();
  std::cerr << cluster_->Kubectl({"get", "pods", "--all-namespaces", "--output=wide"});
  throw std::runtime_error("that step has not ended in three minutes; the daemons' logs and the pods are above");
}

}  // namespace assay::demo
