#pragma once

#include <string>
#include <string_view>

#include "probes/noise/noise_meter.h"

namespace assay::cli {

// What takes one source of noise away.
struct NoiseFix {
  std::string text;
  // Only a boot option can, and the text says why.
  bool needs_reboot = false;

  bool operator==(const NoiseFix&) const = default;
};

// `tickless` says that the holder's CPUs were booted with nohz_full.
NoiseFix FixForTasks(const HolderNoise& holder, bool tickless, TaskKind kind, std::string_view name);
NoiseFix FixForInterrupts(const HolderNoise& holder, bool tickless, const InterruptNoise& interrupts);
NoiseFix FixForPreemptions(const HolderNoise& holder);
NoiseFix FixForThrottling(bool of_pod);

}  // namespace assay::cli
