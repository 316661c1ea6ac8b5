#pragma once

#include "probes/topology/hwloc_layout.h"

namespace assay {

// hwloc takes each group from its first CPU's file and says nothing when that is garbled. So where the groups of one
// kind do not split the CPUs evenly, they are read again, from the file of any member that has a sound one.
// Afterwards groups of one kind are disjoint, and all are ordered by lowest CPU.
void RepairLayout(const FactReader& facts, const CpuSet& online, CpuLayout& layout);

}  // namespace assay
