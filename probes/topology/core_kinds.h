#pragma once

#include "probes/fact_reader.h"
#include "probes/topology/topology.h"

namespace assay {

// Sets `core_kinds` and each core's `kind`, once cores and caches are known.
void FindCoreKinds(const FactReader& facts, Topology& topology);

}  // namespace assay
