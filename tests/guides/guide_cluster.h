#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/kube/informer.h"
#include "tests/demo/demo_node.h"
#include "tests/lab/desk.h"
#include "tests/lab/registry/real_registry.h"
#include "tests/lab/running_webhook.h"

namespace assay::test {

// What a guide is followed on: a real control plane, and made-up servers. When the chart is installed in the namespace
// "assay", it runs the daemons, the webhook and the second scheduler as the release configures them. All instances
// share the control plane, so use one at a time. Failures are thrown.
class GuideCluster {
 public:
  GuideCluster();
  GuideCluster(const GuideCluster&) = delete;
  GuideCluster& operator=(const GuideCluster&) = delete;

  ControlPlane& control() const { return control_; }
  DeskCluster ForDesk();

  // A node takes no pod until a desk serves the cluster, so a test can still change its Node.
  void AddNode(const demo::Machine& machine);
  void RescanNodes() const;
  // Lets the webhook's image checks reach this registry, and no other. Without it they ignore every image.
  void AllowRegistry(const RealRegistry& registry) { registry_ = &registry; }
  // Uninstalls the release, and deletes the nodes, pods, claims and rules.
  void Clear();
  std::string Diagnose() const;

 private:
  void Serve();
  void MountDaemonConfig();
  void StartWebhook();
  void StartSecondScheduler();
  std::string WriteImageSettings() const;

  ControlPlane& control_;
  kube::Client client_;
  kube::Informer<kube::Pod> pods_;
  const Tree files_;
  const LoopbackPort nowhere_;
  const RealRegistry* registry_ = nullptr;
  std::vector<std::unique_ptr<demo::DemoNode>> nodes_;
  std::optional<RunningWebhook> webhook_;
  std::optional<RunningExtender> extender_;
  std::optional<Service> second_scheduler_;
};

}  // namespace assay::test
