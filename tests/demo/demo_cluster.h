#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/wakeup.h"
#include "lib/kube/informer.h"
#include "tests/demo/demo_node.h"
#include "tests/lab/running_webhook.h"

namespace assay::demo {

// A real control plane on loopback with the chart installed, its nodes, and the pods of pods.yaml. Its processes and
// files go with it. Failures are thrown. Use it from the main thread: see test::Service.
class DemoCluster {
 public:
  explicit DemoCluster(const Wakeup& stop) : stop_(stop) {}

  // Tells of each step on standard error. False if `stop` was raised meanwhile.
  bool Start();
  // Does the kubelets' work until `stop` is raised, or for so long.
  void Serve(std::optional<Milliseconds> duration);

  // Of a user who may do anything.
  std::string kubeconfig() const { return cluster_->kubeconfig(); }

 private:
  void StartControlPlane();
  void InstallChart();
  void StartScheduler();
  void AddNodes();
  void UpgradeDriver();
  void AddPods();

  // Until the condition holds, or `stop` is raised.
  void ServeUntil(const std::function<bool()>& condition);
  bool AreNodesPublished();
  bool ArePodsPlaced();

  const Wakeup& stop_;
  std::optional<test::ControlPlane> cluster_;
  std::optional<kube::Client> client_;
  std::optional<test::RunningWebhook> webhook_;
  std::optional<test::RunningExtender> extender_;
  std::optional<kube::Informer<kube::Pod>> pods_;
  std::vector<std::unique_ptr<DemoNode>> nodes_;
};

}  // namespace assay::demo
