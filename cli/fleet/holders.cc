#include "cli/fleet/holders.h"

#include <algorithm>

#include "cli/cluster.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "names/device_kinds.h"
#include "names/keys.h"

namespace assay::cli {
namespace {

// Longer than any real UID. That of a pod is copied for each of its NUMA nodes.
constexpr size_t kMaxPodUidBytes = 64;

// Drivers may put their domain before an attribute's name.
const kube::DeviceAttribute* FindAttribute(const kube::Device& device, std::initializer_list<std::string_view> names) {
  for (const std::string_view wanted : names) {
    for (const auto& [name, attribute] : device.attributes) {
      if (name.ends_with(wanted) && BaseName(name) == wanted) return &attribute;
    }
  }
  return nullptr;
}

std::string TextAttribute(const kube::Device& device, std::initializer_list<std::string_view> names) {
  const auto* text = std::get_if<std::string>(FindAttribute(device, names));
  return text != nullptr ? *text : "";
}

FleetDevice SummarizeDevice(const std::string& driver, const kube::Device& device) {
  FleetDevice summary{.driver = driver,
                      .name = device.name,
                      .kind = driver == kDomain ? TextAttribute(device, {"kind"}) : driver,
                      .pci_address = Lower(TextAttribute(device, {"parentAddress", "pciAddress", "pciBusID"})),
                      .uuid = TextAttribute(device, {"parentUUID", "uuid"})};
  const auto* numa_node = std::get_if<int64_t>(FindAttribute(device, {"numaNode", "numa"}));
  if (numa_node != nullptr && *numa_node >= 0 && *numa_node < kMaxCores)
    summary.numa_node = static_cast<int>(*numa_node);
  for (const kube::Taint& taint : device.taints) {
    if (taint.effect != "None") summary.taint = taint.key + "=" + taint.value;
  }
  return summary;
}

// 1 for "cores-numa-1" and "cores-numa-1-isolated".
std::optional<int> NumaNodeOfCoresDevice(std::string_view driver, std::string_view device) {
  if (driver != kDomain || !device.starts_with(kCoresDevicePrefix)) return std::nullopt;
  device.remove_prefix(kCoresDevicePrefix.size());
  return ParseInteger<int>(device.substr(0, device.find('-')));
}

void AddPodCores(const CoreMap& map, const CoreCounts& counts, const CoreHolder& pod,
                 std::vector<CoreHolder>& holders) {
  const size_t first = holders.size();
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0) continue;
    const CoreGroup& group = map.groups[i];
    if (holders.size() == first || holders.back().numa_node != group.numa_node) {
      holders.push_back({pod.name, false, group.numa_node, 0, pod.required, pod.pod_uid});
    }
    holders.back().cores += counts[i];
  }
}

}  // namespace

Status HolderIndex::ReadSlices(const std::optional<StringSet>& nodes, bool one_by_one, bool whole) {
  const auto add = [&](const Value& object) {
    kube::ResourceSlice slice = kube::ParseResourceSlice(object);
    if (!slice.node_name.empty() && (!nodes || nodes->contains(slice.node_name))) AddSlice(std::move(slice), whole);
  };
  Status listed;
  if (one_by_one) {
    for (const std::string& node : *nodes) {
      if (listed) listed = client_.ListRestarting(kube::ResourceSlices().OnNode(node), [] {}, add);
    }
  } else {
    listed = client_.ListRestarting(kube::ResourceSlices(), [] {}, add);
  }
  return listed || listed.error().not_found() ? Status() : listed;
}

void HolderIndex::AddSlice(kube::ResourceSlice slice, bool whole) {
  NodePools& node = by_node_[slice.node_name];
  if (node.over_limit || !node.seen.insert(slice.name).second) return;
  node.devices += slice.devices.size();
  if (node.seen.size() > kMaxSlices || node.devices > kMaxDevices) {
    LogWarning("{} has more than the limit of {} ResourceSlices or {} devices; the rest are skipped", slice.node_name,
               kMaxSlices, kMaxDevices);
    node.over_limit = true;
    return;
  }
  // As for the scheduler, only a pool's latest generation counts.
  Pool& pool = node.pools[{slice.driver, slice.pool.name}];
  if (slice.pool.generation > pool.generation) pool = {slice.pool.generation};
  for (const kube::Device& device : slice.devices) {
    if (slice.pool.generation == pool.generation && !NumaNodeOfCoresDevice(slice.driver, device.name)) {
      pool.devices.push_back(SummarizeDevice(slice.driver, device));
    }
  }
  if (!whole) return;
  slice.annotations.clear();
  const std::string name = slice.name;
  node.slices.emplace(name, std::move(slice));
}

void HolderIndex::ReadClaims(const Status& slices) {
  const auto add = [this](const Value& object) { AddClaim(kube::ParseResourceClaim(object)); };
  const Status listed =
      slices ? client_.ListRestarting(kube::ResourceClaims(), [this] { allocations_.clear(); }, add) : slices;
  has_claims_ = listed || listed.error().not_found();
  if (!has_claims_) LogWarning("who holds which device is unknown: {}", WithRoleHint(listed.error()).message);
}

void HolderIndex::AddClaim(const kube::ResourceClaim& claim) {
  if (!claim.allocation) return;
  DeviceHolder holder{claim.key()};
  for (const kube::ResourceClaimConsumer& consumer : claim.reserved_for) {
    if (consumer.resource == "pods") holder.pods.push_back(consumer.name);
  }
  for (const kube::DeviceAllocationResult& result : claim.allocation->results) {
    if (result.admin_access) continue;
    const int64_t cores = ParseWholeQuantity(kube::ValueOf(result.consumed_capacity, kCoresCapacity)).value_or(0);
    allocations_[{result.driver, result.pool}].push_back(
        {result.device, holder, static_cast<int>(std::clamp<int64_t>(cores, 0, kMaxCores))});
  }
}

void HolderIndex::AddPool(const PoolKey& key, std::vector<FleetDevice> devices, FleetNode& node) const {
  const std::string& driver = key.first;
  if (const auto allocations = allocations_.find(key); allocations != allocations_.end()) {
    std::map<std::string, size_t> positions;
    for (size_t i = 0; i < devices.size(); ++i) positions.emplace(devices[i].name, i);
    for (const Allocation& allocation : allocations->second) {
      const std::string& name = allocation.device;
      if (const auto numa_node = NumaNodeOfCoresDevice(driver, name)) {
        node.core_holders.push_back({.name = allocation.holder.claim,
                                     .is_claim = true,
                                     .numa_node = *numa_node,
                                     .cores = allocation.cores,
                                     .pods = allocation.holder.pods});
        continue;
      }
      const auto [position, is_withdrawn] = positions.emplace(name, devices.size());
      if (is_withdrawn) {
        const std::string prefix = name.substr(0, name.find('-'));
        const std::string own_kind = ParseDeviceKind(prefix) ? prefix : std::string(ToString(DeviceKind::kDeclared));
        devices.push_back(
            {.driver = driver, .name = name, .kind = driver == kDomain ? own_kind : driver, .offered = false});
      }
      devices[position->second].holders.push_back(allocation.holder);
    }
  }
  std::ranges::move(devices, std::back_inserter(node.devices));
}

void HolderIndex::AddHolders(HoldingPods& pods, FleetNode& node) {
  NodePools& own = by_node_[node.node.name];
  // A claim may hold a device of a pool that has no slice left.
  own.pools.try_emplace({std::string(kDomain), node.node.name});
  for (auto& [key, pool] : own.pools) AddPool(key, std::move(pool.devices), node);
  own.pools.clear();

  if (auto resources = pods.plugin_resources.extract(node.node.name))
    node.plugin_resources = std::move(resources.mapped());
  node.holders_known = has_claims_ && !own.over_limit && (pods.has_plugin_holders || node.plugin_resources.empty());
  if (!node.cores) return;
  for (const auto& [uid, allocation] : node.cores->pods) {
    CoreHolder pod{.name = kube::ValueOf(pods.names, uid), .pod_uid = std::string(Truncate(uid, kMaxPodUidBytes))};
    if (pod.name.empty()) pod.name = pod.pod_uid;
    AddPodCores(node.cores->map, allocation.required, pod, node.core_holders);
    pod.required = false;
    AddPodCores(node.cores->map, allocation.best_effort, pod, node.core_holders);
  }
}

std::vector<kube::ResourceSlice> HolderIndex::TakeSlices(const std::string& node) {
  std::vector<kube::ResourceSlice> slices;
  for (auto& [name, slice] : std::exchange(by_node_[node].slices, {})) slices.push_back(std::move(slice));
  return slices;
}

}  // namespace assay::cli
