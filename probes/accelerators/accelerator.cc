#include "probes/accelerators/accelerator.h"

#include <array>

namespace assay {

std::string_view ToString(AcceleratorKind kind) {
  return std::to_array<std::string_view>({"gpu", "npu", "fpga", "rdma"}).at(static_cast<size_t>(kind));
}

std::string_view ToString(PartitionKind kind) {
  return std::to_array<std::string_view>({"mig", "compute", "sriov"}).at(static_cast<size_t>(kind));
}

}  // namespace assay
