#pragma once

#include <string>
#include <vector>

#include "lib/base/host_fs.h"
#include "probes/health/gpu_report.h"
#include "probes/health/health_settings.h"

namespace assay {

// An error of an NVIDIA GPU. NVML tells an Xid only once, so it stands until there is evidence against it.
struct GpuError {
  std::string address;
  DeviceFault fault;
  // As in the report that brought it.
  std::optional<int> xid;
  std::optional<int> gpu_instance;
  std::optional<uint64_t> energy;
  // See DriverBinding.
  uint64_t binding = 0;

  bool operator==(const GpuError&) const = default;
};
using GpuErrors = std::vector<GpuError>;

// A number that changes whenever a driver is bound to the function anew, as after a reload or a hot-plug; 0 for none.
uint64_t DriverBinding(const HostFs& host, const std::string& address);

// Whether the report tells of an error. A GPU or a MIG instance keeps its first Xid.
bool AddGpuError(const GpuReport& report, uint64_t binding, const HealthSettings& settings, GpuErrors& errors);
// Drops the errors that this report disproves. It must be from some time after the last of them.
void DropRecoveredGpuErrors(const GpuReport& report, GpuErrors& errors);
// Drops the errors of GPUs whose driver has been bound anew, and the Xids that are ignored by now.
void DropOutdatedGpuErrors(const HostFs& host, const HealthSettings& settings, GpuErrors& errors);

}  // namespace assay
