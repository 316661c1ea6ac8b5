#include "labels/devices/offer.h"

#include <algorithm>
#include <climits>

#include "labels/desired.h"
#include "lib/base/json.h"
#include "lib/base/wildcard_list.h"

namespace assay {
namespace {

Result<OfferMode> ModeOf(const OfferModes& modes, std::string_view family) {
  return SettingOf(modes, family, OfferMode::kAuto);
}

Result<OfferMode> ReadOfferMode(std::string_view /*family*/, const Field& field) {
  OfferMode mode = OfferMode::kAuto;
  ASSAY_TRY(field.ReadChoice(
      mode, {{"auto", OfferMode::kAuto}, {"always", OfferMode::kAlways}, {"never", OfferMode::kNever}}));
  return mode;
}

// /var/run is a link to /run.
bool IsOwnCdiDirectory(const std::string& directory) {
  const std::string_view path = Trim(directory, "/");
  return path == Trim(kCdiDirectory, "/") || path == "run/cdi";
}

bool IsAmong(const Device& device, const StringSet& ids) {
  return (!device.uuid.empty() && ids.contains(device.uuid)) ||
         std::ranges::any_of(device.pci_addresses,
                             [&ids](const std::string& address) { return ids.contains(address); });
}

}  // namespace

Status ReadOfferModes(const Field& field, OfferModes& modes) { return ReadFamilySettings(field, ReadOfferMode, modes); }

void RecordPluginFamilies(const std::vector<Device>& catalog, const PluginTraces& others, const OfferModes& modes,
                          PluginFamilies& plugin_families) {
  for (const auto& [name, ids] : others) {
    if (name.starts_with(kDomain)) continue;
    for (const VendorPlugin& plugin : kVendorPlugins) {
      if (MatchesAnyWildcard(Words(plugin.names), name)) plugin_families.emplace(plugin.family, name);
    }
    // An admin can call a plugin's resource anything, but its devices give it away.
    for (const Device& device : catalog) {
      if (IsAmong(device, ids)) plugin_families.emplace(device.hardware_family, name);
    }
  }
  std::erase_if(plugin_families,
                [&modes](const auto& entry) { return ModeOf(modes, entry.first) == OfferMode::kAlways; });
}

Status CheckCdi(const Inventory& inventory) {
  const std::optional<Runtime>& runtime = inventory.runtimes.value;
  if (!runtime) return {};
  const std::string_view version = runtime->version;
  if (runtime->name == kContainerd && version.starts_with("1.7.")) {
    const std::string_view patch = version.substr(4, version.find_first_not_of("0123456789", 4) - 4);
    if (ParseInteger<int>(patch).value_or(INT_MAX) < 13)
      return Invalid("containerd cannot read CDI 0.6.0 before 1.7.13; upgrade it");
  }
  if (!runtime->cdi.value_or(true)) {
    return Invalid("CDI is off in the container runtime; set enable_cdi = true in containerd");
  }
  if (runtime->cdi_directories && std::ranges::none_of(*runtime->cdi_directories, IsOwnCdiDirectory)) {
    return Invalid("the container runtime does not read {0}; add {0} to its cdi_spec_dirs", kCdiDirectory);
  }
  return {};
}

void WithholdDevices(const Inventory& inventory, const OfferModes& modes, const PluginFamilies& plugin_families,
                     std::vector<Device>& catalog) {
  // Files alone can be stale, so only a running runtime's answer withholds devices.
  const bool running = inventory.runtimes.value && inventory.runtimes.value->running;
  const Status cdi = running ? CheckCdi(inventory) : Status();
  for (Device& device : catalog) {
    const Result<OfferMode> mode = ModeOf(modes, device.family);
    const auto plugin = FindFamily(plugin_families, device.hardware_family);
    if (!mode) {
      device.withheld = mode.error().message;
    } else if (mode == OfferMode::kNever) {
      device.withheld = fmt::format("devices.offer is never for {}", device.family);
    } else if (mode == OfferMode::kAuto && plugin != plugin_families.end()) {
      device.withheld = fmt::format(
          "another plugin offers them, or has done so ({}); once it is gone for good, set {} "
          "to always in devices.offer",
          Printable(plugin->second), plugin->first);
    } else if (!cdi) {
      device.withheld = cdi.error().message;
    }
  }
}

std::vector<kube::Device> OfferedOf(const std::vector<Device>& catalog) {
  std::vector<kube::Device> offered;
  for (const Device& device : catalog) {
    if (!device.withheld) offered.push_back(device.slice);
  }
  return offered;
}

StringMap SkippedFamilies(const std::vector<Device>& catalog, const OfferModes& modes) {
  StringMap skipped;
  for (const Device& device : catalog) {
    if (!device.withheld || ModeOf(modes, device.family) == OfferMode::kNever) continue;
    skipped.emplace(device.family, *device.withheld);
  }
  return skipped;
}

Result<StringMap> ParseSkippedFamilies(std::string_view text) {
  ASSAY_ASSIGN(const Value document, ParseJson(text, kDevicesAnnotation));
  if (document["v"].integer() != 1) return Invalid("{}: is from a later release", kDevicesAnnotation);
  return document["skipped"].ToStringMap();
}

}  // namespace assay
