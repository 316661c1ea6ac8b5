#pragma once

#include "labels/slice_device.h"
#include "probes/devices/attached.h"

// The names and attributes under which devices are published, within the API's limits for one device.
namespace assay {

SliceDevice DescribeWhole(const Accelerator& source);
SliceDevice DescribePart(const Accelerator& source, const Partition& partition);
// Without the number that each repetition of a declared device gets.
SliceDevice DescribeAttached(const AttachedDevice& source);

}  // namespace assay
