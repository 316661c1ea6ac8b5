#include "probes/network/network.h"

#include <algorithm>
#include <map>

#include "probes/fact_values.h"
#include "probes/sysfs_reader.h"

namespace assay {
namespace {

constexpr std::string_view kInterfacesDirectory = "/sys/class/net";

bool IsNetworkController(const PciFunction& function) {
  constexpr unsigned kNetworkBaseClass = 0x02;
  constexpr uint16_t kOldInfiniBandClass = 0x0C06;
  const unsigned class_id = function.class_id.value_or(0);
  return class_id >> 8U == kNetworkBaseClass || class_id == kOldInfiniBandClass;
}

// In switchdev mode each virtual function has an interface on the physical one, which CNI plugins rename for its pod.
bool IsRepresentor(const HostFs& host, const std::string& directory) {
  const std::string port = host.Attribute(directory + "/phys_port_name").value_or("");
  return MatchesWildcard("*vf*", port) || MatchesWildcard("*sf*", port);
}

// The last PCI function in a path of sysfs: virtio's interfaces are a step below theirs.
std::string NearestPciAddress(std::string_view path) {
  while (path.starts_with("/sys/") && !IsPciAddress(BaseName(path))) path = DirName(path);
  return IsPciAddress(BaseName(path)) ? std::string(BaseName(path)) : "";
}

// Finds the adapters on the PCI bus, and then gives each interface to its adapter.
class AdapterFinder {
 public:
  AdapterFinder(const SysfsReader& facts, const PciBus& bus)
      : facts_(facts), bus_(bus), only_node_(OnlyNumaNode(facts)) {}

  NetworkAdapters Find() && {
    for (const PciFunction& function : bus_.functions) {
      if (IsNetworkController(function)) AddFunction(function);
    }
    for (const std::string& name : facts_.Entries(kInterfacesDirectory)) AddInterface(name);
    NetworkAdapters adapters;
    for (auto& [address, adapter] : by_address_) adapters.push_back(std::move(adapter));
    std::ranges::move(others_, std::back_inserter(adapters));
    return adapters;
  }

 private:
  void AddFunction(const PciFunction& function) {
    PciAttachment attachment = ReadPciAttachment(facts_, function);
    // A virtual function's address is above its parent's.
    if (const auto parent = by_address_.find(attachment.parent); parent != by_address_.end()) {
      parent->second.virtual_functions.push_back({function.address, std::move(attachment.driver)});
      virtual_functions_.insert(function.address);
      return;
    }
    by_address_[function.address] = {.pci_address = function.address,
                                     .ids = fmt::format("{}:{}", HexId(function.vendor_id), HexId(function.device_id)),
                                     .numa_node = attachment.numa_node ? attachment.numa_node : only_node_,
                                     .driver = attachment.driver,
                                     .driver_version = VersionOf(attachment.driver)};
  }

  // Pods' interfaces come and go during the scan, so one that cannot be read is no error.
  void AddInterface(const std::string& name) {
    const HostFs& host = facts_.host();
    const std::string directory = fmt::format("{}/{}", kInterfacesDirectory, name);
    const std::string device = directory + "/device";
    if (!host.Exists(device) || IsRepresentor(host, directory)) return;
    const std::string address = NearestPciAddress(host.Resolve(device).value_or(""));
    if (virtual_functions_.contains(address)) return;
    if (const auto adapter = by_address_.find(address); adapter != by_address_.end()) {
      adapter->second.interfaces.push_back(name);
      return;
    }
    const std::string driver(BaseName(host.ReadLink(device + "/driver").value_or("")));
    others_.push_back(
        {.numa_node = only_node_, .driver = driver, .driver_version = VersionOf(driver), .interfaces = {name}});
  }

  std::string VersionOf(const std::string& driver) {
    if (driver.empty()) return "";
    const auto [entry, is_new] = versions_.try_emplace(driver);
    if (is_new) entry->second = facts_.Line(fmt::format("/sys/module/{}/version", driver));
    return entry->second;
  }

  const SysfsReader& facts_;
  const PciBus& bus_;
  const std::optional<int> only_node_;
  std::map<std::string, NetworkAdapter> by_address_;
  NetworkAdapters others_;
  StringSet virtual_functions_;
  StringMap versions_;
};

}  // namespace

Probed<NetworkAdapters> ProbeNetwork(const HostFs& host, const Probed<PciBus>& pci) {
  Probed<NetworkAdapters> network;
  if (pci.pending()) return network;
  if (pci.failure) {
    network.Update(Unavailable("the PCI bus is unknown: {}", pci.failure->message));
    return network;
  }
  // A function whose class could not be read may be an adapter.
  ReadErrors read_errors;
  if (!pci.read_errors.empty()) read_errors.emplace_back("some PCI functions could not be read");
  const SysfsReader facts(host, read_errors);
  const PciBus no_bus;
  NetworkAdapters adapters = AdapterFinder(facts, pci.value ? *pci.value : no_bus).Find();
  network.Update(std::move(adapters), read_errors);
  return network;
}

Value ToValue(const NetworkAdapter& adapter) {
  const auto function_value = [](const NetworkVirtualFunction& function) {
    return MapOfKnown({{"pciAddress", function.pci_address}, {"driver", function.driver}});
  };
  return MapOfKnown({{"pciAddress", adapter.pci_address},
                     {"ids", adapter.ids},
                     {"numaNode", ValueIfKnown(adapter.numa_node)},
                     {"driver", adapter.driver},
                     {"driverVersion", adapter.driver_version},
                     {"interfaces", adapter.interfaces},
                     {"virtualFunctions", ListValue(adapter.virtual_functions, function_value)}});
}

}  // namespace assay
