#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "agent/nri/allocation_store.h"
#include "labels/devices/catalog.h"
#include "lib/base/host_fs.h"
#include "lib/kube/api/small_kinds.h"
#include "lib/rpc/nri.pb.h"

namespace assay::agent {

// The devices that a container is about to get, in each of the ways that plugins hand one over.
struct InjectedDevices {
  // UUIDs and PCI addresses: from CDI names, NVIDIA_VISIBLE_DEVICES, and the kubelet's record of what its device
  // plugins have allocated.
  StringSet ids;
  std::vector<nri::LinuxDevice> nodes;
  // The container is privileged or has a CDI device "all", so its nodes say nothing of what it was allocated.
  bool sees_all = false;
  bool sees_all_nvidia_gpus = false;

  // By the node's numbers, since it can have another path in the container.
  bool HasNode(const HostFs& host, const DeviceNode& wanted) const;
};

InjectedDevices ReadInjectedDevices(const HostFs& host, std::string_view pod_uid, const nri::Container& container);

// Stops a container from starting with a device that a claim of others holds. A vendor's plugin knows nothing of
// claims, and so hands such a device out. For any thread.
class DeviceGuard {
 public:
  DeviceGuard(HostFs host, const AllocationStore& store, std::function<void(kube::Event)> record)
      : host_(std::move(host)), store_(store), record_(std::move(record)) {}

  void SetCatalog(std::shared_ptr<const std::vector<Device>> catalog);

  // Only a device that was injected in particular counts. A container that sees every device, as a privileged one
  // or the vendor's own plugin does, is admitted, and so is one that shares no more than a driver's common nodes.
  Status Admit(const PodName& pod, const nri::Container& container) const;

 private:
  const HostFs host_;
  const AllocationStore& store_;
  const std::function<void(kube::Event)> record_;
  mutable Mutex mutex_;
  std::shared_ptr<const std::vector<Device>> catalog_ ASSAY_GUARDED_BY(mutex_);
};

}  // namespace assay::agent
