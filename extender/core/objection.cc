#include "extender/core/objection.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace assay::extender {

Objection Object(Objection::Reason reason, std::string_view text) {
  constexpr size_t kMaxBytes = 300;
  Objection objection{reason, Printable(Truncate(text, kMaxBytes))};
  std::ranges::replace(objection.text, '%', '?');
  return objection;
}

std::string_view NameOf(Objection::Reason reason) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"waiting", "platform", "handler_unknown", "handler_missing", "no_report", "unreadable_report",
       "cores_unavailable", "malformed", "namespace", "cpu_request", "too_large", "no_room"});
  static_assert(kNames.size() == static_cast<size_t>(Objection::Reason::kNoRoom) + 1);
  return kNames.at(static_cast<size_t>(reason));
}

}  // namespace assay::extender
