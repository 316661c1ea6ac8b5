#include "probes/health/health_settings.h"

namespace assay {
namespace {

Status ReadHealthPeriod(const Field& field, Milliseconds& period) {
  ASSAY_TRY(field.Read(period));
  if (period < Milliseconds(100) || period > std::chrono::hours(1)) return field.Reject("must be from 100ms to 1h");
  return {};
}

}  // namespace

Status ReadHealthSettings(const Field& field, HealthSettings& settings) {
  ASSAY_TRY(field.AllowKeys({"enabled", "interval", "recoveryDelay", "ignoreXids"}));
  ASSAY_TRY(field["enabled"].Read(settings.enabled));
  ASSAY_TRY(ReadHealthPeriod(field["interval"], settings.interval));
  ASSAY_TRY(ReadHealthPeriod(field["recoveryDelay"], settings.recovery_delay));
  if (!field["ignoreXids"].present()) return {};
  ASSAY_ASSIGN(const std::vector<Field> xids, field["ignoreXids"].Items());
  settings.ignored_xids.clear();
  for (const Field& xid : xids) {
    ASSAY_TRY(xid.Require());
    ASSAY_TRY(xid.Read(settings.ignored_xids.emplace_back(), 1, kMaxXid));
  }
  return {};
}

}  // namespace assay
