#pragma once

#include <string_view>

#include "labels/desired.h"
#include "probes/probed.h"
#include "probes/runtimes/runtime.h"

namespace assay {

// Each is followed by a handler's name.
constexpr std::string_view kHandlerLabelPrefix = "runtime.assay.node/";
constexpr std::string_view kHandlerVersionLabelPrefix = "runtime-version.assay.node/";

// The runtime's name and version, and the handlers that are ready. Their origin is "runtimes".
Desired RuntimeLabels(const Probed<Runtime>& probed);

}  // namespace assay
