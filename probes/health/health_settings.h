#pragma once

#include <vector>

#include "lib/base/field.h"

namespace assay {

// NVML's number for an Xid that it does not know.
constexpr int kMaxXid = 999;

// The configuration's `devices.health`.
struct HealthSettings {
  bool enabled = true;
  Milliseconds interval = std::chrono::seconds(10);
  // How long an error must not have recurred before its device returns.
  Milliseconds recovery_delay = std::chrono::seconds(30);
  // Beside those that applications cause.
  std::vector<int> ignored_xids;

  bool operator==(const HealthSettings&) const = default;
};

Status ReadHealthSettings(const Field& field, HealthSettings& settings);

}  // namespace assay
