#pragma once

#include "labels/desired.h"
#include "probes/inventory.h"

namespace assay {

// The labels under assay.node. Each one's origin is the name of its probe; a probe that is not conclusive is undecided.
Desired HardwareLabels(const Inventory& inventory);

// The text of docs/labels.md.
std::string LabelReference();

}  // namespace assay
