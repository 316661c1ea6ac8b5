#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "labels/devices/catalog.h"
#include "labels/devices/family_settings.h"
#include "probes/kubelet.h"

namespace assay {

enum class OfferMode : uint8_t {
  // Unless a vendor's plugin offers the family, or ever has.
  kAuto,
  kAlways,
  kNever,
};

// The configuration's `devices.offer`.
using OfferModes = FamilySettings<OfferMode>;

// Lays the keys that the field has over `modes`.
Status ReadOfferModes(const Field& field, OfferModes& modes);

// By family or kind, the plugin that it is left to.
using PluginFamilies = StringMap;

// Adds the families that others offer, and drops those that the admin has taken back with `always`.
void RecordPluginFamilies(const std::vector<Device>& catalog, const PluginTraces& others, const OfferModes& modes,
                          PluginFamilies& plugin_families);

// Fills in Device::withheld.
void WithholdDevices(const Inventory& inventory, const OfferModes& modes, const PluginFamilies& plugin_families,
                     std::vector<Device>& catalog);

// Fails if the runtime is known to start containers without their CDI devices.
Status CheckCdi(const Inventory& inventory);

std::vector<kube::Device> OfferedOf(const std::vector<Device>& catalog);

// On a Node with devices that it leaves to others or cannot hand out: {"v":1,"skipped":{"gpu.nvidia":"the reason"}}.
constexpr std::string_view kDevicesAnnotation = "assay.node/devices";

// By family, why it is withheld, unless the admin has said `never`.
StringMap SkippedFamilies(const std::vector<Device>& catalog, const OfferModes& modes);
Result<StringMap> ParseSkippedFamilies(std::string_view text);

}  // namespace assay
