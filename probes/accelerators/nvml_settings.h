#pragma once

#include "base/field.h"

namespace assay {

struct NvmlSettings {
  bool operator==(const NvmlSettings&) const = default;
};

inline Status ReadNvmlSettings(const Field& field, NvmlSettings& /*settings*/) { return field.AllowKeys({}); }

}  // namespace assay
