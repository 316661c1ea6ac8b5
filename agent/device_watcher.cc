#include "agent/device_watcher.h"

#include <algorithm>

#include "agent/host_directory.h"
#include "agent/plan/device_files.h"
#include "allocator/state/ledger.h"
#include "lib/base/log.h"

namespace assay::agent {

DeviceWatcher::DeviceWatcher(HostFs host, bool dry_run) : host_(std::move(host)), dry_run_(dry_run), files_(host_) {
  const auto plugin_families = ReadPluginFamilies(host_);
  if (!plugin_families)
    LogWarning("{}; only the plugins that have a socket, a checkpoint or a resource on this node are known",
               plugin_families.error().message);
  plugin_families_ = plugin_families.value_or(PluginFamilies());
  saved_ = plugin_families_;
}

SharedCatalog DeviceWatcher::Refresh(const Config& config, const std::shared_ptr<const Inventory>& inventory,
                                     const kube::Node* node, const NodeSlices& slices) {
  if (!config.owns_node_resources()) return nullptr;
  const bool files_changed = files_.TakeChange();
  OfferInputs inputs = OfferInputsOf(config, slices.other_drivers);
  inputs.consumable_capacity = slices.consumable_capacity == FeatureGate::kEnabled;
  if (node != nullptr) {
    AddResourceTraces(*node, inputs.in_cluster);
  } else {
    // The Node may be in a pool that has not taken a family back.
    std::erase_if(inputs.modes, [](const auto& entry) { return entry.second == OfferMode::kAlways; });
  }
  const std::string families_path = fmt::format("{}/{}", kStateDirectory, kPluginFamiliesFileName);
  if (inventory != inventory_) recheck_.Reset();
  if (files_changed || inventory != inventory_ || inputs != inputs_ || IsDue(recheck_at_)) {
    inventory_ = inventory;
    inputs_ = std::move(inputs);
    std::vector<std::string> paths = PluginDirectories(inputs_.kubelet_directory);
    std::ranges::move(CdiSpecDirectories(*inventory), std::back_inserter(paths));
    paths.push_back(families_path);
    // Without inotify, the Node's resources and the slices still tell, if later.
    std::ignore = files_.Watch(paths);
    catalog_ = BuildDeviceCatalog(host_, inputs_, *inventory, plugin_families_);
    if (catalog_) plugin_devices_ = FindPluginDevices(host_, inputs_, *catalog_, plugin_families_);
    ScheduleRecheck();
    // Someone has cleared the state directory.
    if (!host_.Exists(families_path)) saved_.clear();
  }
  if (plugin_families_ != saved_ && !dry_run_) SavePluginFamilies();
  return catalog_;
}

// Programs make NVIDIA's nodes and replace its libraries, and the kernel sends no event for that.
void DeviceWatcher::ScheduleRecheck() {
  const auto may_change = [](const Device& device) {
    return device.lacks_files || (device.driver_files && !device.withheld);
  };
  recheck_at_ = catalog_ && std::ranges::any_of(*catalog_, may_change) ? After(recheck_.Next()) : Deadline();
}

void DeviceWatcher::SavePluginFamilies() {
  save_status_ = MakeOnHost(host_, kStateDirectory).and_then([this](const std::string& directory) {
    return ReplaceFile(fmt::format("{}/{}", directory, kPluginFamiliesFileName),
                       FormatPluginFamilies(plugin_families_));
  });
  if (save_status_) saved_ = plugin_families_;
}

}  // namespace assay::agent
