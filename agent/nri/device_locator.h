#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/nri/allocation_store.h"
#include "labels/devices/catalog.h"
#include "lib/rpc/nri.pb.h"
#include "lib/rpc/pod_resources_client.h"

namespace assay::agent {

using SharedSlices = std::vector<std::shared_ptr<const kube::ResourceSlice>>;

// Tells the CpusetManager where a pod's devices, cores-near and huge pages are, just before it places the pod's cores.
// What cannot be found out in time is left out. For any thread.
class DeviceLocator {
 public:
  struct Sources {
    // Empty for the usual places.
    std::string kubelet_directory;
    // Null keeps the last.
    std::shared_ptr<const std::vector<Device>> catalog;
    // Of other DRA drivers.
    SharedSlices slices;
  };

  DeviceLocator(HostFs host, AllocationStore& store) : host_(std::move(host)), store_(store) {}

  void SetSources(Sources sources) ASSAY_EXCLUDES(mutex_);

  // Only a container that may get cores waits for the kubelet.
  void BeforeCreate(const RuntimeSandbox& sandbox, const RuntimeContainer& container, const nri::Container& details,
                    SteadyClock::time_point deadline);
  // For the containers that have started without their cores.
  void BeforeSynchronize(const std::vector<RuntimeSandbox>& sandboxes, const std::vector<RuntimeContainer>& containers);
  // For every pod that runs, when cores.pinGuaranteed takes effect.
  void BeforePinning();

 private:
  Sources sources() const ASSAY_EXCLUDES(mutex_);
  void LocateRunning(const std::vector<RuntimeSandbox>& sandboxes);
  // Empty if there is no choice of NUMA nodes, or no answer.
  std::vector<rpc::PodResources> AskKubelet(const Sources& sources, const PodName* only_pod,
                                            SteadyClock::time_point deadline) ASSAY_EXCLUDES(mutex_);
  PodNearness NearnessOf(const Sources& sources, const RuntimeSandbox& sandbox,
                         const std::vector<rpc::PodResources>& pods) const;
  void RefreshHugePages();

  const HostFs host_;
  AllocationStore& store_;
  mutable Mutex mutex_;
  Sources sources_ ASSAY_GUARDED_BY(mutex_);
  // The runtime creates containers one at a time, so a kubelet that hangs must not cost each of them the whole wait.
  SteadyClock::time_point kubelet_skipped_until_ ASSAY_GUARDED_BY(mutex_);
  std::optional<Error> logged_error_ ASSAY_GUARDED_BY(mutex_);
};

}  // namespace assay::agent
