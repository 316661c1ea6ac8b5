#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace assay {

// The last two are warnings: the device stays in use.
enum class FaultReason : uint8_t {
  kMissing,
  kLost,
  kPcieError,
  kXid,
  kResetRequired,
  kPortDown,
  kNarrowLink,
  kPortInactive,
};

inline constexpr auto kFaultReasonNames = std::to_array<std::string_view>(
    {"Missing", "Lost", "PcieError", "Xid", "ResetRequired", "PortDown", "NarrowLink", "PortInactive"});

// One CamelCase word, which is also the value of the device's taint.
std::string_view ToString(FaultReason reason);
std::optional<FaultReason> ParseFaultReason(std::string_view text);

struct DeviceFault {
  FaultReason reason = FaultReason::kLost;
  std::string message;

  bool operator==(const DeviceFault&) const = default;
};

// By a device's name or a function's address.
using DeviceFaults = std::map<std::string, DeviceFault, std::less<>>;

}  // namespace assay
