#pragma once

#include "probes/accelerators/family.h"

namespace assay {

// The `describe` of each DeviceFamily. The device already has its PCI facts and its driver.
void DescribeNvidiaGpu(const DeviceScan& scan, const PciFunction& function, Accelerator& device);
void DescribeAmdGpu(const DeviceScan& scan, const PciFunction& function, Accelerator& device);
void DescribeDrmGpu(const DeviceScan& scan, const PciFunction& function, Accelerator& device);
void DescribeNeuron(const DeviceScan& scan, const PciFunction& function, Accelerator& device);
void DescribeTpu(const DeviceScan& scan, const PciFunction& function, Accelerator& device);
void DescribeNpu(const DeviceScan& scan, const PciFunction& function, Accelerator& device);
void DescribeDflFpga(const DeviceScan& scan, const PciFunction& function, Accelerator& device);
void DescribeXrtFpga(const DeviceScan& scan, const PciFunction& function, Accelerator& device);
void DescribeRdma(const DeviceScan& scan, const PciFunction& function, Accelerator& device);

}  // namespace assay
