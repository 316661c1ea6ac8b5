#pragma once

#include <optional>

#include "allocator/cores/core_layout.h"
#include "allocator/cores/placement.h"

namespace assay {

// Exactly `threads` CPUs, as the kubelet's static policy hands them out: whole cores first, and for the rest a core
// that is split already, or else part of one more. The request's number of cores is not read.
//
// No core with a thread in `taken` is free. `spare` are the threads that are left of split cores. Without an alignment
// or a kind, and on a machine without isolated CPUs, nothing means that too few threads are left.
std::optional<CpuSet> PlaceThreads(const CoreLayout& layout, const CpuSet& taken, const CpuSet& spare, int threads,
                                   CoreRequest request);

}  // namespace assay
