#pragma once

#include "probes/accelerators/nvml_settings.h"
#include "probes/runtimes/settings.h"

namespace assay {

struct Config {
  NvmlSettings nvml;
  RuntimeSettings runtimes;
};

}  // namespace assay
