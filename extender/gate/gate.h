#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/wakeup.h"

namespace assay::gate {

// `assay-extender --gate`: the webhook and the controller, until `stop` is raised. Takes the words after the
// program's name.
Status Run(const std::vector<std::string>& words, const Wakeup& stop);

}  // namespace assay::gate
