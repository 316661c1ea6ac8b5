#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "probes/health/device_fault.h"

namespace assay {

// The first argument of the copy of this program that watches NVIDIA's GPUs. The library follows, then the milliseconds
// between two checks or 0 for a single one, then PCI addresses.
constexpr std::string_view kNvmlWatchFlag = "--internal-watch-nvml";

// One line from that copy: how a GPU is, and perhaps an Xid that has just come.
struct GpuReport {
  std::string address;
  // NVML's answer to a question that needs the GPU.
  int code = 0;
  // An nvmlDeviceGpuRecoveryAction_t, where 0 is none. Older drivers do not tell it.
  std::optional<int> recovery_action;
  // Millijoules since the driver last set the GPU up.
  std::optional<uint64_t> energy;
  std::optional<int> xid;
  // For an Xid that hit only one MIG instance.
  std::optional<int> gpu_instance;
  // Why Xids of this GPU cannot be seen.
  std::string problem;

  bool operator==(const GpuReport&) const = default;
};

// With its newline.
std::string ToJsonLine(const GpuReport& report);
// Nothing for a line that is no report, since the library may print its own.
std::optional<GpuReport> ParseGpuReport(std::string_view line);

// For the codes of NVML that say a GPU is lost or must be reset.
std::optional<DeviceFault> FaultOfNvmlCode(const std::string& address, int code);
// The same for the text of an error, which ends with its code.
std::optional<DeviceFault> FaultOfNvmlError(const std::string& address, std::string_view error);

// The work of that copy, with the arguments after the flag. It writes to standard output.
void WatchNvml(std::span<char*> arguments);

}  // namespace assay
