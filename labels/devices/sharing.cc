#include "labels/devices/sharing.h"

#include <algorithm>

#include "lib/base/quantity.h"

namespace assay {
namespace {

constexpr std::string_view kShareInfix = "-share-";
constexpr size_t kMaxDeviceName = 63;

Result<int> ReadShareCount(std::string_view family, const Field& field) {
  int count = 1;
  ASSAY_TRY(field.Read(count, 1, kMaxShares));
  if (count > 1 && family.starts_with(ToString(DeviceKind::kVfio))) {
    return field.Reject("must be 1, since only one process can open a VFIO group");
  }
  return count;
}

// The first share keeps the device's name, so that a claim from before it was shared keeps it.
Device ShareOf(Device device, int number) {
  if (number > 0) device.slice.name += fmt::format("{}{}", kShareInfix, number);
  for (std::string& path : device.hardware_paths) path += fmt::format("/share-{}", number);
  return device;
}

// A claim that asks for no amount gets an equal part of the memory.
void MakeConsumable(int count, kube::Device& device) {
  device.shared = true;
  device.capacities[std::string(kSharesName)] = std::to_string(count);
  const auto bytes = ParseWholeQuantity(kube::ValueOf(device.capacities, "memory"));
  if (!bytes) return;
  const int64_t mib = *bytes / static_cast<int64_t>(kMiB);
  device.default_requests["memory"] = fmt::format("{}Mi", std::max<int64_t>(mib / count, 1));
}

struct ShareTotals {
  std::map<std::string, size_t> by_family;
  // Without the families that are over their own limit.
  size_t of_node = 0;
};

ShareTotals CountShares(const ShareCounts& counts, const std::vector<Device>& catalog) {
  ShareTotals totals;
  for (const Device& device : catalog) {
    const int count = SharesOf(counts, device.family);
    if (count > 1) totals.by_family[device.family] += static_cast<size_t>(count);
  }
  for (const auto& [family, shares] : totals.by_family) {
    if (shares <= kMaxSharesOfFamily) totals.of_node += shares;
  }
  return totals;
}

Status CheckRepeatable(const Device& device, int count, const ShareTotals& totals) {
  if (totals.by_family.at(device.family) > kMaxSharesOfFamily) {
    return Invalid("devices.share makes more than {} shares of {}; lower it", kMaxSharesOfFamily, device.family);
  }
  if (totals.of_node > kMaxSharesOfNode) {
    return Invalid("devices.share makes more than {} shares on the node; lower it", kMaxSharesOfNode);
  }
  if (ShareOf(device, count - 1).slice.name.size() > kMaxDeviceName) {
    return Invalid("the name {} leaves no room to number its shares; shorten it, or use its count", device.slice.name);
  }
  return {};
}

}  // namespace

Status ReadShareCounts(const Field& field, ShareCounts& counts) {
  return ReadFamilySettings(field, ReadShareCount, counts);
}

int SharesOf(const ShareCounts& counts, std::string_view family) { return SettingOf(counts, family, 1).value_or(1); }

bool SharesAny(const ShareCounts& counts) {
  return std::ranges::any_of(counts, [](const auto& entry) { return entry.second.value_or(1) > 1; });
}

void ShareDevices(const ShareCounts& counts, bool consumable_capacity, std::vector<Device>& catalog) {
  if (counts.empty()) return;
  const ShareTotals totals = CountShares(counts, catalog);
  // By the number of the share.
  std::map<int, std::vector<Device>> later_shares;
  for (Device& device : catalog) {
    const Result<int> count = SettingOf(counts, device.family, 1);
    if (count == 1) continue;
    const Status allowed = count.and_then(
        [&](int valid) { return consumable_capacity ? Status() : CheckRepeatable(device, valid, totals); });
    if (!allowed) {
      if (!device.withheld) device.withheld = allowed.error().message;
      continue;
    }
    device.slice.attributes[std::string(kSharesName)] = int64_t{*count};
    if (consumable_capacity) {
      MakeConsumable(*count, device.slice);
    } else {
      for (int number = 1; number < *count; ++number) later_shares[number].push_back(ShareOf(device, number));
    }
    device = ShareOf(std::move(device), 0);
  }
  for (auto& [number, shares] : later_shares) std::ranges::move(shares, std::back_inserter(catalog));
}

std::string_view NameWithoutShare(std::string_view name) {
  const size_t infix = name.rfind(kShareInfix);
  const bool is_share =
      infix != std::string_view::npos && ParseInteger<int>(name.substr(infix + kShareInfix.size())) > 0;
  return is_share ? name.substr(0, infix) : name;
}

}  // namespace assay
