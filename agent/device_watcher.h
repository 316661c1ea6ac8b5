#pragma once

#include <memory>

#include "agent/slice_watcher.h"
#include "lib/base/backoff.h"
#include "lib/base/path_watcher.h"

namespace assay::agent {

// Keeps the catalog of devices current, and remembers the families that other plugins have offered.
class DeviceWatcher {
 public:
  // A dry run remembers nothing on the disk.
  DeviceWatcher(HostFs host, bool dry_run);

  // Null as for BuildDeviceCatalog, and for a named instance.
  SharedCatalog Refresh(const Config& config, const std::shared_ptr<const Inventory>& inventory, const kube::Node* node,
                        const NodeSlices& slices);
  // Readable when a plugin's socket or a CDI file has come or gone.
  int fd() const { return files_.fd(); }
  // When the files that devices need are next looked at.
  Deadline deadline() const { return recheck_at_; }
  // As FindPluginDevices says of the last catalog.
  const StringMap& plugin_devices() const { return plugin_devices_; }
  // After an error, a family may be offered twice after a reboot.
  const Status& save_status() const { return save_status_; }

 private:
  void SavePluginFamilies();
  void ScheduleRecheck();

  const HostFs host_;
  const bool dry_run_;
  PathWatcher files_;
  std::shared_ptr<const Inventory> inventory_;
  OfferInputs inputs_;
  PluginFamilies plugin_families_;
  PluginFamilies saved_;
  Status save_status_;
  SharedCatalog catalog_;
  StringMap plugin_devices_;
  Backoff recheck_{std::chrono::seconds(1), std::chrono::minutes(1)};
  Deadline recheck_at_;
};

}  // namespace assay::agent
