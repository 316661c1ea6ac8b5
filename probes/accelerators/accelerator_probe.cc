#include <algorithm>

#include "probes/accelerators/family.h"
#include "probes/accelerators/nvml.h"
#include "probes/fact_values.h"
#include "probes/machine.h"
#include "probes/pci/pci_names.h"

namespace assay {
namespace {

// By PCI address, the driver that names a function in its own files.
using DriversByAddress = StringMap;

// A driver's own list of GPUs also serves where the bus's files are missing or garbled.
DriversByAddress AddGpusKnownToDrivers(DeviceScan& scan) {
  DriversByAddress drivers;
  const auto add = [&](const PciFunction& known, std::string_view driver) {
    std::vector<PciFunction>& functions = scan.bus.functions;
    auto place = std::ranges::lower_bound(functions, known.address, {}, &PciFunction::address);
    if (place == functions.end() || place->address != known.address) {
      // On a live machine, it has just been unplugged.
      if (scan.facts.host().live()) return;
      place = functions.insert(place, known);
    }
    if (!place->class_id) place->class_id = known.class_id;
    if (!place->vendor_id) place->vendor_id = known.vendor_id;
    if (!place->device_id) place->device_id = known.device_id;
    drivers.emplace(known.address, driver);
  };
  for (const auto& [address, nodes] : scan.kfd.gpus)
    add({address, k3dClassId, kAmdGpuVendorId, nodes[0].device_id}, "amdgpu");
  for (const std::string& address : scan.facts.Entries(kNvidiaGpusPath)) {
    if (IsPciAddress(address)) add({address, k3dClassId, kNvidiaVendorId}, "nvidia");
  }
  return drivers;
}

StringSet AccelFunctions(const SysfsReader& facts) {
  StringSet addresses;
  for (const std::string& name : facts.Entries("/sys/class/accel")) {
    const std::string path = facts.host().Resolve("/sys/class/accel/" + name).value_or("");
    addresses.emplace(BaseName(DirName(DirName(path))));
  }
  return addresses;
}

// Turns the functions of a bus into devices.
class DeviceFinder {
 public:
  DeviceFinder(const SysfsReader& facts, const PciBus& bus, bool expects_privilege)
      : scan_{facts, bus, ReadKfdTopology(facts, bus), AccelFunctions(facts), expects_privilege},
        listing_drivers_(AddGpusKnownToDrivers(scan_)) {}

  Accelerators Find() {
    Accelerators devices;
    for (const PciFunction& function : scan_.bus.functions) {
      const DeviceFamily* family = FamilyOf(scan_, function);
      if (family == nullptr) continue;
      const PciAttachment attachment = ReadPciAttachment(scan_.facts, function);
      Accelerator device = Describe(*family, function, attachment);
      // A physical function always has a lower address than its virtual ones.
      const auto parent = std::ranges::find(devices, attachment.parent, &Accelerator::pci_address);
      if (!attachment.parent.empty() && parent != devices.end()) {
        parent->partitions.push_back(AsVirtualFunction(std::move(device)));
      } else {
        devices.push_back(std::move(device));
      }
    }
    return devices;
  }

 private:
  Accelerator Describe(const DeviceFamily& family, const PciFunction& function, const PciAttachment& attachment) {
    Accelerator device{.kind = family.kind,
                       .vendor = AcceleratorVendorName(*function.vendor_id),
                       .pci_address = function.address,
                       .vendor_id = *function.vendor_id,
                       .device_id = function.device_id.value_or(0),
                       .class_id = function.class_id.value_or(0),
                       .pcie_root = attachment.root,
                       .numa_node = attachment.numa_node ? attachment.numa_node : OnlyNumaNode(scan_.facts),
                       .driver = attachment.driver,
                       .integrated = family.kind == DeviceKind::kGpu && IsIntegratedGpu(scan_.bus, function)};
    if (device.driver.empty() && !KnowsDrivers()) device.driver = ValueAt(listing_drivers_, function.address);
    if (!device.driver.empty()) device.driver_version = DriverVersion(function, device.driver);
    family.describe(scan_, function, device);
    if (device.memory_bytes == 0U) device.memory_bytes.reset();
    if (device.driver.empty()) {
      if (KnowsDrivers()) device.access = {.unusable = "no driver is bound"};
    } else if (!family.IsUsableWith(device.driver)) {
      device.access = {.unusable = "it is bound to " + device.driver};
    }
    return device;
  }

  static Partition AsVirtualFunction(Accelerator function) {
    return {.kind = PartitionKind::kVirtualFunction,
            .id = "vf-" + PciAddressAsLabel(function.pci_address),
            .pci_address = std::move(function.pci_address),
            .driver = std::move(function.driver),
            .memory_bytes = function.memory_bytes,
            .access = std::move(function.access)};
  }

  // Drivers that come with the kernel have none.
  std::string DriverVersion(const PciFunction& function, std::string_view driver) const {
    const std::string version = scan_.facts.Line(function.Path("driver/module/version"));
    return version.empty() ? scan_.facts.Line(fmt::format("/sys/module/{}/version", driver)) : version;
  }

  bool KnowsDrivers() {
    if (!records_drivers_) records_drivers_ = RecordsDrivers(scan_.facts.host(), scan_.bus);
    return *records_drivers_;
  }

  DeviceScan scan_;
  DriversByAddress listing_drivers_;
  std::optional<bool> records_drivers_;
};

// A driver and pci.ids name one product differently, so a name once given goes to every card with those ids.
void NameProducts(const Accelerators& previous, Accelerators& devices) {
  std::map<std::pair<uint16_t, uint16_t>, std::string> names;
  for (const Accelerators* known : {&std::as_const(devices), &previous}) {
    for (const Accelerator& device : *known) {
      if (!device.product.empty()) names.try_emplace({device.vendor_id, device.device_id}, device.product);
    }
  }
  // A device that pci.ids did not list last time must not load the file at every rescan.
  for (const Accelerator& device : previous) names.try_emplace({device.vendor_id, device.device_id});
  std::optional<PciNames> pci_ids;
  for (Accelerator& device : devices) {
    if (!device.product.empty() || device.device_id == 0) continue;
    const auto [name, is_new] = names.try_emplace({device.vendor_id, device.device_id});
    if (is_new) {
      if (!pci_ids) pci_ids.emplace();
      name->second = pci_ids->Product(device.vendor_id, device.device_id);
    }
    device.product = name->second;
  }
}

// While NVML fails on a GPU, its previous answer for that GPU stands.
Result<Accelerators> ProbeAccelerators(const ProbeInput& input, ReadErrors& read_errors) {
  const Probed<PciBus>& pci = input.inventory.pci;
  if (pci.failure) return Unavailable("the PCI bus is unknown: {}", pci.failure->message);
  const Accelerators previous = input.inventory.accelerators.value.value_or(Accelerators());
  const SysfsReader facts(input.host, read_errors);
  const PciBus bus = pci.value.value_or(PciBus());
  Accelerators devices = DeviceFinder(facts, bus, input.settings.expects_privilege).Find();
  for (const PciFunction& function : bus.functions) {
    if (pci.read_errors.empty() || (function.class_id && function.vendor_id && function.device_id)) continue;
    facts.AddError(function.Path() + ": cannot tell what this device is");
    // It is still there, so the counts must not fall.
    const auto earlier = std::ranges::find(previous, function.address, &Accelerator::identity);
    if (earlier != previous.end() && std::ranges::count(devices, function.address, &Accelerator::identity) == 0) {
      devices.insert(std::ranges::lower_bound(devices, function.address, {}, &Accelerator::identity), *earlier);
    }
  }
  std::ranges::move(FindTegraGpus(facts), std::back_inserter(devices));
  AddNvmlFacts(facts, input.settings.nvml, previous, devices);
  NameProducts(previous, devices);
  AssignLinkGroups(devices);
  return devices;
}

Value PartitionToValue(const Partition& partition) {
  return MapOfKnown({{"kind", ToString(partition.kind)},
                     {"id", partition.id},
                     {"profile", partition.profile},
                     {"pciAddress", partition.pci_address},
                     {"driver", partition.driver},
                     {"memoryBytes", ValueIfKnown(partition.memory_bytes)},
                     {"deviceNodes", partition.access.nodes},
                     {"uuid", partition.access.uuid},
                     {"unusable", ValueIfKnown(partition.access.unusable)}});
}

Value AcceleratorsToValue(const Accelerators& devices) {
  return ListValue(devices, [](const Accelerator& device) {
    const auto& compute = device.compute_capability;
    return MapOfKnown({{"kind", ToString(device.kind)},
                       {"vendor", device.vendor},
                       {"product", device.product},
                       {"integrated", device.integrated ? Value(true) : Value()},
                       {"pciAddress", device.pci_address},
                       {"vendorId", HexId(device.vendor_id)},
                       {"deviceId", device.device_id != 0 ? HexId(device.device_id) : ""},
                       {"pcieRoot", device.pcie_root},
                       {"numaNode", ValueIfKnown(device.numa_node)},
                       {"driver", device.driver},
                       {"driverVersion", device.driver_version},
                       {"memoryBytes", ValueIfKnown(device.memory_bytes)},
                       {"computeCapability", compute ? fmt::format("{}.{}", compute->major, compute->minor) : ""},
                       {"architecture", device.architecture},
                       {"linkLayer", device.link_layer},
                       {"linkGroup", device.link_group},
                       {"deviceNodes", device.access.nodes},
                       {"uuid", device.access.uuid},
                       {"unusable", ValueIfKnown(device.access.unusable)},
                       {"withheld", ValueIfKnown(device.access.withheld)},
                       {"partitions", ListValue(device.partitions, PartitionToValue)}});
  });
}

}  // namespace

std::string_view ToString(PartitionKind kind) {
  return std::to_array<std::string_view>({"mig", "compute", "sriov"}).at(static_cast<size_t>(kind));
}

constexpr ProbeSpec<Accelerators> kAcceleratorsProbe = {
    .name = "accelerators",
    .triggers = {.subsystems =
                     "accel drm kfd infiniband infiniband_verbs infiniband_mad fpga fpga_region neuron_device "
                     "vfio module",
                 .prerequisite = ProbeId::kPci,
                 .settings = SettingChanged<&ProbeSettings::nvml>},
    .may_block = true,
    .run = ProbeAccelerators,
    .to_value = AcceleratorsToValue,
};

}  // namespace assay
