#include "cli/map/node_view.h"

#include <algorithm>

#include "cli/map/capacity.h"
#include "cli/map/core_views.h"
#include "cli/map/device_views.h"

namespace assay::cli::fleet_map {
namespace {

// Enough for a namespace and a name, or a label's key.
constexpr size_t kMaxPageTextBytes = 320;

std::string WhyClosed(const kube::Node& node) {
  const kube::Condition* ready = kube::FindCondition(node.status.conditions, "Ready");
  if (ready != nullptr && !ready->is_true()) return "not ready";
  return node.spec.unschedulable ? "cordoned" : "";
}

HealthSummary HealthOf(const kube::Node& node, std::vector<std::string>& notes) {
  const std::string& annotation = kube::ValueOf(node.annotations, kHealthAnnotation);
  if (annotation.empty()) return {};
  auto health = ParseHealthAnnotation(annotation);
  if (!health) notes.push_back("The health of its devices is unknown: " + PageText(health.error().message));
  return std::move(health).value_or(HealthSummary());
}

void CountAndCheckDevices(NodeView& view) {
  const auto add = [&counts = view.device_counts](const std::string& kind, int64_t free, int64_t total) {
    if (counts.size() == kMaxDeviceKinds && !counts.contains(kind)) return;
    counts[kind].free += free;
    counts[kind].total += total;
  };
  for (const DeviceView& device : view.devices) {
    if (const DeviceCount count = device.Count(); count.total > 0) add(device.kind, count.free, count.total);
    if (device.fault.empty()) continue;
    const std::string& name = device.address.empty() ? device.name : device.address;
    view.unhealthy.Add(fmt::format("{} {}: {}", device.kind, name, device.fault));
  }
  for (const PluginView& plugin : view.plugins) {
    if (plugin.free) add(plugin.name, *plugin.free, plugin.total);
  }
}

template <class Item>
void KeepFirst(size_t limit, std::string_view noun, std::vector<Item>& items, std::vector<std::string>& notes) {
  if (items.size() <= limit) return;
  notes.push_back(fmt::format("Only the first {} of {} {} are drawn.", limit, items.size(), noun));
  items.resize(limit);
}

}  // namespace

DeviceCount DeviceView::Count() const {
  if (use == DeviceUse::kPlugin || use == DeviceUse::kUnknown) return {};
  if (is_batch) return {free_parts, parts};
  if (parts == 0 && fault.empty()) return {};
  return {use == DeviceUse::kFree && fault.empty() ? 1 : 0, 1};
}

void Findings::Add(std::string text, int64_t amount) {
  count += amount;
  if (texts.size() < kMaxFindingsOfKind) texts.push_back(std::move(text));
}

std::string PageText(std::string_view text) {
  const std::string printable = Printable(Truncate(text, kMaxPageTextBytes + 4));
  return printable.size() <= kMaxPageTextBytes ? printable : std::string(Truncate(printable, kMaxPageTextBytes)) + "…";
}

NodeView ViewOf(const FleetNode& node) {
  HolderTable holders;
  NodeView view;
  view.numa_nodes = ViewCores(node, holders);
  view.devices = ViewDevices(node, HealthOf(node.node, view.notes), holders);
  view.plugins = ViewPlugins(node, holders);
  view.closed = WhyClosed(node.node);
  const bool offers_cores = node.cores && Total(node.cores->map.reservable) > 0;
  if (offers_cores && view.closed.empty()) AssessCapacity(*node.cores, view);
  CountAndCheckDevices(view);

  if (!node.cores_problem.empty()) {
    view.notes.push_back("Which cores are free is unknown: " + PageText(node.cores_problem));
  } else if (!offers_cores) {
    view.notes.emplace_back("It offers no reserved cores.");
  }
  if (!node.holders_known) view.notes.emplace_back("Which devices are free is unknown; assay map has warned why.");
  if (holders.over_limit()) view.notes.push_back(fmt::format("Only the first {} holders are named.", kMaxHolders));
  KeepFirst(kMaxDrawnNumaNodes, "NUMA nodes", view.numa_nodes, view.notes);
  // Hundreds of the host's adapters must not crowd out what pods can have.
  std::ranges::stable_partition(
      view.devices, [](const DeviceView& device) { return device.parts > 0 || device.kind != kAdapterKind; });
  KeepFirst(kMaxDrawnDevices, "devices", view.devices, view.notes);
  view.holders = holders.Take();
  return view;
}

}  // namespace assay::cli::fleet_map
