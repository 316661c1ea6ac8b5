#include "agent/plan/device_offer.h"

#include "agent/plan/device_files.h"
#include "allocator/state/ledger.h"
#include "lib/base/json.h"
#include "lib/base/names.h"

namespace assay {

Result<PluginFamilies> ReadPluginFamilies(const HostFs& host) {
  const std::string path = fmt::format("{}/{}", kStateDirectory, kPluginFamiliesFileName);
  const auto text = host.Read(path);
  if (!text) return text.error().not_found() ? Result<PluginFamilies>() : Failure(text.error());
  ASSAY_ASSIGN(const Value document, ParseJson(*text, path));
  if (document["version"].integer() != 1) return Invalid("{}: this release reads only version 1", path);
  return document["families"].ToStringMap();
}

std::string FormatPluginFamilies(const PluginFamilies& plugin_families) {
  return ToJson(Value::Map({{"version", 1}, {"families", plugin_families}})) + "\n";
}

void AddResourceTraces(const kube::Node& node, PluginTraces& traces) {
  for (const auto& [resource, amount] : node.status.capacity) {
    // Rules publish resources there, and those are figures and no devices.
    if (!InDomain(KeyPrefix(resource), "kubernetes.io")) traces.try_emplace(resource);
  }
}

void AddDriverTraces(const kube::ResourceSlice& slice, PluginTraces& traces) {
  if (slice.driver == kDomain) return;
  StringSet& ids = traces[slice.driver];
  for (const kube::Device& device : slice.devices) {
    for (const auto& [name, attribute] : device.attributes) {
      const auto* text = std::get_if<std::string>(&attribute);
      const bool identifies = name.ends_with("pciBusID") || name.ends_with("pciAddress") || name == "uuid";
      if (text != nullptr && identifies) ids.insert(*text);
    }
  }
}

SharedCatalog BuildDeviceCatalog(const HostFs& host, const OfferInputs& inputs, const Inventory& inventory,
                                 PluginFamilies& plugin_families) {
  const auto find_files = [&](std::vector<Device>& catalog) {
    FindDeviceFiles(host, inventory, inputs.driver_roots, catalog);
  };
  return BuildDeviceCatalog(ReadPluginTraces(host, inputs.kubelet_directory), find_files, inputs, inventory,
                            plugin_families);
}

SharedCatalog BuildDeviceCatalog(const PluginTraces& on_host,
                                 const std::function<void(std::vector<Device>&)>& find_files, const OfferInputs& inputs,
                                 const Inventory& inventory, PluginFamilies& plugin_families) {
  if (inventory.accelerators.pending() || inventory.attached.pending() || inventory.runtimes.pending()) return nullptr;
  std::vector<Device> catalog = DeviceCatalog(inventory);
  RecordPluginFamilies(catalog, inputs.in_cluster, inputs.modes, plugin_families);
  RecordPluginFamilies(catalog, on_host, inputs.modes, plugin_families);
  WithholdDevices(inventory, inputs.modes, plugin_families, catalog);
  find_files(catalog);
  ShareDevices(inputs.shares, inputs.consumable_capacity, catalog);
  return std::make_shared<const std::vector<Device>>(std::move(catalog));
}

StringMap FindPluginDevices(const HostFs& host, const OfferInputs& inputs, const std::vector<Device>& catalog,
                            const PluginFamilies& plugin_families) {
  const PluginTraces on_host = ReadPluginTraces(host, inputs.kubelet_directory);
  StringMap plugin_by_id;
  for (const PluginTraces* traces : {&inputs.in_cluster, &on_host}) {
    for (const auto& [plugin, ids] : *traces) {
      for (const std::string& id : ids) plugin_by_id.emplace(id, plugin);
    }
  }
  StringMap plugins;
  for (const Device& device : catalog) {
    const auto add_if_found = [&](const StringMap& plugin_by_key, std::string_view key) {
      const auto found = plugin_by_key.find(key);
      if (!key.empty() && found != plugin_by_key.end()) plugins.emplace(device.slice.name, Printable(found->second));
    };
    add_if_found(plugin_by_id, device.uuid);
    for (const std::string& address : device.pci_addresses) add_if_found(plugin_by_id, address);
    if (!device.withheld) continue;
    const std::string_view family = device.hardware_family;
    add_if_found(plugin_families, family);
    add_if_found(plugin_families, family.substr(0, family.find('.')));
  }
  return plugins;
}

}  // namespace assay
