#pragma once

#include <optional>

#include "lib/kube/api/pod.h"
#include "tests/lab/control_plane.h"
#include "tests/lab/registry/faulty_registry.h"
#include "tests/lab/registry/real_registry.h"
#include "tests/lab/running_webhook.h"

namespace assay::test {

// A control plane with the chart installed, Nodes named amd64-1 to amd64-3 and arm64-1, and registries on loopback.
// The webhook runs with the account and settings that the chart gives it beside an extender. Only these registries are
// allowed, and every other address is sent to a proxy port that nothing listens on.
class MixedCluster {
 public:
  MixedCluster();

  RunningWebhook& webhook() { return *webhook_; }
  RunningExtender& running() const { return webhook_->process(); }
  // Waits until it leads, and the API server calls it with success.
  void AwaitGating() const;
  // The pod as it would be stored.
  kube::Pod TryOut(const std::string& space, const Value& pod) const;
  bool WouldGate(const std::string& space, const Value& pod) const;

  // Changes the chart's settings, and waits until they are in force. Without an edit, it puts them back.
  void Configure(const std::function<void(Value& settings)>& edit = nullptr);
  void BreakSettings() const { files_.Write("images.yaml", "deadline: soon"); }
  // One of the files of the chart's ConfigMap, with its end's certificates unpacked from the chart's Secret.
  Value ChartSettings(const std::string& file, const std::string& end) const;

  ControlPlane control;
  // Public, but for what is under "private/".
  RealRegistry registry{RealRegistry::Access::kTokens};
  // Listed for the daemons. Nobody else has its password or trusts its certificate.
  RealRegistry nodes_registry{RealRegistry::Access::kPassword};
  FaultyRegistry faulty;

 private:
  Value ChartValues() const;

  Tree files_;
  LoopbackPort nowhere_;
  Value settings_;
  std::optional<RunningWebhook> webhook_;
};

// A pod with a container for each image. `more` is YAML with further keys of its spec.
Value PodOf(const std::string& name, const std::vector<std::string>& images, std::string_view more = "{}");

}  // namespace assay::test
