#include "probes/accelerators/family.h"

#include <algorithm>

#include "lib/base/wildcard_list.h"
#include "probes/devices/device_nodes.h"

namespace assay {
namespace {

enum VendorId : uint16_t {
  kAltera = 0x1172,
  kAmazon = 0x1D0F,
  kGoogle = 0x1AE0,
  kHuawei = 0x19E5,
  kIntel = 0x8086,
  kQualcomm = 0x17CB,
  kXilinx = 0x10EE,
};

enum ClassId : uint16_t {
  kInfiniBand = 0x0207,
  kOtherDisplay = 0x0380,
  kOldInfiniBand = 0x0C06,
  kAccelerator = 0x1200,
};

// What a vendor's id is enough to tell. Makers of management and emulated displays are not listed as kGpus.
enum class VendorProducts : uint8_t { kVarious, kGpus, kOnlyNpus };

struct Vendor {
  uint16_t id;
  std::string_view name;
  VendorProducts makes = VendorProducts::kVarious;
};

constexpr auto kVendors = std::to_array<Vendor>({
    {kNvidiaVendorId, "nvidia", VendorProducts::kGpus},
    {kAmdGpuVendorId, "amd", VendorProducts::kGpus},
    {kIntel, "intel", VendorProducts::kGpus},
    {0x1ED5, "mthreads", VendorProducts::kGpus},
    {0x1D17, "zhaoxin", VendorProducts::kGpus},
    {0x9999, "metax", VendorProducts::kGpus},
    {0x1E3E, "iluvatar", VendorProducts::kGpus},
    {0x1DA3, "habana", VendorProducts::kOnlyNpus},
    {0x1E52, "tenstorrent", VendorProducts::kOnlyNpus},
    {0x1D95, "graphcore", VendorProducts::kOnlyNpus},
    {0x1DE0, "groq", VendorProducts::kOnlyNpus},
    {0xCABC, "cambricon", VendorProducts::kOnlyNpus},
    {0x1E60, "hailo", VendorProducts::kOnlyNpus},
    {0x1ED2, "furiosa", VendorProducts::kOnlyNpus},
    {0x1022, "amd"},
    {kAmazon, "amazon"},
    {kGoogle, "google"},
    {kHuawei, "huawei"},
    {kQualcomm, "qualcomm"},
    {kXilinx, "xilinx"},
    {kAltera, "altera"},
    {0x15B3, "mellanox"},
    {0x14E4, "broadcom"},
    {0x1425, "chelsio"},
    {0x1077, "qlogic"},
    {0x1137, "cisco"},
    {0x1414, "microsoft"},
    {0x15AD, "vmware"},
    {0x1DED, "alibaba"},
    {0x1DD8, "pensando"},
});

VendorProducts Products(const PciFunction& function) {
  const auto* vendor = std::ranges::find(kVendors, function.vendor_id.value_or(0), &Vendor::id);
  return vendor == kVendors.end() ? VendorProducts::kVarious : vendor->makes;
}

bool Is(const PciFunction& function, uint16_t vendor_id, std::initializer_list<uint16_t> device_ids) {
  return function.vendor_id == vendor_id && std::ranges::count(device_ids, function.device_id.value_or(0)) != 0;
}

int BaseClass(const PciFunction& function) { return function.class_id ? *function.class_id / 256 : -1; }

const PciFunction* Sibling(const DeviceScan& scan, const PciFunction& function, char number) {
  std::string address = function.address;
  address.back() = number;
  const PciFunction* sibling = address == function.address ? nullptr : scan.bus.Find(address);
  return sibling != nullptr && sibling->vendor_id == function.vendor_id ? sibling : nullptr;
}

bool IsGpu(const DeviceScan& scan, const PciFunction& function) {
  // ES1000, Rage XL, Radeon 7000 and Rage 128: the consoles of old servers, and what QEMU emulates.
  if (Is(function, kAmdGpuVendorId, {0x515E, 0x4752, 0x5159, 0x5046})) return false;
  // Hyper-V's paravirtual device is of the 3D class.
  if (Products(function) != VendorProducts::kGpus)
    return function.class_id == k3dClassId && function.vendor_id != 0x1414;
  // Older chips show their second display head as a function of its own.
  const PciFunction* first = Sibling(scan, function, '0');
  if (function.class_id == kOtherDisplay && first != nullptr && first->class_id == kVgaClassId) return false;
  return BaseClass(function) == 3 || (function.class_id == kAccelerator && function.vendor_id != kIntel);
}

template <uint16_t kVendorId>
bool IsGpuOf(const DeviceScan& scan, const PciFunction& function) {
  return function.vendor_id == kVendorId && IsGpu(scan, function);
}

bool IsNeuron(const DeviceScan& /*scan*/, const PciFunction& function) {
  return Is(function, kAmazon, {0x7064, 0x7065, 0x7066, 0x7067, 0x7164, 0x7264, 0x7364, 0x7564, 0x7565});
}

bool IsTpu(const DeviceScan& /*scan*/, const PciFunction& function) {
  return Is(function, kGoogle, {0x0027, 0x0056, 0x005E, 0x0062, 0x0063, 0x006F, 0x0076});
}

bool IsNpu(const DeviceScan& scan, const PciFunction& function) {
  return scan.accel_functions.contains(function.address) ||
         (Products(function) == VendorProducts::kOnlyNpus && BaseClass(function) != 6) ||
         (function.vendor_id == kHuawei && function.class_id == kAccelerator) ||
         Is(function, kIntel, {0x7D1D, 0xAD1D, 0x643E, 0xB03E, 0xFD3E, 0xD71D}) ||
         Is(function, 0x1022, {0x1502, 0x17F0}) || Is(function, kQualcomm, {0xA080, 0xA100});
}

bool IsDflFpga(const DeviceScan& /*scan*/, const PciFunction& function) {
  return Is(function, kIntel, {0x09C4, 0x09C5, 0x0B2B, 0x0B2C, 0x0B30, 0xBCBD, 0xBCBF, 0xBCC0, 0xBCC1, 0xBCCE, 0xBCCF});
}

bool IsOtherFpga(const DeviceScan& scan, const PciFunction& function) {
  if (Is(function, kAmazon, {0x1042, 0xF000, 0xF001, 0xF010})) return true;
  if (function.vendor_id != kXilinx && function.vendor_id != kAltera) return false;
  // Disks, network cards and bridges are built from FPGAs too.
  if (BaseClass(function) == 1 || BaseClass(function) == 2 || BaseClass(function) == 6) return false;
  // A card counts once, by its user function. That is the second of two, unless the driver says otherwise.
  const auto is_user = [&scan](const PciFunction* candidate) {
    return candidate != nullptr && scan.facts.host().Exists(candidate->Path("user_pf"));
  };
  if (is_user(&function)) return true;
  return Sibling(scan, function, '1') == nullptr && !is_user(Sibling(scan, function, '0'));
}

bool IsRdma(const DeviceScan& scan, const PciFunction& function) {
  if (function.class_id == kInfiniBand || function.class_id == kOldInfiniBand) return true;
  return BaseClass(function) == 2 && scan.facts.host().Exists(function.Path("infiniband"));
}

// The first match wins.
constexpr auto kFamilies = std::to_array<DeviceFamily>({
    {DeviceKind::kGpu, IsGpuOf<kNvidiaVendorId>, {"nvidia"}, DescribeNvidiaGpu},
    {DeviceKind::kGpu, IsGpuOf<kAmdGpuVendorId>, {"amdgpu", "radeon"}, DescribeAmdGpu},
    {DeviceKind::kGpu, IsGpuOf<kIntel>, {"i915", "xe"}, DescribeDrmGpu},
    {DeviceKind::kGpu, IsGpu, {}, DescribeDrmGpu},
    {DeviceKind::kNpu, IsNeuron, {"neuron*"}, DescribeNeuron},
    {DeviceKind::kNpu, IsTpu, {"*"}, DescribeTpu},
    {DeviceKind::kNpu, IsNpu, {}, DescribeNpu},
    {DeviceKind::kFpga, IsDflFpga, {"dfl-pci", "intel-fpga-pci"}, DescribeDflFpga},
    {DeviceKind::kFpga, IsOtherFpga, {}, DescribeXrtFpga},
    {DeviceKind::kRdma, IsRdma, {}, DescribeRdma},
});

}  // namespace

bool DeviceFamily::IsUsableWith(std::string_view driver) const {
  if (driver.empty() || driver == "pci-stub") return false;
  if (drivers[0].empty()) return !IsVfioDriver(driver);
  return MatchesAnyWildcard(drivers, driver);
}

const DeviceFamily* FamilyOf(const DeviceScan& scan, const PciFunction& function) {
  if (!function.vendor_id) return nullptr;
  const auto* family =
      std::ranges::find_if(kFamilies, [&](const DeviceFamily& candidate) { return candidate.matches(scan, function); });
  return family == kFamilies.end() ? nullptr : family;
}

std::string AcceleratorVendorName(uint16_t vendor_id) {
  const auto* vendor = std::ranges::find(kVendors, vendor_id, &Vendor::id);
  return vendor == kVendors.end() ? fmt::format("{:04x}", vendor_id) : std::string(vendor->name);
}

StringSet AcceleratorVendorNames() {
  StringSet names;
  for (const Vendor& vendor : kVendors) names.emplace(vendor.name);
  return names;
}

void AddDeviceNodes(const SysfsReader& facts, std::string_view directory, std::string_view pattern,
                    std::string_view prefix, DeviceAccess& access) {
  for (const std::string& name : facts.Entries(directory)) {
    if (MatchesWildcard(pattern, name)) access.nodes.push_back(std::string(prefix) + name);
  }
}

void AddDrmNodes(const SysfsReader& facts, std::string_view device_directory, DeviceAccess& access) {
  for (const std::string_view pattern : {"card*", "renderD*"}) {
    AddDeviceNodes(facts, fmt::format("{}/drm", device_directory), pattern, "/dev/dri/", access);
  }
}

}  // namespace assay
