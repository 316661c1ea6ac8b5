#include "cli/map/page_data.h"

#include <algorithm>
#include <array>

#include "lib/base/json.h"
#include "lib/base/version.h"
#include "probes/fact_values.h"

namespace assay::cli::fleet_map {
namespace {

// It differs from node to node, where the other labels mostly do not.
constexpr std::string_view kHostnameLabel = "kubernetes.io/hostname";

constexpr auto kCoreUseNames = std::to_array<std::string_view>({"shared", "held", "best-effort", "free", "unknown"});
constexpr auto kDeviceUseNames =
    std::to_array<std::string_view>({"free", "partly-held", "held", "plugin", "not-offered", "unknown"});

// These are for MapOfKnown, which leaves out a null.
Value TrueOrNull(bool flag) { return flag ? Value(true) : Value(); }
Value NullIfZero(int count) { return count != 0 ? Value(count) : Value(); }
Value NullIfEmpty(Value list) { return list.items().empty() ? Value() : std::move(list); }

template <class Items, class Convert>
std::string JsonList(const Items& items, const Convert& convert) {
  std::string text = "[";
  for (const auto& item : items) {
    if (text.size() > 1) text += ',';
    text += ToJson(convert(item));
  }
  return text + ']';
}

template <class Map>
Value PairsValue(const Map& map) {
  Value pairs = Value::List();
  for (const auto& [key, value] : map) pairs.Append(Value::List({key, value}));
  return pairs;
}

Value CacheValue(const CacheView* cache) {
  const auto run_value = [](const CoreRun& run) {
    return MapOfKnown({{"use", kCoreUseNames.at(static_cast<size_t>(run.use))},
                       {"cores", run.cores},
                       {"holder", ValueIfKnown(run.holder)},
                       {"efficiency", TrueOrNull(run.efficiency)},
                       {"isolated", TrueOrNull(run.isolated)}});
  };
  return MapOfKnown({{"title", cache->title}, {"cpus", cache->cpus}, {"runs", ListValue(cache->runs, run_value)}});
}

Value DeviceValue(const DeviceView* device) {
  return MapOfKnown({{"kind", device->kind},
                     {"name", device->name},
                     {"address", device->address},
                     {"details", device->details},
                     {"numa", ValueIfKnown(device->numa_node)},
                     {"use", kDeviceUseNames.at(static_cast<size_t>(device->use))},
                     {"parts", device->parts},
                     {"heldParts", device->held_parts},
                     {"holders", device->holders},
                     {"fault", device->fault},
                     {"warning", device->warning},
                     {"stranded", TrueOrNull(device->stranded)}});
}

Value HolderValue(const Holder& holder) {
  Value value =
      MapOfKnown({{"claim", TrueOrNull(holder.is_claim)},
                  {"related", NullIfEmpty(std::vector<std::string>(holder.related.begin(), holder.related.end()))},
                  {"amounts", PairsValue(holder.amounts)}});
  // The page relies on it, though a node can make it empty.
  value.At("name") = holder.name;
  return value;
}

Value PluginValue(const PluginView& plugin) {
  return MapOfKnown({{"name", plugin.name},
                     {"total", plugin.total},
                     {"free", ValueIfKnown(plugin.free)},
                     {"holders", PairsValue(plugin.holders)},
                     {"stranded", plugin.stranded}});
}

Value VariantValue(const TwinIndex::Variant& variant, const std::vector<Difference>& differences) {
  Value facts = Value::List();
  for (const auto& [name, value] : variant.facts) {
    if (facts.items().size() == kMaxFactsOfVariant) break;
    const bool differs = std::ranges::find(differences, name, &Difference::fact) != differences.end();
    facts.Append(Value::List({PageText(name), PageText(value), differs}));
  }
  return MapOfKnown({{"group", variant.family},
                     {"nodes", variant.nodes},
                     {"facts", std::move(facts)},
                     {"odd", FindingsValue(FindingsOf(differences))}});
}

}  // namespace

Value LargestRequestValue(const std::optional<LargestRequest>& largest) {
  if (!largest) return {};
  Value value =
      Value::Map({{"cores", largest->anywhere}, {"numa", largest->in_numa_node}, {"cache", largest->in_cache}});
  if (largest->devices > 0) {
    value.At("withDevices") = Value::Map(
        {{"kind", largest->device_kind}, {"devices", largest->devices}, {"cores", largest->cores_beside_devices}});
  }
  return value;
}

Value FindingsValue(const Findings& findings) {
  return findings.count == 0 ? Value() : Value::Map({{"count", findings.count}, {"reasons", findings.texts}});
}

Findings FindingsOf(const std::vector<Difference>& differences) {
  Findings findings;
  for (const Difference& difference : differences) findings.Add(PageText(Describe(difference)));
  return findings;
}

size_t PageData::AddLabels(const kube::Node& node, NodeView& view) {
  std::vector<size_t> labels;
  for (const auto& [key, value] : node.labels) {
    if (labels.size() == kMaxLabelsOfNode) {
      view.notes.push_back(
          fmt::format("Selectors see only the first {} of its {} labels.", kMaxLabelsOfNode, node.labels.size()));
      break;
    }
    if (key != kHostnameLabel) labels.push_back(labels_.Add({key, value}));
  }
  return label_sets_.Add(std::move(labels));
}

Value PageData::AddNumaNode(NumaView numa) {
  Value caches = Value::List();
  for (CacheView& cache : numa.caches) caches.Append(caches_.Add(std::move(cache)));
  return MapOfKnown({{"id", numa.id},
                     {"packages", numa.packages},
                     {"memory", numa.memory},
                     {"caches", std::move(caches)},
                     {"reservable", numa.reservable},
                     {"free", numa.free},
                     {"promised", NullIfZero(numa.promised)},
                     {"bestEffort", NullIfZero(numa.best_effort)}});
}

void PageData::Add(const FleetNode& node) {
  NodeView view = ViewOf(node);
  const size_t labels = AddLabels(node.node, view);
  Value numa_nodes = Value::List();
  for (NumaView& numa : view.numa_nodes) numa_nodes.Append(AddNumaNode(std::move(numa)));
  Value devices = Value::List();
  for (DeviceView& device : view.devices) devices.Append(devices_.Add(std::move(device)));
  Value counts = Value::List();
  for (const auto& [kind, count] : view.device_counts) counts.Append(Value::List({kind, count.free, count.total}));
  Findings inventory;
  if (node.state != InventoryState::kPresent) inventory.Add(PageText(node.problem));
  Value value = MapOfKnown({{"name", node.node.name},
                            {"variant", twins_.Add(node)},
                            {"labels", labels},
                            {"closed", view.closed},
                            {"coresUnknown", TrueOrNull(!node.cores_problem.empty())},
                            {"numa", std::move(numa_nodes)},
                            {"devices", std::move(devices)},
                            {"counts", NullIfEmpty(std::move(counts))},
                            {"plugins", NullIfEmpty(ListValue(view.plugins, PluginValue))},
                            {"holders", NullIfEmpty(ListValue(view.holders, HolderValue))},
                            {"largest", LargestRequestValue(view.largest)},
                            {"unhealthy", FindingsValue(view.unhealthy)},
                            {"stranded", FindingsValue(view.stranded)},
                            {"inventory", FindingsValue(inventory)},
                            {"notes", NullIfEmpty(view.notes)}});
  if (const auto hostname = node.node.labels.find(kHostnameLabel); hostname != node.node.labels.end()) {
    value.At("hostname") = hostname->second;
  }
  nodes_.push_back(ToJson(value));
}

std::string PageData::ToJsonText(const Caption& caption) const {
  const std::vector<std::vector<Difference>> differences = twins_.FindDifferences();
  std::vector<std::string> variants;
  variants.reserve(differences.size());
  for (size_t i = 0; i < differences.size(); ++i) {
    variants.push_back(ToJson(VariantValue(twins_.variants()[i], differences[i])));
  }
  const Value about = MapOfKnown(
      {{"selection", PageText(caption.selection)}, {"time", FormatTimestamp(caption.time)}, {"version", Version()}});
  return fmt::format(
      R"({{"about":{},"labels":{},"labelSets":{},"caches":{},"devices":{},"variants":[{}],"nodes":[{}]}})",
      ToJson(about),
      JsonList(labels_.rows(), [](const auto* label) { return Value::List({label->first, label->second}); }),
      JsonList(label_sets_.rows(), [](const auto* labels) { return Value(*labels); }),
      JsonList(caches_.rows(), CacheValue), JsonList(devices_.rows(), DeviceValue), Join(variants, ","),
      Join(nodes_, ","));
}

}  // namespace assay::cli::fleet_map
