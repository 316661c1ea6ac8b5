#include "probes/health/gpu_errors.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "probes/accelerators/nvml_library.h"
#include "probes/pci/pci.h"

namespace assay {
namespace {

// Those that NVIDIA's device plugin puts down to the application: a graphics exception, a page fault, a stopped
// channel, the clean-up after an earlier error, a video decoder's exception, and a context switch's time-out.
constexpr std::array kApplicationXids = {13, 31, 43, 45, 68, 109};

bool IsIgnoredXid(int xid, const HealthSettings& settings) {
  return std::ranges::count(kApplicationXids, xid) > 0 || std::ranges::count(settings.ignored_xids, xid) > 0;
}

// The other actions concern the GPU's peers: draining traffic between GPUs, and recovering an IMEX domain.
bool AsksForReset(const GpuReport& report) {
  constexpr std::array kResetRebootAndDrainThenReset = {1, 2, 4};
  return std::ranges::count(kResetRebootAndDrainThenReset, report.recovery_action.value_or(0)) > 0;
}

std::optional<DeviceFault> FaultInReport(const GpuReport& report, const HealthSettings& settings) {
  if (!report.xid) return FaultOfNvmlCode(report.address, AsksForReset(report) ? kNvmlResetRequired : report.code);
  if (IsIgnoredXid(*report.xid, settings)) return std::nullopt;
  return DeviceFault{FaultReason::kXid,
                     fmt::format("{} has raised Xid {}; see the kernel's log, and reset the GPU if it does not return",
                                 report.address, *report.xid)};
}

}  // namespace

// sysfs makes the link anew at each bind, and gives it a new inode number.
uint64_t DriverBinding(const HostFs& host, const std::string& address) {
  const auto function = host.LocalPath(PciFunction{address}.Path());
  struct stat link{};
  return function && lstat((*function + "/driver").c_str(), &link) == 0 ? link.st_ino : 0;
}

bool AddGpuError(const GpuReport& report, uint64_t binding, const HealthSettings& settings, GpuErrors& errors) {
  std::optional<DeviceFault> fault = FaultInReport(report, settings);
  if (!fault) return false;
  const bool known = std::ranges::any_of(errors, [&report](const GpuError& error) {
    return error.address == report.address && error.gpu_instance == report.gpu_instance &&
           error.xid.has_value() == report.xid.has_value();
  });
  if (!known) {
    errors.push_back({report.address, *std::move(fault), report.xid, report.gpu_instance, report.energy, binding});
  }
  return true;
}

void DropRecoveredGpuErrors(const GpuReport& report, GpuErrors& errors) {
  if (report.code != kNvmlSuccess || AsksForReset(report)) return;
  std::erase_if(errors, [&report](const GpuError& error) {
    // An answer alone says nothing about an Xid. With an older driver, only the energy counter shows a reset.
    const bool was_reset = report.energy && error.energy && *report.energy < *error.energy;
    return error.address == report.address && (!error.xid || report.recovery_action == 0 || was_reset);
  });
}

void DropOutdatedGpuErrors(const HostFs& host, const HealthSettings& settings, GpuErrors& errors) {
  std::erase_if(errors, [&](const GpuError& error) {
    return DriverBinding(host, error.address) != error.binding || (error.xid && IsIgnoredXid(*error.xid, settings));
  });
}

}  // namespace assay
