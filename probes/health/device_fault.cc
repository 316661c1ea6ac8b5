#include "probes/health/device_fault.h"

#include <algorithm>
#include <array>

namespace assay {
namespace {

constexpr auto kFaultReasonNames = std::to_array<std::string_view>(
    {"Missing", "Lost", "PcieError", "Xid", "ResetRequired", "PortDown", "NarrowLink", "PortInactive"});

}  // namespace

std::string_view ToString(FaultReason reason) { return kFaultReasonNames.at(static_cast<size_t>(reason)); }

std::optional<FaultReason> ParseFaultReason(std::string_view text) {
  const auto* found = std::ranges::find(kFaultReasonNames, text);
  if (found == kFaultReasonNames.end()) return std::nullopt;
  return static_cast<FaultReason>(found - kFaultReasonNames.begin());
}

}  // namespace assay
