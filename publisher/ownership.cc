#include "publisher/ownership.h"

#include <algorithm>
#include <array>

#include "labels/policy.h"
#include "lib/base/file.h"
#include "lib/base/json.h"
#include "lib/base/names.h"

namespace assay {
namespace {

constexpr int kFormatVersion = 1;
constexpr size_t kMaxVarsSectionBytes = 4 * kKiB;
constexpr std::string_view kNfdTaintsKey = "nfd.node.kubernetes.io/taints";

struct RecordSection {
  StringMap Ownership::* keys;
  std::string_view name;
  std::string_view nfd_name;
};

constexpr std::array<RecordSection, 4> kSections = {{{&Ownership::labels, "labels", "feature-labels"},
                                                     {&Ownership::annotations, "annotations", "feature-annotations"},
                                                     {&Ownership::resources, "resources", "extended-resources"},
                                                     {&Ownership::taints, "taints", "taints"}}};

std::string WithInstance(std::string_view name, std::string_view instance) {
  return instance.empty() ? std::string(name) : fmt::format("{}.{}", name, instance);
}

std::string NfdKey(std::string_view name, std::string_view instance) {
  if (name == "taints") return std::string(kNfdTaintsKey);
  return fmt::format("{}{}nfd.node.kubernetes.io/{}", instance, instance.empty() ? "" : ".", name);
}

// NFD writes "KEY=VALUE:Effect" for a taint, and leaves its own namespace off other keys.
std::string FromNfdSpelling(std::string_view entry, bool is_taint) {
  if (is_taint) {
    const auto [key_and_value, effect] = Cut(entry, ':').value_or(std::pair(entry, ""));
    return fmt::format("{}:{}", key_and_value.substr(0, key_and_value.find('=')), effect);
  }
  return fmt::format("{}{}", entry.find('/') == std::string_view::npos ? "feature.node.kubernetes.io/" : "", entry);
}

Ownership ListedByNfd(const StringMap& annotations, std::string_view instance) {
  Ownership ownership;
  for (const RecordSection& section : kSections) {
    const auto list = annotations.find(NfdKey(section.nfd_name, instance));
    if (list == annotations.end()) continue;
    for (const std::string_view entry : Split(list->second, ',')) {
      if (Trim(entry).empty()) continue;
      (ownership.*section.keys)[FromNfdSpelling(Trim(entry), list->first == kNfdTaintsKey)] = kAdoptedOrigin;
    }
  }
  return ownership;
}

bool HasNfdTaintsToItself(const StringMap& annotations, std::string_view instance) {
  const StringSet instances = NfdInstancesOn(annotations);
  return instances.empty() ? instance.empty() : instances == StringSet{std::string(instance)};
}

}  // namespace

std::string OwnershipKey(std::string_view instance) { return WithInstance("assay.node/owned", instance); }

std::string ProblemsKey(std::string_view instance) { return WithInstance("assay.node/problems", instance); }

std::string ConditionType(std::string_view instance) { return WithInstance("AssayReady", instance); }

std::string FormatOwnership(const Ownership& ownership) {
  Value record = Value::Map({{"version", kFormatVersion}});
  for (const RecordSection& section : kSections) {
    std::map<std::string_view, Value> by_origin;
    for (const auto& [key, origin] : ownership.*section.keys) by_origin[origin].Append(key);
    std::vector<Value::Member> members;
    members.reserve(by_origin.size());
    for (auto& [origin, keys] : by_origin) members.push_back({std::string(origin), std::move(keys)});
    if (!members.empty()) record.At(section.name) = Value::Map(std::move(members));
  }
  if (ownership.setting_vars) {
    const Value origins(std::vector(ownership.setting_vars->begin(), ownership.setting_vars->end()));
    record.At("vars") = ToJson(origins).size() <= kMaxVarsSectionBytes ? origins : Value::List({"*"});
  }
  return ToJson(record);
}

Result<Ownership> ParseOwnership(std::string_view text) {
  ASSAY_ASSIGN(const Value record, ParseJson(text, "the ownership record"));
  if (record["version"].integer().value_or(0) < kFormatVersion) return Invalid("the ownership record has no version");
  Ownership ownership;
  for (const RecordSection& section : kSections) {
    for (const auto& [origin, keys] : record[section.name].members()) {
      for (const Value& key : keys.items()) (ownership.*section.keys)[key.text()] = origin;
    }
  }
  if (record.Has("vars")) {
    const std::vector<std::string> origins = record["vars"].ToStrings();
    ownership.setting_vars.emplace(origins.begin(), origins.end());
  }
  return ownership;
}

std::optional<RuleHistory> RuleHistoryOf(const kube::Node& node, std::string_view instance) {
  const auto record = node.annotations.find(OwnershipKey(instance));
  if (record == node.annotations.end()) return std::nullopt;
  const Result<Ownership> owned = ParseOwnership(record->second);
  if (!owned) return std::nullopt;
  RuleHistory history{.setting_vars = owned->setting_vars};
  for (const KeyKind kind : kKeyKinds) {
    for (const auto& [key, origin] : owned->Of(kind)) history.publishing.insert(origin);
  }
  return history;
}

Ownership OwnedByOtherInstances(const StringMap& annotations, std::string_view instance) {
  const std::string usual = OwnershipKey("");
  const std::string own = OwnershipKey(instance);
  Ownership others;
  for (const auto& [key, text] : annotations) {
    if (key == own || (key != usual && !key.starts_with(usual + "."))) continue;
    others.Merge(ParseOwnership(text).value_or(Ownership()));
  }
  return others;
}

StringSet NfdInstancesOn(const StringMap& annotations) {
  constexpr std::string_view kNfdDomain = "nfd.node.kubernetes.io";
  StringSet instances;
  for (const auto& [key, text] : annotations) {
    const std::string_view prefix = KeyPrefix(key);
    if (!InDomain(prefix, kNfdDomain) || key == kNfdTaintsKey) continue;
    if (std::ranges::count(kSections, BaseName(key), &RecordSection::nfd_name) == 0) continue;
    instances.emplace(Trim(prefix.substr(0, prefix.size() - kNfdDomain.size()), "."));
  }
  return instances;
}

Ownership OwnedByNfd(const StringMap& annotations, std::string_view instance) {
  Ownership ownership = ListedByNfd(annotations, instance);
  if (!HasNfdTaintsToItself(annotations, instance)) ownership.taints.clear();
  return ownership;
}

StringSet NfdOwnershipKeys(const StringMap& annotations, std::string_view instance) {
  StringSet keys = {NfdKey("master.version", instance), NfdKey("worker.version", instance)};
  for (const RecordSection& section : kSections) keys.insert(NfdKey(section.nfd_name, instance));
  if (!HasNfdTaintsToItself(annotations, instance)) keys.erase(std::string(kNfdTaintsKey));
  return keys;
}

Ownership OwnedByAnyNfd(const StringMap& annotations) {
  Ownership ownership = ListedByNfd(annotations, "");
  for (const std::string& instance : NfdInstancesOn(annotations)) ownership.Merge(ListedByNfd(annotations, instance));
  return ownership;
}

void RespellBareKeys(const KeyMaps& on_node, Ownership& of_nfd) {
  for (const KeyKind kind : {KeyKind::kLabel, KeyKind::kAnnotation}) {
    for (const auto& [name, origin] : StringMap(of_nfd.Of(kind))) {
      const NodeKey bare{kind, std::string(BaseName(name))};
      if (KeyPrefix(name) != kDefaultNamespace || on_node.Find({kind, name}) || !on_node.Find(bare)) continue;
      of_nfd.Set({kind, name}, std::nullopt);
      of_nfd.Set(bare, origin);
    }
  }
}

}  // namespace assay
