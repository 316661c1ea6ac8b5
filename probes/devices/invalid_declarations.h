#pragma once

#include <string>
#include <vector>

#include "lib/base/field.h"

namespace assay {

// An entry of `devices.declared` that ReadDeclarations passes over, so that it costs only its own devices.
struct InvalidDeclaration {
  // Empty if the name itself is missing or invalid.
  std::string name;
  std::string reason;
};

std::vector<InvalidDeclaration> FindInvalidDeclarations(const Field& list);

}  // namespace assay
