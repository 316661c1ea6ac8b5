#include "probes/health/gpu_report.h"

#include "lib/base/json.h"
#include "probes/accelerators/nvml_library.h"
#include "probes/pci/pci.h"

namespace assay {

std::string ToJsonLine(const GpuReport& report) {
  Value line = Value::Map({{"address", report.address}, {"code", report.code}});
  if (report.recovery_action) line.At("recoveryAction") = *report.recovery_action;
  if (report.energy) line.At("energy") = *report.energy;
  if (report.xid) line.At("xid") = *report.xid;
  if (report.gpu_instance) line.At("gpuInstance") = *report.gpu_instance;
  if (!report.problem.empty()) line.At("problem") = report.problem;
  return ToJson(line) + "\n";
}

std::optional<GpuReport> ParseGpuReport(std::string_view line) {
  const Value report = ParseJson(line, "NVML").value_or(Value());
  const auto number = [&report](std::string_view key) { return ParseInteger<int>(report[key].text()); };
  const std::optional<int> code = number("code");
  if (!code || !IsPciAddress(report["address"].text())) return std::nullopt;
  return GpuReport{.address = report["address"].text(),
                   .code = *code,
                   .recovery_action = number("recoveryAction"),
                   .energy = ParseInteger<uint64_t>(report["energy"].text()),
                   .xid = number("xid"),
                   .gpu_instance = number("gpuInstance"),
                   .problem = report["problem"].text()};
}

std::optional<DeviceFault> FaultOfNvmlCode(const std::string& address, int code) {
  if (code == kNvmlGpuIsLost) {
    return DeviceFault{FaultReason::kLost, fmt::format("NVML says that {} is lost; reset it or reboot", address)};
  }
  if (code == kNvmlResetRequired) {
    return DeviceFault{FaultReason::kResetRequired,
                       fmt::format("NVML says that {} must be reset; nvidia-smi -q tells how", address)};
  }
  return std::nullopt;
}

std::optional<DeviceFault> FaultOfNvmlError(const std::string& address, std::string_view error) {
  for (const int code : {kNvmlGpuIsLost, kNvmlResetRequired}) {
    if (error.ends_with(fmt::format("(error {})", code))) return FaultOfNvmlCode(address, code);
  }
  return std::nullopt;
}

}  // namespace assay
