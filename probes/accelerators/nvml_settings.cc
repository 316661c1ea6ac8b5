#include "probes/accelerators/nvml_settings.h"

namespace assay {

Status ReadNvmlSettings(const Field& field, NvmlSettings& settings) {
  ASSAY_TRY(field.AllowKeys({"enabled", "driverRoots", "timeout"}));
  ASSAY_TRY(field["enabled"].Read(settings.enabled));
  ASSAY_TRY(field["driverRoots"].Read(settings.driver_roots));
  for (const std::string& root : settings.driver_roots) {
    if (!root.starts_with('/')) return field["driverRoots"].Reject(Quoted(root) + " must be an absolute path");
  }
  ASSAY_TRY(field["timeout"].Read(settings.timeout));
  if (settings.timeout <= Milliseconds(0) || settings.timeout > std::chrono::minutes(10)) {
    return field["timeout"].Reject("must be above 0 and at most 10m; `enabled: false` turns NVML off");
  }
  return {};
}

}  // namespace assay
