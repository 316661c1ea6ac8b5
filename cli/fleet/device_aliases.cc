#include "cli/fleet/device_aliases.h"

#include "labels/devices/attributes.h"
#include "lib/base/wildcard_list.h"
#include "names/device_kinds.h"
#include "names/keys.h"

namespace assay::cli {

std::vector<std::string> AliasesOf(const Accelerator& card) {
  std::vector<std::string> aliases = {card.identity(), card.access.uuid, NameOfWhole(card)};
  for (const Partition& partition : card.partitions) {
    aliases.insert(aliases.end(), {partition.pci_address, partition.access.uuid});
  }
  return aliases;
}

std::vector<std::string> AliasesOf(const NetworkAdapter& card) {
  std::vector<std::string> aliases = {card.pci_address};
  for (const NetworkVirtualFunction& function : card.virtual_functions) aliases.push_back(function.pci_address);
  return aliases;
}

// The name of a partition or a share of assay's begins with that of its card.
std::vector<std::string> AliasesOf(const FleetDevice& device) {
  // A name in a slice is a DNS label.
  constexpr size_t kMaxNameBytes = 63;
  std::vector<std::string> aliases = {device.pci_address, device.uuid};
  if (device.driver != kDomain) return aliases;
  for (size_t end = device.name.size(); end != std::string::npos && end > 0; end = device.name.rfind('-', end - 1)) {
    if (end <= kMaxNameBytes) aliases.push_back(device.name.substr(0, end));
  }
  return aliases;
}

std::string_view PluginFamily(std::string_view name) {
  for (const VendorPlugin& plugin : kVendorPlugins) {
    if (MatchesAnyWildcard(Words(plugin.names), name)) return plugin.family;
  }
  return {};
}

}  // namespace assay::cli
