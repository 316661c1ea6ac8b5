#include "probes/health/device_fault.h"

#include <algorithm>

namespace assay {

std::string_view ToString(FaultReason reason) { return kFaultReasonNames.at(static_cast<size_t>(reason)); }

std::optional<FaultReason> ParseFaultReason(std::string_view text) {
  const auto* found = std::ranges::find(kFaultReasonNames, text);
  if (found == kFaultReasonNames.end()) return std::nullopt;
  return static_cast<FaultReason>(found - kFaultReasonNames.begin());
}

}  // namespace assay
