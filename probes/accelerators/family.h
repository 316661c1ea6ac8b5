#pragma once

#include <array>

#include "probes/accelerators/accelerator.h"
#include "probes/accelerators/kfd.h"
#include "probes/pci/pci.h"

namespace assay {

constexpr uint16_t kNvidiaVendorId = 0x10DE;
constexpr uint16_t kAmdGpuVendorId = 0x1002;

// The way out for whatever a driver keeps from a container.
constexpr std::string_view kNeedsPrivilege =
    "run assay as root with access to the devices (the chart's `privileged: true`)";

// The facts that are read once for all devices.
struct DeviceScan {
  SysfsReader facts;
  PciBus bus;
  KfdTopology kfd;
  // The addresses of functions that have an entry in /sys/class/accel.
  StringSet accel_functions;
  // See ProbeSettings.
  bool expects_privilege = true;
};

// Devices that are recognised and described the same way.
struct DeviceFamily {
  DeviceKind kind;
  bool (*matches)(const DeviceScan&, const PciFunction&);
  // Patterns for the drivers under which a workload can use it. With none, any driver but VFIO's will do.
  std::array<std::string_view, 3> drivers;
  // Adds device nodes and whatever else only this family's driver tells.
  void (*describe)(const DeviceScan&, const PciFunction&, Accelerator&);

  bool IsUsableWith(std::string_view driver) const;
};

// Null for a function that is no accelerator.
const DeviceFamily* FamilyOf(const DeviceScan& scan, const PciFunction& function);

// The vendor as labels spell it; the id's four hexadecimal digits for a vendor that has no name here.
std::string AcceleratorVendorName(uint16_t vendor_id);
StringSet AcceleratorVendorNames();

// Adds "PREFIX + NAME" to the nodes for each entry of a sysfs directory that matches `pattern`.
void AddDeviceNodes(const SysfsReader& facts, std::string_view directory, std::string_view pattern,
                    std::string_view prefix, DeviceAccess& access);
// The card and render nodes of a device's directory in sysfs.
void AddDrmNodes(const SysfsReader& facts, std::string_view device_directory, DeviceAccess& access);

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

// Whether a GPU is a processor's built-in graphics. It goes by ids and position, so no driver need be bound.
bool IsIntegratedGpu(const PciBus& bus, const PciFunction& function);

// Sets each `link_group` from the `link_peers` of all. The devices are in order of address.
void AssignLinkGroups(Accelerators& devices);

// The built-in GPUs of NVIDIA's Jetson boards up to Orin, which are not on the PCI bus.
Accelerators FindTegraGpus(const SysfsReader& facts);

}  // namespace assay
