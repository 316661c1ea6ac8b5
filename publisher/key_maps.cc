#include "publisher/key_maps.h"

#include <algorithm>

#include "lib/base/quantity.h"
#include "lib/base/short_list.h"

namespace assay {
namespace {

constexpr std::array<StringMap KeyMaps::*, 4> kMapOfKind = {&KeyMaps::labels, &KeyMaps::annotations,
                                                            &KeyMaps::resources, &KeyMaps::taints};

}  // namespace

StringMap& KeyMaps::Of(KeyKind kind) { return this->*kMapOfKind.at(static_cast<size_t>(kind)); }

const StringMap& KeyMaps::Of(KeyKind kind) const { return this->*kMapOfKind.at(static_cast<size_t>(kind)); }

std::optional<std::string> KeyMaps::Find(const NodeKey& key) const {
  const auto found = Of(key.kind).find(key.name);
  return found == Of(key.kind).end() ? std::nullopt : std::optional(found->second);
}

void KeyMaps::Set(const NodeKey& key, const std::optional<std::string>& text) {
  if (text) {
    Of(key.kind)[key.name] = *text;
  } else {
    Of(key.kind).erase(key.name);
  }
}

void KeyMaps::Merge(KeyMaps other) {
  for (const KeyKind kind : kKeyKinds) Of(kind).merge(other.Of(kind));
}

KeyMaps KeyValuesOf(const kube::Node& node) {
  KeyMaps values{.labels = node.labels, .annotations = node.annotations, .resources = node.status.capacity};
  for (const kube::Taint& taint : node.spec.taints) values.taints[taint.identity()] = taint.value;
  return values;
}

bool SameValue(KeyKind kind, const std::optional<std::string>& a, const std::optional<std::string>& b) {
  return a == b || (kind == KeyKind::kResource && a && b && SameQuantity(*a, *b));
}

std::string DescribeKeys(const std::vector<NodeKey>& keys) {
  constexpr size_t kShown = 4;
  std::vector<std::string> names;
  names.reserve(keys.size());
  for (const NodeKey& key : keys) names.push_back(fmt::format("{} {}", KeyKindName(key.kind), Printable(key.name)));
  return SomeOf(names, kShown);
}

}  // namespace assay
