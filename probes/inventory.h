#pragma once

#include "base/value.h"
#include "probes/accelerators/accelerator.h"
#include "probes/cpu/cpu.h"
#include "probes/memory/memory.h"
#include "probes/pci/pci.h"
#include "probes/probed.h"
#include "probes/topology/topology.h"

namespace assay {

// All that is known about a machine. Each member has the name of its probe.
struct Inventory {
  Probed<CpuIdentity> cpu;
  Probed<Topology> topology;
  Probed<MachineMemory> memory;
  Probed<PciBus> pci;
  Probed<Accelerators> accelerators;

  bool operator==(const Inventory&) const = default;
};

// Unknown facts are left out. Probes that failed or have gaps are listed under "problems".
Value ToValue(const Inventory& inventory);

}  // namespace assay
