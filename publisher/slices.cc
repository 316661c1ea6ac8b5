#include "publisher/slices.h"

#include <algorithm>

#include "lib/base/hash.h"
#include "lib/base/quantity.h"

namespace assay {
namespace {

constexpr size_t kMaxDevicesPerSlice = 128;
// From Kubernetes 1.35.
constexpr size_t kMaxDevicesWithTaints = 64;

bool HasRoomFor(const kube::ResourceSlice& slice, const kube::Device& device) {
  // The scheduler of Kubernetes 1.34 checks any device's capacity against that of the first in its slice.
  if (device.shared || slice.devices.front().shared) return false;
  const auto is_tainted = [](const kube::Device& each) { return !each.taints.empty(); };
  const bool has_taints = is_tainted(device) || std::ranges::any_of(slice.devices, is_tainted);
  return slice.devices.size() < (has_taints ? kMaxDevicesWithTaints : kMaxDevicesPerSlice);
}

std::string SliceName(const std::string& node, size_t index) {
  constexpr size_t kRoomForNode = 220;
  const std::string stem =
      node.size() <= kRoomForNode
          ? node
          : fmt::format("{}-{}", Trim(std::string_view(node).substr(0, kRoomForNode - 17), ".-"), StableHash(node));
  return fmt::format("{}-{}-{}", stem, kDomain, index);
}

std::string OwnerNodeUid(const kube::ResourceSlice& slice) {
  const kube::OwnerReference* node = slice.FindOwner("Node");
  return node != nullptr ? node->uid : "";
}

bool SameDevice(const kube::Device& a, const kube::Device& b) {
  return a.name == b.name && a.attributes == b.attributes && a.shared == b.shared && a.taints == b.taints &&
         std::ranges::equal(a.capacities, b.capacities, [](const auto& x, const auto& y) {
           return x.first == y.first && SameQuantity(x.second, y.second);
         });
}

}  // namespace

std::vector<kube::ResourceSlice> MakeSlices(const std::string& node, const std::string& node_uid,
                                            const std::vector<kube::Device>& devices) {
  std::vector<kube::ResourceSlice> slices;
  for (const kube::Device& device : devices) {
    if (slices.empty() || !HasRoomFor(slices.back(), device)) {
      slices.push_back({{.name = SliceName(node, slices.size())}, std::string(kDomain), node});
    }
    slices.back().devices.push_back(device);
  }
  for (kube::ResourceSlice& slice : slices) {
    slice.pool = {.name = node, .resource_slice_count = std::ssize(slices)};
    if (!node_uid.empty()) slice.owner_references = {{"Node", node_uid}};
  }
  return slices;
}

const kube::ResourceSlice* FindSlice(const std::vector<kube::ResourceSlice>& pool, const std::string& name) {
  const auto found = std::ranges::find(pool, name, &kube::ResourceSlice::name);
  return found == pool.end() ? nullptr : &*found;
}

bool SamePool(const std::vector<kube::ResourceSlice>& published, const std::vector<kube::ResourceSlice>& wanted) {
  const auto is_published = [&published](const kube::ResourceSlice& slice) {
    const kube::ResourceSlice* stored = FindSlice(published, slice.name);
    return stored != nullptr && stored->pool.generation == published.front().pool.generation &&
           stored->pool.resource_slice_count == slice.pool.resource_slice_count &&
           OwnerNodeUid(*stored) == OwnerNodeUid(slice) &&
           std::ranges::equal(stored->devices, slice.devices, SameDevice);
  };
  return published.size() == wanted.size() && std::ranges::all_of(wanted, is_published);
}

std::vector<kube::Device> CoreDevicesIn(const std::vector<kube::ResourceSlice>& pool) {
  std::vector<kube::Device> devices;
  for (const kube::ResourceSlice& slice : pool) {
    std::ranges::copy_if(slice.devices, std::back_inserter(devices),
                         [](const kube::Device& device) { return device.name.starts_with(kCoresDevicePrefix); });
  }
  std::ranges::sort(devices, {}, [](const kube::Device& device) { return std::pair(device.name.size(), device.name); });
  return devices;
}

kube::Collection SlicesOf(const std::string& node) {
  return kube::ResourceSlices().WithFields(fmt::format("spec.driver={}", kDomain)).OnNode(node);
}

Result<kube::Device> TryOutDevice(kube::Client& client, const std::string& node, const kube::Device& device) {
  kube::ResourceSlice slice = MakeSlices(node, "", {device}).front();
  slice.name += "-trial";
  ASSAY_ASSIGN(const Value stored, client.Call({.verb = kube::Verb::kCreate,
                                                .collection = SlicesOf(node),
                                                .query = {{"dryRun", "All"}},
                                                .body = ToValue(slice),
                                                .timeout = std::chrono::seconds(5)}));
  const kube::ResourceSlice answer = kube::ParseResourceSlice(stored);
  return answer.devices.empty() ? kube::Device() : answer.devices.front();
}

std::vector<std::string> DescribePoolChange(const std::vector<kube::ResourceSlice>& published,
                                            const std::vector<kube::ResourceSlice>& wanted) {
  std::vector<std::string> lines;
  if (SamePool(published, wanted)) return lines;
  const auto add = [&lines](char sign, const kube::ResourceSlice& slice) {
    lines.push_back(fmt::format("{} slice {} (devices: {})", sign, slice.name, slice.devices.size()));
  };
  for (const kube::ResourceSlice& slice : wanted) add(FindSlice(published, slice.name) != nullptr ? '~' : '+', slice);
  for (const kube::ResourceSlice& slice : published) {
    if (FindSlice(wanted, slice.name) == nullptr) add('-', slice);
  }
  return lines;
}

Result<std::vector<std::string>> PublishSlices(kube::Client& client, const std::string& node,
                                               std::vector<kube::ResourceSlice> wanted) {
  const kube::Collection collection = SlicesOf(node);
  ASSAY_ASSIGN(const std::vector<kube::ResourceSlice> published, client.ListAll(collection, kube::ParseResourceSlice));
  std::vector<std::string> writes = DescribePoolChange(published, wanted);
  if (writes.empty()) return writes;

  int64_t generation = 0;
  for (const kube::ResourceSlice& slice : published) generation = std::max(generation, slice.pool.generation);
  for (kube::ResourceSlice& slice : wanted) {
    slice.pool.generation = generation + 1;
    const kube::ResourceSlice* existing = FindSlice(published, slice.name);
    if (existing == nullptr) {
      ASSAY_TRY(client.Create(collection, ToValue(slice)));
    } else {
      slice.resource_version = existing->resource_version;
      const auto updated = client.Call(
          {.verb = kube::Verb::kUpdate, .collection = collection, .name = slice.name, .body = ToValue(slice)});
      // Deleted since the list: a race like any other, and no sign that the API is missing.
      if (!updated && updated.error().not_found()) return Fail(Error::Kind::kConflict, "{}", updated.error().message);
      ASSAY_TRY(updated);
    }
  }
  for (const kube::ResourceSlice& slice : published) {
    if (FindSlice(wanted, slice.name) != nullptr) continue;
    const auto deleted = client.Call({.verb = kube::Verb::kDelete, .collection = collection, .name = slice.name});
    if (!deleted && !deleted.error().not_found()) return Failure(deleted.error());
  }
  return writes;
}

}  // namespace assay
