#pragma once

#include <vector>

#include "labels/slice_device.h"
#include "probes/inventory.h"

namespace assay {

// The accelerators that a claim can get, in order of PCI address, each within the API's limits for one device.
// There may be more than one slice can hold.
std::vector<SliceDevice> SliceDevices(const Inventory& inventory);

}  // namespace assay
