#pragma once

#include <string>
#include <string_view>

#include "probes/health/gpu_errors.h"

// The two places where the health of a node's devices is written down.
namespace assay {

struct HealthSummary {
  // By the device's name.
  DeviceFaults faults;
  // By the card's PCI address.
  DeviceFaults warnings;

  bool empty() const { return faults.empty() && warnings.empty(); }
  bool operator==(const HealthSummary&) const = default;
};

// In the state directory, from the first fault on. It holds for one boot, and keeps a restart of the daemon from
// offering a device that it had taken out of use.
constexpr std::string_view kHealthFileName = "health.json";

struct HealthRecord {
  HealthSummary summary;
  GpuErrors gpu_errors;

  bool operator==(const HealthRecord&) const = default;
};

std::string FormatHealthRecord(const HealthRecord& record, const std::string& boot_id);
// Empty for another boot's.
Result<HealthRecord> ParseHealthRecord(std::string_view text, std::string_view origin, const std::string& boot_id);
// No file is no fault.
Result<HealthRecord> ReadHealthRecord(const HostFs& host);

// On a Node with sick devices: {"v":1,"faults":{"gpu-0000-3b-00-0":{"reason":"Xid","message":"..."}},"warnings":{}}.
constexpr std::string_view kHealthAnnotation = "assay.node/device-health";

// With up to 64 of each, and before other faults those of the `held` devices.
std::string FormatHealthAnnotation(const HealthSummary& summary, const StringSet& held);
Result<HealthSummary> ParseHealthAnnotation(std::string_view text);

}  // namespace assay
