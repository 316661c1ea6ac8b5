#include <algorithm>

#include "lib/base/hash.h"
#include "lib/base/wildcard_list.h"
#include "probes/devices/device_nodes.h"
#include "probes/fact_values.h"
#include "probes/machine.h"

namespace assay {
namespace {

constexpr std::string_view kUsbDevices = "/sys/bus/usb/devices";

bool Admits(const std::vector<std::string>& patterns, std::string_view text) {
  return patterns.empty() || MatchesAnyWildcard(patterns, text);
}

std::string ShortHash(std::string_view text) { return StableHash(text).substr(8); }

// Finds the devices that each sort of declaration matches, and the VFIO groups.
class AttachedFinder {
 public:
  AttachedFinder(const SysfsReader& facts, const PciBus& bus) : facts_(facts), bus_(bus) {}

  AttachedDevices operator()(const PathMatch& match) const {
    AttachedDevices devices;
    const bool is_pattern = match.pattern.find('*') != std::string::npos;
    const std::string_view directory = DirName(match.pattern);
    const std::string pattern(BaseName(match.pattern));
    for (const std::string& name : is_pattern ? facts_.Entries(directory) : std::vector{pattern}) {
      const std::string path = fmt::format("{}/{}", directory, name);
      const auto node = MatchesWildcard(pattern, name) ? ResolveDeviceNode(facts_.host(), path) : std::nullopt;
      if (!node) continue;
      devices.push_back({.id = is_pattern ? ShortHash(path) : "",
                         .path = path,
                         .container_path = match.container_path.empty() ? path : match.container_path,
                         .access = {.nodes = {*node}}});
    }
    return devices;
  }

  AttachedDevices operator()(const PciMatch& match) const {
    AttachedDevices devices;
    std::optional<bool> records_drivers;
    for (const PciFunction& function : bus_.functions) {
      if (!Admits(match.vendors, HexId(function.vendor_id)) || !Admits(match.devices, HexId(function.device_id)) ||
          !Admits(match.classes, HexId(function.class_id)) || !Admits(match.addresses, function.address)) {
        continue;
      }
      AttachedDevice device = Describe(function);
      if (!Admits(match.drivers, device.driver)) continue;
      if (IsVfioDriver(device.driver)) {
        DescribeVfioGroup(facts_, function, device);
      } else if (!device.driver.empty()) {
        device.access.nodes = NodesBelow(facts_, function.Path());
      } else {
        if (!records_drivers) records_drivers = RecordsDrivers(facts_.host(), bus_);
        if (*records_drivers) device.access.unusable = "no driver is bound";
      }
      devices.push_back(std::move(device));
    }
    return devices;
  }

  AttachedDevices operator()(const UsbMatch& match) const {
    AttachedDevices devices;
    for (const std::string& port : facts_.Entries(kUsbDevices)) {
      if (!IsUsbPort(port)) continue;
      const std::string directory = fmt::format("{}/{}", kUsbDevices, port);
      AttachedDevice device{.usb_port = port,
                            .vendor_id = facts_.Line(directory + "/idVendor"),
                            .device_id = facts_.Line(directory + "/idProduct")};
      if (!Admits(match.vendors, device.vendor_id) || !Admits(match.products, device.device_id)) continue;
      const std::string serial = facts_.host().Attribute(directory + "/serial").value_or("");
      if (!Admits(match.serials, serial)) continue;
      device.id = ShortHash(serial.empty() ? port : serial);
      device.access.nodes = NodesBelow(facts_, directory);
      devices.push_back(std::move(device));
    }
    // Cheap devices all have one serial number, so only the port tells them apart.
    std::map<std::string, int> uses;
    for (const AttachedDevice& device : devices) ++uses[device.id];
    for (AttachedDevice& device : devices) {
      if (uses[device.id] > 1) device.id = ShortHash(device.usb_port);
    }
    return devices;
  }

  AttachedDevices VfioGroups() const {
    AttachedDevices devices;
    if (!HasVfio(facts_.host())) return devices;
    StringSet grouped;
    for (const PciFunction& function : bus_.functions) {
      if (grouped.contains(function.address) || !IsVfioDriver(facts_.LinkName(function.Path("driver")))) continue;
      AttachedDevice& device = devices.emplace_back(Describe(function));
      DescribeVfioGroup(facts_, function, device);
      grouped.insert(device.pci_addresses.begin(), device.pci_addresses.end());
    }
    return devices;
  }

 private:
  AttachedDevice Describe(const PciFunction& function) const {
    PciAttachment attachment = ReadPciAttachment(facts_, function);
    return {.id = PciAddressAsLabel(function.address),
            .pci_addresses = {function.address},
            .parent_address = std::move(attachment.parent),
            .vendor_id = HexId(function.vendor_id),
            .device_id = HexId(function.device_id),
            .class_id = HexId(function.class_id),
            .pcie_root = std::move(attachment.root),
            .numa_node = attachment.numa_node ? attachment.numa_node : OnlyNumaNode(facts_),
            .driver = std::move(attachment.driver)};
  }

  const SysfsReader& facts_;
  const PciBus& bus_;
};

Result<AttachedDevices> ProbeAttached(const ProbeInput& input, ReadErrors& read_errors) {
  const Probed<PciBus>& pci = input.inventory.pci;
  if (pci.failure) return Unavailable("the PCI bus is unknown: {}", pci.failure->message);
  const SysfsReader facts(input.host, read_errors);
  const PciBus no_bus;
  const AttachedFinder finder(facts, pci.value ? *pci.value : no_bus);
  AttachedDevices devices;
  int room = kMaxDeclaredDevices;
  for (const Declaration& declaration : input.settings.declared) {
    for (AttachedDevice& device : std::visit(finder, declaration.match)) {
      if (declaration.count > room) {
        facts.AddError(
            fmt::format("devices.declared: {} is cut short, since a node offers at most {} declared devices; "
                        "lower a count or narrow a match",
                        declaration.name, kMaxDeclaredDevices));
        break;
      }
      room -= declaration.count;
      device.declaration = declaration.name;
      device.count = declaration.count;
      devices.push_back(std::move(device));
    }
  }
  std::ranges::move(finder.VfioGroups(), std::back_inserter(devices));
  return devices;
}

Value AttachedToValue(const AttachedDevices& devices) {
  return ListValue(devices, [](const AttachedDevice& device) {
    return MapOfKnown({{"declaration", device.declaration},
                       {"pciAddresses", device.pci_addresses},
                       {"usbPort", device.usb_port},
                       {"path", device.path},
                       {"numaNode", ValueIfKnown(device.numa_node)},
                       {"driver", device.driver},
                       {"deviceNodes", device.access.nodes},
                       {"unusable", ValueIfKnown(device.access.unusable)}});
  });
}

}  // namespace

constexpr ProbeSpec<AttachedDevices> kAttachedProbe = {
    .name = "attached",
    .triggers = {.subsystems = "block drm hidraw input misc sound tty usb vfio video4linux",
                 .prerequisite = ProbeId::kPci,
                 .settings = SettingChanged<&ProbeSettings::declared>},
    // The accelerators tell whether a declared device is a GPU that a vendor's plugin may offer too.
    .runs_with = ProbeId::kAccelerators,
    .run = ProbeAttached,
    .to_value = AttachedToValue,
};

}  // namespace assay
