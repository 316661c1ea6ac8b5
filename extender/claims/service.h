#pragma once

#include <string>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/wakeup.h"

namespace assay::claims {

// `assay-extender --immediate-allocation`, until `stop` is raised. Takes the words after the program's name. It is a
// process of its own, so that nothing else has its right to make pods.
Status Run(const std::vector<std::string>& words, const Wakeup& stop);

}  // namespace assay::claims
