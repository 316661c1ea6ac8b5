#pragma once

#include <string>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/wakeup.h"

namespace assay::agent {

// `assayd --nfd-controller`, with its command line, until `stop` is raised.
Status RunNfdController(const std::vector<std::string>& words, const Wakeup& stop);

}  // namespace assay::agent
