#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/config/config.h"
#include "lib/kube/api/node.h"
#include "publisher/slices.h"

// Which of a node's devices are assay's to offer.
namespace assay {

// In the state directory: {"version":1,"families":{"gpu.nvidia":"nvidia.com/gpu"}}. Unlike the ledger it outlasts a
// reboot, after which a vendor's plugin may start long after assay.
constexpr std::string_view kPluginFamiliesFileName = "ceded.json";

// No file is no family.
Result<PluginFamilies> ReadPluginFamilies(const HostFs& host);
std::string FormatPluginFamilies(const PluginFamilies& plugin_families);

// The kubelet keeps a plugin's resource on the Node, at 0, while the plugin restarts.
void AddResourceTraces(const kube::Node& node, PluginTraces& traces);
// Does nothing for a slice of assay's.
void AddDriverTraces(const kube::ResourceSlice& slice, PluginTraces& traces);

// What decides, beside the inventory, which devices are offered.
struct OfferInputs {
  OfferModes modes;
  std::string kubelet_directory;
  // What the API server shows of other plugins.
  PluginTraces in_cluster;
  std::vector<std::string> driver_roots;
  ShareCounts shares;
  // Whether the cluster is known to have DRAConsumableCapacity.
  bool consumable_capacity = false;

  bool operator==(const OfferInputs&) const = default;
};

inline OfferInputs OfferInputsOf(const Config& config, PluginTraces in_cluster = {}) {
  return {config.offer, config.kubelet_directory, std::move(in_cluster), config.nvml.driver_roots, config.share};
}

using SharedCatalog = std::shared_ptr<const std::vector<Device>>;

// The node's devices, with those that are withheld marked. Brings `plugin_families` up to date. Null while a probe that
// the answer depends on is pending.
SharedCatalog BuildDeviceCatalog(const HostFs& host, const OfferInputs& inputs, const Inventory& inventory,
                                 PluginFamilies& plugin_families);

// The same from what was read of a host: its traces of plugins, and a stand-in for FindDeviceFiles.
SharedCatalog BuildDeviceCatalog(const PluginTraces& on_host,
                                 const std::function<void(std::vector<Device>&)>& find_files, const OfferInputs& inputs,
                                 const Inventory& inventory, PluginFamilies& plugin_families);

// By name, the devices that another plugin may hand out, and that plugin: those of a plugin's family and, where the
// admin has taken a family back, those that a plugin still lists as its own.
StringMap FindPluginDevices(const HostFs& host, const OfferInputs& inputs, const std::vector<Device>& catalog,
                            const PluginFamilies& plugin_families);

}  // namespace assay
