#pragma once

#include <string>
#include <string_view>

#include "lib/base/text.h"
#include "lib/kube/api/meta.h"

namespace assay::certificates {

// One file of a Secret's `data`. Empty if it is missing or damaged.
inline std::string FileOfSecret(const StringMap& data, std::string_view key) {
  return DecodeBase64(kube::ValueOf(data, key)).value_or("");
}

}  // namespace assay::certificates
