#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "names/device_kinds.h"
#include "probes/accelerators/vendor_facts.h"
#include "probes/health/device_fault.h"
#include "probes/probed.h"

namespace assay {

constexpr uint16_t kVgaClassId = 0x0300;
constexpr uint16_t k3dClassId = 0x0302;

// Why a GPU is unusable that NVML does not show either.
constexpr std::string_view kExcludedByNvidiaDriver = "its driver is told to exclude it";

enum class PartitionKind : uint8_t { kMig, kCompute, kVirtualFunction };

// "mig", "compute", "sriov"
std::string_view ToString(PartitionKind kind);

// What a workload needs in order to use a device or a partition. Device numbers change across boots, so a claim keeps
// the device's name and takes these from a fresh probe.
struct DeviceAccess {
  // The host's paths, shared ones such as /dev/kfd included. They are not checked to exist.
  std::vector<std::string> nodes;
  // NVIDIA's name for it, "GPU-..." or "MIG-...", which its CDI specifications use.
  std::string uuid;
  // Why no workload can use the device now. Set only when that is certain.
  std::optional<std::string> unusable;
  // A Gaudi's place on its board.
  std::string module_id;
  // Why the device is not offered to new claims. A claim that has it already keeps it.
  std::optional<std::string> withheld;

  bool operator==(const DeviceAccess&) const = default;
};

struct Partition {
  PartitionKind kind = PartitionKind::kMig;
  // Unique within its device, stable, and fit for a DNS label: "mig-7-0", "part-3", "vf-0000-3b-00-2".
  std::string id;
  // "1g.5gb", "cpx"; empty when unknown.
  std::string profile;
  // Only for a virtual function.
  std::string pci_address;
  std::string driver;
  std::optional<uint64_t> memory_bytes;
  DeviceAccess access;
  std::optional<MigFacts> mig;

  bool operator==(const Partition&) const = default;
};

struct ComputeCapability {
  int major = 0;
  int minor = 0;

  auto operator<=>(const ComputeCapability&) const = default;
};

// One physical device. Text is empty when unknown.
struct Accelerator {
  DeviceKind kind = DeviceKind::kGpu;
  // "nvidia", "amd", ...; the four hexadecimal digits of the PCI id for a vendor that has no name here.
  std::string vendor;
  std::string product;
  // Empty for a device on a chip's own bus, and where the function behind its nodes is not known.
  std::string pci_address;
  uint16_t vendor_id = 0;
  uint16_t device_id = 0;
  uint16_t class_id = 0;
  std::string pcie_root;
  std::optional<int> numa_node;
  std::string driver;
  std::string driver_version;
  std::optional<uint64_t> memory_bytes;
  // NVIDIA's.
  std::optional<ComputeCapability> compute_capability;
  // AMD's instruction set, "gfx942".
  std::string architecture;
  // RDMA's, "InfiniBand" or "Ethernet".
  std::string link_layer;
  // The far ends of its NVLink or XGMI links: PCI addresses, or kNvSwitch.
  std::vector<std::string> link_peers;
  // The lowest PCI address among the GPUs that those links join it to, if they join it to any.
  std::string link_group;
  // Once NVML has answered; for a GPU under amdgpu.
  std::optional<NvidiaFacts> nvidia;
  std::optional<AmdFacts> amd;
  DeviceAccess access;
  // When there are any, they are offered in place of the whole.
  std::vector<Partition> partitions;
  // A processor's built-in graphics.
  bool integrated = false;
  // NVIDIA's MIG mode, once NVML has told it.
  std::optional<bool> mig_enabled;
  // Tells a device without an address from the others.
  std::string id;
  // What its vendor's library said in place of an answer.
  std::optional<DeviceFault> fault;

  const std::string& identity() const { return id.empty() ? pci_address : id; }
  bool operator==(const Accelerator&) const = default;
};

// By identity.
using Accelerators = std::vector<Accelerator>;

extern const ProbeSpec<Accelerators> kAcceleratorsProbe;

}  // namespace assay
