#pragma once

#include <optional>

#include "tests/lab/control_plane.h"
#include "tests/lab/registry/faulty_registry.h"
#include "tests/lab/registry/real_registry.h"
#include "tests/support/running_extender.h"

namespace assay::test {

// A control plane with the chart installed, Nodes named amd64-1 to amd64-3 and arm64-1, and registries on loopback.
// The gate and the extender run with the chart's own accounts and settings. Only these registries are allowed, and
// every other address is sent to a proxy port that nothing listens on.
class MixedCluster {
 public:
  enum class Mode { kGate, kExtender };

  MixedCluster();

  // Runs the one, and not the other.
  void Use(Mode mode);
  void StartScheduler() { control.StartScheduler(extender_->SchedulerConfiguration()); }
  RunningExtender& running() { return mode_ == Mode::kGate ? *gate_ : *extender_; }
  // Another replica, which the webhook does not call.
  std::unique_ptr<RunningExtender> NewGate(const std::string& tls_directory) const;
  // Waits until the API server calls the webhook with success.
  void AwaitGating() const;
  // Of a pod that is only tried out.
  bool WouldGate(const std::string& space, const Value& pod) const;

  // Changes the chart's settings, and waits until they are in force. Without an edit, it puts them back.
  void Configure(const std::function<void(Value& settings)>& edit = nullptr);
  void BreakSettings() const { files_.Write("images.yaml", "deadline: soon"); }
  // One of the files of the chart's ConfigMap, with its end's certificates unpacked from the chart's Secret.
  Value ChartSettings(const std::string& file, const std::string& end) const;
  const std::string& gate_kubeconfig() const { return gate_kubeconfig_; }
  std::string gate_ca() const;

  ControlPlane control;
  // Public, but for what is under "private/".
  RealRegistry registry{RealRegistry::Access::kTokens};
  // Listed for the daemons. Nobody else has its password or trusts its certificate.
  RealRegistry nodes_registry{RealRegistry::Access::kPassword};
  FaultyRegistry faulty;

 private:
  Value ChartValues() const;
  std::string AccountKubeconfig(const std::string& account);

  Tree files_;
  LoopbackPort nowhere_;
  Value settings_;
  std::string gate_kubeconfig_;
  Mode mode_ = Mode::kGate;
  std::unique_ptr<RunningExtender> gate_;
  std::optional<RunningExtender> extender_;
};

// A pod with a container for each image. `more` is YAML with further keys of its spec.
Value PodOf(const std::string& name, const std::vector<std::string>& images, std::string_view more = "{}");

}  // namespace assay::test
