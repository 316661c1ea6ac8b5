#pragma once

#include "base/field.h"

namespace assay {

struct RuntimeSettings {
  bool operator==(const RuntimeSettings&) const = default;
};

inline Status ReadRuntimeSettings(const Field& field, RuntimeSettings& /*settings*/) { return field.AllowKeys({}); }

}  // namespace assay
