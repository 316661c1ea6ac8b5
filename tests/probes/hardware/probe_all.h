#pragma once

#include "probes/machine.h"

namespace assay::test {

inline Inventory ProbeHardware(const HostFs& host) {
  Inventory inventory;
  ProbeMachine(host, {}, inventory, {"cpu", "topology", "memory", "pci"});
  return inventory;
}

}  // namespace assay::test
