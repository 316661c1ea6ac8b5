#include "allocator/core_report.h"

#include <algorithm>
#include <functional>

#include "allocator/placement_hint.h"
#include "base/json.h"

namespace assay {
namespace {

// Pods times groups: each pod's hold is kept as a row over all groups.
constexpr size_t kMaxHoldCells = size_t{1} << 20U;

Failure Malformed(std::string_view part) {
  return Invalid("{}: malformed {}; the node's daemon writes it anew when it is deleted", kCoresAnnotation, part);
}

std::optional<int> InRange(const Value& value, int64_t min, int64_t max) {
  const auto number = value.integer();
  return number && *number >= min && *number <= max ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

void WriteCounts(const CoreCounts& counts, std::string_view key, Value& hold) {
  for (size_t group = 0; group < counts.size(); ++group) {
    if (counts[group] > 0) hold.At(key).Append(Value::List({group, counts[group]}));
  }
}

// Takes the counts out of `unclaimed`, so that holds cannot add up to more cores than there are.
Result<CoreCounts> ReadCounts(const Value& pairs, CoreCounts& unclaimed) {
  CoreCounts counts(unclaimed.size());
  for (const Value& pair : pairs.items()) {
    if (pair.items().size() != 2) return Malformed("pods");
    const auto group = InRange(pair.items()[0], 0, std::ssize(counts) - 1);
    const auto cores = group ? InRange(pair.items()[1], 0, unclaimed[*group]) : std::nullopt;
    if (!cores) return Malformed("pods");
    counts[*group] += *cores;
    unclaimed[*group] -= *cores;
  }
  return counts;
}

Status ReadGroups(const Value& groups, CoreReport& report) {
  if (!groups.is_list()) return Malformed("groups");
  for (const Value& item : groups.items()) {
    ASSAY_ASSIGN(const auto entry, GroupFromValue(item, kCoresAnnotation));
    const auto free = InRange(item["free"], 0, entry.second);
    if (!free || (!report.map.groups.empty() && report.map.groups.back() >= entry.first)) return Malformed("groups");
    report.map.groups.push_back(entry.first);
    report.map.reservable.push_back(entry.second);
    report.free.push_back(*free);
  }
  if (Total(report.map.reservable) > kMaxCores) return Malformed("groups");
  return {};
}

Status ReadNumbers(const Value& list, int max, std::vector<int>& numbers) {
  for (const Value& item : list.items()) {
    const auto number = InRange(item, 0, max);
    if (!number) return Malformed("distances");
    numbers.push_back(*number);
  }
  return {};
}

Status ReadDistances(const Value& document, CoreMap& map) {
  ASSAY_TRY(ReadNumbers(document["numaNodes"], kMaxCores, map.numa_nodes));
  ASSAY_TRY(ReadNumbers(document["distances"], 255, map.distances));
  if (map.distances.size() != map.numa_nodes.size() * map.numa_nodes.size() ||
      std::ranges::adjacent_find(map.numa_nodes, std::greater_equal()) != map.numa_nodes.end()) {
    return Malformed("distances");
  }
  return {};
}

Status ReadPods(const Value& pods, CoreReport& report) {
  if (pods.members().size() * report.free.size() > kMaxHoldCells) return Malformed("pods");
  CoreCounts unclaimed = report.map.reservable;
  SubtractCounts(unclaimed, report.free);
  for (const auto& [uid, hold] : pods.members()) {
    ASSAY_ASSIGN(report.pods[uid].required, ReadCounts(hold["required"], unclaimed));
    ASSAY_ASSIGN(report.pods[uid].best_effort, ReadCounts(hold["bestEffort"], unclaimed));
  }
  return {};
}

}  // namespace

void CoreReport::Release(std::string_view uid) {
  const auto pod = pods.find(uid);
  if (pod == pods.end()) return;
  AddCounts(free, pod->second.required);
  AddCounts(free, pod->second.best_effort);
  pods.erase(pod);
}

std::string FormatCoreReport(const CoreReport& report) {
  Value document = Value::Map({{"v", 1}});
  if (!report.unavailable.empty()) {
    document.At("unavailable") = report.unavailable;
    return ToJson(document);
  }
  document.At("groups") = Value::List();
  for (size_t i = 0; i < report.map.groups.size(); ++i) {
    Value group = GroupToValue(report.map.groups[i], report.map.reservable[i]);
    group.At("free") = report.free[i];
    document.At("groups").Append(std::move(group));
  }
  for (const auto& [uid, hold] : report.pods) {
    Value& entry = document.At("pods").At(uid) = Value::Map();
    WriteCounts(hold.required, "required", entry);
    WriteCounts(hold.best_effort, "bestEffort", entry);
  }
  if (!report.namespaces.empty()) document.At("namespaces") = report.namespaces;
  for (const auto& [kind, nodes] : report.devices) document.At("devices").At(kind) = nodes.ToString();
  if (!report.map.distances.empty()) {
    document.At("numaNodes") = report.map.numa_nodes;
    document.At("distances") = report.map.distances;
  }
  return ToJson(document);
}

Result<CoreReport> ParseCoreReport(std::string_view text) {
  ASSAY_ASSIGN(const Value document, ParseCoresAnnotation(text, kCoresAnnotation));
  CoreReport report{.unavailable = document["unavailable"].text()};
  if (!report.unavailable.empty()) return report;
  ASSAY_TRY(ReadGroups(document["groups"], report));
  ASSAY_TRY(ReadDistances(document, report.map));
  ASSAY_TRY(ReadPods(document["pods"], report));
  report.namespaces = document["namespaces"].ToStrings();
  for (const auto& [kind, list] : document["devices"].members()) {
    auto nodes = CpuSet::Parse(list.text());
    if (!nodes) return Malformed("devices");
    report.devices[kind] = *std::move(nodes);
  }
  return report;
}

}  // namespace assay
