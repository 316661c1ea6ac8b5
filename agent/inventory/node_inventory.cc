#include "agent/inventory/node_inventory.h"

#include <algorithm>
#include <array>

#include "agent/inventory/facts.h"
#include "lib/base/hash.h"
#include "lib/base/timestamp.h"

namespace assay {
namespace {

// Shows damage to a reader that unpacks no section.
std::string ChecksumOf(const StringMap& sections) {
  std::string text;
  for (const auto& [name, packed] : sections) text.append(name).append(":").append(packed).append("\n");
  return StableHash(text);
}

bool IsFactText(const Value& value) {
  return (value.is_null() || value.is_scalar()) && value.text().size() <= kMaxFactBytes;
}

Status ReadFacts(const Value& spec, NodeInventory& inventory) {
  const Value& facts = spec["facts"];
  const auto in_order = [](const Value::Member& fact) {
    return fact.key.size() <= kMaxFactBytes && IsFactText(fact.value);
  };
  if (!facts.is_map() || facts.members().size() > kMaxFacts || !std::ranges::all_of(facts.members(), in_order)) {
    return Invalid("spec.facts must be up to {} texts of up to {} bytes", kMaxFacts, kMaxFactBytes);
  }
  for (const auto& [name, value] : facts.members()) inventory.facts[FactText(name)] = FactText(value.text());
  const std::vector<Value>& sources = spec["incompleteSources"].items();
  if (sources.size() > kMaxInventorySections || !std::ranges::all_of(sources, IsFactText)) {
    return Invalid("spec.incompleteSources must be up to {} names", kMaxInventorySections);
  }
  for (const Value& source : sources) inventory.incomplete_sources.insert(source.text());
  return {};
}

Status ReadChanges(const Value& list, std::vector<FactChange>& changes) {
  if (list.items().size() > kMaxStoredChanges) {
    return Invalid("spec.changes has more than the limit of {}", kMaxStoredChanges);
  }
  for (const Value& item : list.items()) {
    const auto time = ParseTimestamp(item["time"].text());
    const auto is_text = [&item](const char* key) { return IsFactText(item[key]); };
    if (!time || !std::ranges::all_of(std::array{"kind", "fact", "before", "after"}, is_text)) {
      return Invalid("spec.changes[{}] must have a time, and texts of up to {} bytes", changes.size(), kMaxFactBytes);
    }
    changes.push_back({FormatTimestamp(*time), FactText(item["kind"].text()), FactText(item["fact"].text()),
                       FactText(item["before"].text()), FactText(item["after"].text())});
  }
  return {};
}

Result<StringMap> ReadSections(const Value& spec) {
  const std::vector<Value::Member>& members = spec["sections"].members();
  size_t bytes = 0;
  for (const auto& [name, packed] : members) bytes += name.size() + packed.text().size();
  if (members.size() > kMaxInventorySections || bytes > kMaxInventoryBytes) {
    return Invalid("spec.sections is over the limit of {} sections and {} bytes", kMaxInventorySections,
                   kMaxInventoryBytes);
  }
  StringMap sections = spec["sections"].ToStringMap();
  if (ChecksumOf(sections) != spec["checksum"].text()) return Invalid("spec.sections does not match spec.checksum");
  return sections;
}

Value ChangeValue(const FactChange& change) {
  Value value = Value::Map({{"time", change.time}, {"kind", change.kind}, {"fact", change.fact}});
  if (!change.before.empty()) value.At("before") = change.before;
  if (!change.after.empty()) value.At("after") = change.after;
  return value;
}

// The printer columns that are not a single fact.
Value SummaryValue(const NodeInventory& inventory) {
  Value summary = Value::Map({{"devices", Truncate(DeviceSummary(inventory.facts), 200)},
                              {"drivers", Truncate(DriverSummary(inventory.facts), 200)}});
  if (!inventory.changes.empty()) summary.At("lastChange") = inventory.changes.back().time;
  return summary;
}

}  // namespace

std::string_view ToString(InventoryState state) {
  constexpr auto kNames = std::to_array<std::string_view>({"present", "missing", "corrupt", "newer"});
  return kNames.at(static_cast<size_t>(state));
}

StoredInventory ParseNodeInventory(const Value& object) {
  const Value& spec = object["spec"];
  const int64_t version = spec["version"].integer().value_or(0);
  if (version > kInventoryVersion) {
    return {InventoryState::kNewer,
            fmt::format("it has version {}, and this release reads {}", version, kInventoryVersion)};
  }
  if (version < 1) return {InventoryState::kCorrupt, "spec.version must be a number from 1"};
  NodeInventory inventory;
  Status read = ReadFacts(spec, inventory);
  if (read) read = ReadChanges(spec["changes"], inventory.changes);
  if (!read) return {InventoryState::kCorrupt, read.error().message};
  auto sections = ReadSections(spec);
  if (!sections) return {InventoryState::kCorrupt, sections.error().message, std::move(inventory)};
  inventory.sections = *std::move(sections);
  return {InventoryState::kPresent, "", std::move(inventory)};
}

Value ToValue(const kube::ObjectMeta& metadata, const NodeInventory& inventory) {
  Value meta = Value::Map({{"name", metadata.name}});
  if (!metadata.resource_version.empty()) meta.At("resourceVersion") = metadata.resource_version;
  if (!metadata.labels.empty()) meta.At("labels") = metadata.labels;
  if (!metadata.annotations.empty()) meta.At("annotations") = metadata.annotations;
  if (const kube::OwnerReference* node = metadata.FindOwner("Node")) {
    meta.At("ownerReferences")
        .Append(Value::Map({{"apiVersion", "v1"},
                            {"kind", "Node"},
                            {"name", metadata.name},
                            {"uid", node->uid},
                            {"controller", true}}));
  }
  Value spec =
      Value::Map({{"version", kInventoryVersion}, {"summary", SummaryValue(inventory)}, {"facts", inventory.facts}});
  for (const std::string& source : inventory.incomplete_sources) spec.At("incompleteSources").Append(source);
  for (const FactChange& change : inventory.changes) spec.At("changes").Append(ChangeValue(change));
  spec.At("sections") = inventory.sections;
  spec.At("checksum") = ChecksumOf(inventory.sections);
  return Value::Map({{"apiVersion", "assay.node/v1"}, {"kind", "NodeInventory"}, {"metadata", meta}, {"spec", spec}});
}

}  // namespace assay
