#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

#include "base/text.h"

namespace assay {

// Strict semantic versioning: three parts, no leading zeros.
struct SemanticVersion {
  std::string text;

  bool operator==(const SemanticVersion&) const = default;
};

using DeviceAttribute = std::variant<std::string, int64_t, bool, SemanticVersion>;

// One device of a ResourceSlice.
struct SliceDevice {
  // A DNS label that stays the same across reboots.
  std::string name;
  std::map<std::string, DeviceAttribute, std::less<>> attributes;
  // Name to quantity.
  StringMap capacities;

  bool operator==(const SliceDevice&) const = default;
};

}  // namespace assay
