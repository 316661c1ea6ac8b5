#pragma once

#include <map>
#include <string>
#include <string_view>

#include "lib/base/field.h"
#include "lib/base/names.h"
#include "names/device_kinds.h"

namespace assay {

// A setting for each family ("gpu.nvidia") or kind ("gpu"). An invalid one is kept as its error, so that it costs only
// its own devices and not the whole configuration.
template <class Setting>
using FamilySettings = std::map<std::string, Result<Setting>, std::less<>>;

// The entry for a family, or else for its kind.
template <class Map>
auto FindFamily(const Map& map, std::string_view family) {
  const auto exact = map.find(family);
  return exact != map.end() ? exact : map.find(family.substr(0, family.find('.')));
}

template <class Setting>
Result<Setting> SettingOf(const FamilySettings<Setting>& settings, std::string_view family, Setting usual) {
  const auto found = FindFamily(settings, family);
  return found == settings.end() ? Result<Setting>(usual) : found->second;
}

// Lays the keys that the field has over `settings`. `read` takes a family and its field. A key that names no family is
// an error of the whole, since nothing tells which devices it was meant for.
template <class Setting, class Read>
Status ReadFamilySettings(const Field& field, const Read& read, FamilySettings<Setting>& settings) {
  ASSAY_ASSIGN(const auto members, field.Members());
  for (const auto& [family, value] : members) {
    const auto [kind, vendor] = Cut(family, '.').value_or(std::pair<std::string_view, std::string_view>(family, "any"));
    if (!ParseDeviceKind(kind) || !IsDnsLabel(vendor)) {
      return value.Reject(fmt::format("is not a device family; write one of {}, or with a vendor as in gpu.nvidia",
                                      Join(kDeviceKindNames, ", ")));
    }
    if (value.present()) settings.insert_or_assign(family, read(family, value));
  }
  return {};
}

}  // namespace assay
