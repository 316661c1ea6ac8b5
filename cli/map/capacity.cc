#include "cli/map/capacity.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "allocator/cores/placement.h"

namespace assay::cli::fleet_map {
namespace {

// A free network card beside busy cores is no loss that anyone looks for.
bool IsComputeFamily(std::string_view family) {
  const auto kind = ParseDeviceKind(family.substr(0, family.find('.')));
  return kind == DeviceKind::kGpu || kind == DeviceKind::kNpu || kind == DeviceKind::kFpga;
}

// What a required request can still get.
class AvailableCores {
 public:
  AvailableCores(const CoreReport& report, const std::vector<NumaView>& numa_nodes)
      : map_(report.map), counts_(report.free) {
    // Best-effort cores are taken back for it.
    for (const auto& [uid, pod] : report.pods) AddCounts(counts_, pod.best_effort);
    std::map<int, std::vector<size_t>> groups_of_node;
    for (size_t i = 0; i < counts_.size(); ++i) groups_of_node[map_.groups[i].numa_node].push_back(i);
    for (const NumaView& numa : numa_nodes) {
      if (numa.id == kNoNumaNode || numa.caches.empty()) continue;
      const std::vector<size_t>& groups = groups_of_node[numa.id];
      TakePromised(groups, numa.promised);
      largest_on_node_[numa.id] = LargestAmong(groups);
    }
    anywhere_ = Largest(Alignment::kNone);
  }

  int Largest(Alignment alignment) const { return LargestPlacement(map_, counts_, {.alignment = alignment}); }

  // Nothing where it is unknown which cores are beside that NUMA node.
  std::optional<int> LargestOn(std::optional<int> numa_node) const {
    const auto found = largest_on_node_.find(numa_node.value_or(kNoNumaNode));
    return found == largest_on_node_.end() ? std::nullopt : std::optional(found->second);
  }

  bool HasNone() const { return anywhere_ == 0; }
  bool HasNoneBeside(std::optional<int> numa_node) const { return HasNone() || LargestOn(numa_node) == 0; }

 private:
  // Which cores the node will choose is unknown, so the roomiest caches give them.
  void TakePromised(std::vector<size_t> groups, int promised) {
    std::ranges::stable_sort(groups, std::greater(), [this](size_t group) { return counts_[group]; });
    for (const size_t group : groups) {
      const int taken = std::min(counts_[group], promised);
      counts_[group] -= taken;
      promised -= taken;
    }
  }

  int LargestAmong(const std::vector<size_t>& groups) const {
    CoreMap part;
    CoreCounts counts;
    for (const size_t group : groups) {
      part.groups.push_back(map_.groups[group]);
      counts.push_back(counts_[group]);
    }
    return LargestPlacement(part, counts, {.alignment = Alignment::kNuma});
  }

  const CoreMap& map_;
  CoreCounts counts_;
  std::map<int, int> largest_on_node_;
  int anywhere_ = 0;
};

void OfferDevices(const std::string& kind, int64_t devices, std::optional<int> cores, LargestRequest& largest) {
  if (devices <= 0 || cores.value_or(0) == 0) return;
  if (std::tie(devices, *cores) <= std::tie(largest.devices, largest.cores_beside_devices)) return;
  largest.device_kind = kind;
  largest.devices = devices;
  largest.cores_beside_devices = *cores;
}

void AssessCards(const AvailableCores& cores, NodeView& view) {
  std::map<std::pair<std::string, std::optional<int>>, int64_t> free;
  for (DeviceView& device : view.devices) {
    if (device.Count().free == 0 || !IsComputeFamily(device.family)) continue;
    free[{device.kind, device.numa_node}] += device.Count().free;
    device.stranded = cores.HasNoneBeside(device.numa_node);
  }
  for (const auto& [place, count] : free) {
    const auto& [kind, numa_node] = place;
    OfferDevices(kind, count, cores.LargestOn(numa_node), *view.largest);
    if (!cores.HasNoneBeside(numa_node)) continue;
    const std::string where = cores.HasNone() ? "the node" : fmt::format("NUMA node {}", numa_node.value_or(0));
    view.stranded.Add(fmt::format("{} free {}{}, but {} has no free core", count, kind, count == 1 ? "" : "s", where),
                      count);
  }
}

// Which of a plugin's devices are free is unknown, so this counts only what holds whichever they are.
void AssessPlugin(const AvailableCores& cores, PluginView& plugin, NodeView& view) {
  if (!plugin.free || !IsComputeFamily(plugin.family)) return;
  std::map<std::optional<int>, int64_t> cards_on_node;
  int64_t cards = 0;
  int64_t cards_without_cores = 0;
  for (const DeviceView& device : view.devices) {
    if (device.use != DeviceUse::kPlugin || device.family != plugin.family) continue;
    ++cards;
    ++cards_on_node[device.numa_node];
    if (cores.HasNoneBeside(device.numa_node)) ++cards_without_cores;
  }
  const int64_t held = plugin.total - *plugin.free;
  // Otherwise its units are partitions or shares, and may be on any card.
  if (cards == plugin.total) {
    plugin.stranded = std::max<int64_t>(cards_without_cores - held, 0);
    for (const auto& [numa_node, count] : cards_on_node) {
      OfferDevices(plugin.name, count - held, cores.LargestOn(numa_node), *view.largest);
    }
  }
  if (cores.HasNone()) plugin.stranded = *plugin.free;
  if (plugin.stranded == 0) return;
  view.stranded.Add(fmt::format("{} of the {} free {} {} no free core nearby", plugin.stranded, *plugin.free,
                                plugin.name, plugin.stranded == 1 ? "has" : "have"),
                    plugin.stranded);
}

}  // namespace

void AssessCapacity(const CoreReport& report, NodeView& view) {
  const AvailableCores cores(report, view.numa_nodes);
  view.largest = LargestRequest{cores.Largest(Alignment::kNone), cores.Largest(Alignment::kNuma),
                                cores.Largest(Alignment::kCache)};
  AssessCards(cores, view);
  for (PluginView& plugin : view.plugins) AssessPlugin(cores, plugin, view);
}

}  // namespace assay::cli::fleet_map
