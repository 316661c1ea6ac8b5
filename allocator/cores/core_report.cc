#include "allocator/cores/core_report.h"

#include <algorithm>
#include <functional>

#include "allocator/cores/placement_hint.h"
#include "lib/base/json.h"

namespace assay {
namespace {

// Pods times groups: each pod's allocation is kept as a row over all groups.
constexpr size_t kMaxAllocationCells = size_t{1} << 20U;

Failure Malformed(std::string_view part) {
  return Invalid("{}: malformed {}; the node's daemon writes it again when it is deleted", kCoresAnnotation, part);
}

std::optional<int> InRange(const Value& value, int64_t min, int64_t max) {
  const auto number = value.integer();
  return number && *number >= min && *number <= max ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

void WriteCounts(const CoreMap& map, const CoreCounts& counts, const std::string& key, Value& allocation) {
  for (size_t group = 0; group < counts.size(); ++group) {
    if (counts[group] <= 0) continue;
    allocation.At(map.groups[group].isolated ? key + "Isolated" : key).Append(Value::List({group, counts[group]}));
  }
}

// Takes the counts out of `unclaimed`, so that the pods' cores cannot add up to more cores than there are.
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

Result<CoreCounts> ReadAllocated(const Value& allocation, const std::string& key, CoreCounts& unclaimed) {
  ASSAY_ASSIGN(CoreCounts counts, ReadCounts(allocation[key], unclaimed));
  if (!allocation.Has(key + "Isolated")) return counts;
  ASSAY_ASSIGN(const CoreCounts isolated, ReadCounts(allocation[key + "Isolated"], unclaimed));
  AddCounts(counts, isolated);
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
  if (pods.members().size() * report.free.size() > kMaxAllocationCells) return Malformed("pods");
  CoreCounts unclaimed = report.map.reservable;
  SubtractCounts(unclaimed, report.free);
  for (const auto& [uid, allocation] : pods.members()) {
    ASSAY_ASSIGN(report.pods[uid].required, ReadAllocated(allocation, "required", unclaimed));
    ASSAY_ASSIGN(report.pods[uid].best_effort, ReadAllocated(allocation, "bestEffort", unclaimed));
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
  if (report.unavailable) {
    document.At("unavailable") = *report.unavailable;
    return ToJson(document);
  }
  document.At("groups") = Value::List();
  for (size_t i = 0; i < report.map.groups.size(); ++i) {
    Value group = GroupToValue(report.map.groups[i], report.map.reservable[i]);
    group.At("free") = report.free[i];
    document.At(report.map.groups[i].isolated ? "isolatedGroups" : "groups").Append(std::move(group));
  }
  for (const auto& [uid, allocation] : report.pods) {
    Value& entry = document.At("pods").At(uid) = Value::Map();
    WriteCounts(report.map, allocation.required, "required", entry);
    WriteCounts(report.map, allocation.best_effort, "bestEffort", entry);
  }
  if (report.map.prefer_isolated) document.At("preferIsolated") = true;
  if (!report.map.memoryless_nodes.empty()) document.At("memorylessNodes") = report.map.memoryless_nodes.ToString();
  if (!report.namespaces.empty()) document.At("namespaces") = report.namespaces;
  if (!report.isolated_namespaces.empty()) document.At("isolatedNamespaces") = report.isolated_namespaces;
  for (const auto& [kind, nodes] : report.devices) document.At("devices").At(kind) = nodes.ToString();
  if (!report.sandboxed_handlers.empty()) document.At("sandboxedHandlers") = report.sandboxed_handlers;
  if (!report.map.distances.empty()) {
    document.At("numaNodes") = report.map.numa_nodes;
    document.At("distances") = report.map.distances;
  }
  return ToJson(document);
}

Result<CoreReport> ParseCoreReport(std::string_view text) {
  ASSAY_ASSIGN(const Value document, ParseCoresAnnotation(text, kCoresAnnotation));
  if (const std::string& reason = document["unavailable"].text(); !reason.empty())
    return CoreReport{.unavailable = reason};
  CoreReport report;
  ASSAY_TRY(ReadGroups(document["groups"], report));
  if (document.Has("isolatedGroups")) ASSAY_TRY(ReadGroups(document["isolatedGroups"], report));
  report.map.prefer_isolated = document["preferIsolated"].is_true() && report.map.HasIsolated();
  auto memoryless = CpuSet::Parse(document["memorylessNodes"].text());
  if (!memoryless) return Malformed("memorylessNodes");
  report.map.memoryless_nodes = *std::move(memoryless);
  ASSAY_TRY(ReadDistances(document, report.map));
  ASSAY_TRY(ReadPods(document["pods"], report));
  report.namespaces = document["namespaces"].ToStrings();
  report.sandboxed_handlers = document["sandboxedHandlers"].ToStrings();
  report.isolated_namespaces = document["isolatedNamespaces"].ToStrings();
  for (const auto& [kind, list] : document["devices"].members()) {
    auto nodes = CpuSet::Parse(list.text());
    if (!nodes) return Malformed("devices");
    report.devices[kind] = *std::move(nodes);
  }
  return report;
}

}  // namespace assay
