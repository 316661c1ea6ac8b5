#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/dra/device_guard.h"
#include "agent/nri/allocation_store.h"
#include "agent/nri/core_isolator.h"
#include "agent/nri/device_locator.h"
#include "agent/nri/label_environment.h"
#include "lib/rpc/nri_plugin.h"

namespace assay::agent {

// Answers the runtime's calls on one NRI connection, by translating them to and from the CpusetManager's types.
class NriHandler : public rpc::NriPlugin {
 public:
  NriHandler(HostFs host, AllocationStore& store, CoreIsolator& isolator, const DeviceGuard& devices,
             DeviceLocator& locator, metrics::Registry& registry, std::function<SharedLabels()> labels,
             std::function<void()> on_unknown_pod, std::function<void()> on_synchronized)
      : host_(std::move(host)),
        store_(store),
        isolator_(isolator),
        devices_(devices),
        locator_(locator),
        registry_(registry),
        labels_(std::move(labels)),
        on_unknown_pod_(std::move(on_unknown_pod)),
        on_synchronized_(std::move(on_synchronized)) {}

  void Configure(const nri::ConfigureRequest& runtime) override;
  nri::Updates Synchronize(const nri::SynchronizeRequest& part) override;
  Result<nri::CreateContainerResponse> CreateContainer(const nri::Subject& subject) override;
  Status StartContainer(const nri::Container& container) override;
  Result<nri::Updates> UpdateContainer(const nri::Subject& subject) override;
  nri::Updates StopContainer(const nri::Subject& subject) override;
  void Notify(nri::Event event, const nri::PodSandbox& pod, const nri::Container& container) override;

 private:
  void AwaitPod(const RuntimeSandbox& sandbox, const RuntimeContainer& container);
  void AddNodeLabels(const RuntimeSandbox& sandbox, const nri::Container& container, nri::ContainerAdjustment& adjust);

  const HostFs host_;
  AllocationStore& store_;
  CoreIsolator& isolator_;
  const DeviceGuard& devices_;
  DeviceLocator& locator_;
  metrics::Registry& registry_;
  const std::function<SharedLabels()> labels_;
  const std::function<void()> on_unknown_pod_;
  const std::function<void()> on_synchronized_;
  // How long a creation waits for its pod's spec: half of what the runtime allows, and a second at most.
  Milliseconds timeout_ = std::chrono::seconds(1);
  // The pods that were waited for in vain.
  StringSet timed_out_pods_;
  // The parts of a Synchronize so far.
  std::vector<RuntimeSandbox> sandboxes_;
  std::vector<RuntimeContainer> containers_;
};

}  // namespace assay::agent
