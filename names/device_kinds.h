#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

// The kinds of device that assay knows, and the names that other plugins offer them under.
namespace assay {

enum class DeviceKind : uint8_t { kGpu, kNpu, kFpga, kRdma, kVfio, kDeclared };

// As labels, DeviceClasses, slices and the configuration spell each DeviceKind, in its order.
inline constexpr auto kDeviceKindNames =
    std::to_array<std::string_view>({"gpu", "npu", "fpga", "rdma", "vfio", "declared"});

// The kinds before kVfio are accelerators: the probes recognise them unaided, and labels count them.
inline constexpr auto kAcceleratorKindNames =
    std::span(kDeviceKindNames).first<static_cast<size_t>(DeviceKind::kVfio)>();

constexpr std::string_view ToString(DeviceKind kind) { return kDeviceKindNames.at(static_cast<size_t>(kind)); }

constexpr std::optional<DeviceKind> ParseDeviceKind(std::string_view name) {
  for (size_t index = 0; index < kDeviceKindNames.size(); ++index) {
    if (kDeviceKindNames[index] == name) return static_cast<DeviceKind>(index);
  }
  return std::nullopt;
}

// A device plugin or DRA driver that offers the same hardware as assay.
struct VendorPlugin {
  // A kind, or "KIND.VENDOR".
  std::string_view family;
  // Patterns for its resources, DRA drivers, classes and sockets. Narrow where NFD's rules publish resources nearby.
  std::string_view names;
};

inline constexpr auto kVendorPlugins = std::to_array<VendorPlugin>({
    {"gpu.nvidia",
     "nvidia.com/gpu* nvidia.com/mig-* nvidia.com/vgpu* gpu.nvidia.com* mig.nvidia.com nvidia*gpu*.sock "
     "nvidia-mig-*.sock volcano.sh/vgpu-* aliyun.com/gpu-*"},
    {"gpu.amd", "amd.com/gpu amd.com/*x_nps* gpu.amd.com* amd.com_gpu* amd.com_*x_nps*"},
    {"gpu.intel", "gpu.intel.com/i915* gpu.intel.com/xe* gpu.intel.com gpu.intel.com-*"},
    {"npu.habana", "habana.ai/* gaudi.intel.com* habanalabs*.sock"},
    {"npu.intel", "npu.intel.com*"},
    {"npu.amazon", "aws.amazon.com/neuron* neuron.aws.com* neuron*.sock"},
    {"npu.google", "google.com/tpu tpu.google.com*"},
    {"npu.huawei", "huawei.com/Ascend*"},
    {"npu.qualcomm", "qualcomm.com/qaic*"},
    {"npu.tenstorrent", "tenstorrent.com*"},
    {"npu.cambricon", "cambricon.com/*"},
    {"npu.furiosa", "furiosa.ai/*"},
    {"fpga.intel", "fpga.intel.com*"},
    {"fpga.xilinx", "xilinx.com/* amd.com/xilinx*"},
    {"fpga.amazon", "xilinx.com/* aws.amazon.com/fpga*"},
    {"rdma", "rdma/* mellanox.com/* nvidia.com/hostdev* vpc.amazonaws.com/efa dra.net dra.net-* *sriov*"},
    {"vfio", "*sriov* *vfio* nvidia.com/hostdev* nvidia.com/pgpu kubevirt-* devices.kubevirt.io/*"},
});

}  // namespace assay
