#pragma once

#include <string>

#include "lib/base/flags.h"

namespace assay {

// What starts another copy of this program. A launcher that runs it through a loader names itself in the variable,
// since /proc/self/exe is then the loader.
inline std::string OwnProgram() { return Environment("ASSAY_PROGRAM").value_or("/proc/self/exe"); }

}  // namespace assay
