#pragma once

#include <map>
#include <string>
#include <vector>

#include "allocator/state/ledger.h"
#include "probes/noise/noise_meter.h"

namespace assay::cli {

// The answer of `assay noise`.
struct NoiseReport {
  double seconds = 0;
  std::vector<HolderNoise> holders;
  // These name the holders.
  std::map<Owner, CoreGrant> grants;
  CpuSet nohz_full;
};

std::string NoiseAsText(const NoiseReport& report);
Value NoiseAsValue(const NoiseReport& report);

}  // namespace assay::cli
