#include "probes/features.h"

#include <algorithm>

#include "probes/fact_values.h"

namespace assay {
namespace {

template <class Elements, class Convert>
Value Describe(const std::map<std::string, Elements, std::less<>>& features, Convert convert) {
  std::vector<Value::Member> members;
  members.reserve(features.size());
  for (const auto& [name, elements] : features)
    members.push_back({name, Value::Map({{"elements", convert(elements)}})});
  return Value::Map(std::move(members));
}

Value DescribeFlagSet(const StringSet& flags) {
  std::vector<Value::Member> members;
  for (const std::string& flag : flags) members.push_back({flag, Value::Map()});
  return Value::Map(std::move(members));
}

Value DescribeInstances(const std::vector<StringMap>& instances) {
  return ListValue(instances, [](const StringMap& attributes) { return Value::Map({{"attributes", attributes}}); });
}

Status ReadElements(const Field& field, StringSet& flags) {
  ASSAY_ASSIGN(const auto members, field.Members());
  for (const auto& member : members) flags.insert(member.first);
  return {};
}

Status ReadElements(const Field& field, StringMap& attributes) { return field.Read(attributes); }

Status ReadElements(const Field& field, std::vector<StringMap>& instances) {
  ASSAY_ASSIGN(const auto items, field.Items());
  for (const Field& item : items) {
    ASSAY_TRY(item.AllowKeys({"attributes"}));
    ASSAY_TRY(item["attributes"].Read(instances.emplace_back()));
  }
  return {};
}

template <class Elements>
Status ReadType(const Field& field, std::map<std::string, Elements, std::less<>>& features) {
  ASSAY_ASSIGN(const auto members, field.Members());
  for (const auto& [name, feature] : members) {
    ASSAY_TRY(feature.AllowKeys({"elements"}));
    ASSAY_TRY(ReadElements(feature["elements"], features[name]));
  }
  return {};
}

}  // namespace

void Features::Merge(Features other) {
  for (auto& [name, elements] : other.flags) flags[name].merge(elements);
  for (auto& [name, elements] : other.attributes) {
    StringMap& merged = attributes[name];
    elements.merge(merged);
    merged = std::move(elements);
  }
  for (auto& [name, elements] : other.instances) std::ranges::move(elements, std::back_inserter(instances[name]));
  unknown.merge(other.unknown);
  known_elements.merge(other.known_elements);
}

bool Features::IsLeftOut(std::string_view feature, std::string_view element) const {
  const auto known = known_elements.find(feature);
  return known != known_elements.end() && !known->second.contains(element);
}

Value ToValue(const Features& features) {
  return Value::Map({{"flags", Describe(features.flags, DescribeFlagSet)},
                     {"attributes", Describe(features.attributes, [](const StringMap& map) { return Value(map); })},
                     {"instances", Describe(features.instances, DescribeInstances)}});
}

Result<Features> ReadFeatures(const Field& field) {
  Features features;
  ASSAY_TRY(field.AllowKeys({"flags", "attributes", "instances"}));
  ASSAY_TRY(ReadType(field["flags"], features.flags));
  ASSAY_TRY(ReadType(field["attributes"], features.attributes));
  ASSAY_TRY(ReadType(field["instances"], features.instances));
  return features;
}

}  // namespace assay
