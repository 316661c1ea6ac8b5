#pragma once

#include <string>
#include <string_view>

#include "lib/base/text.h"

namespace assay::certificates {

// One file of a Secret's `data`. Empty if it is missing or damaged.
inline std::string FileOfSecret(const StringMap& data, std::string_view key) {
  const auto found = data.find(key);
  return found == data.end() ? "" : DecodeBase64(found->second).value_or("");
}

}  // namespace assay::certificates
