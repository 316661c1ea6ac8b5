#pragma once

#include "probes/features.h"
#include "probes/inventory.h"

namespace assay {

// assay's own facts as features named "assay.*", for rules to match.
Features OwnFeatures(const Inventory& inventory);

}  // namespace assay
