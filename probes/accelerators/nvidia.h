#pragma once

#include "probes/accelerators/accelerator.h"
#include "probes/accelerators/nvml.h"
#include "probes/fact_reader.h"

namespace assay {

// A directory for each GPU that the driver holds, named by its PCI address.
constexpr std::string_view kNvidiaGpusPath = "/proc/driver/nvidia/gpus";

// Adds what only NVML knows.
void ApplyNvmlAnswer(const FactReader& facts, const NvmlGpu& answer, Accelerator& device);

}  // namespace assay
