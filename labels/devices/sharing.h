#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "labels/devices/catalog.h"
#include "labels/devices/family_settings.h"

// Giving one device to several claims. Nothing keeps their workloads apart: shares are only counted.
namespace assay {

constexpr int kMaxShares = 128;
// Of one family on a node, where each share is a device in a slice.
constexpr size_t kMaxSharesOfFamily = 1024;
constexpr size_t kMaxSharesOfNode = 4096;
// The attribute that every shared device has, and the capacity that counts its claims.
constexpr std::string_view kSharesName = "shares";

// The configuration's `devices.share`: how many claims can have each device at once.
using ShareCounts = FamilySettings<int>;

// Lays the keys that the field has over `counts`.
Status ReadShareCounts(const Field& field, ShareCounts& counts);
// 1 for a family that is not shared.
int SharesOf(const ShareCounts& counts, std::string_view family);
bool SharesAny(const ShareCounts& counts);

// With consumable capacity, a shared device is one that several claims can have, each with a part of its memory.
// Without, it is repeated: every device's first share comes before any second one, so that the scheduler spreads
// claims.
void ShareDevices(const ShareCounts& counts, bool consumable_capacity, std::vector<Device>& catalog);

// The name of the device that "NAME-share-N" repeats; any other name as it is.
std::string_view NameWithoutShare(std::string_view name);

}  // namespace assay
