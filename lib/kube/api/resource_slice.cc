#include "lib/kube/api/resource_slice.h"

#include "lib/base/quantity.h"

namespace assay::kube {
namespace {

DeviceAttribute ParseAttribute(const Value& attribute) {
  if (const auto number = attribute["int"].integer()) return *number;
  if (attribute.Has("bool")) return attribute["bool"].is_true();
  if (attribute.Has("version")) return SemanticVersion{attribute["version"].text()};
  return attribute["string"].text();
}

Device ParseDevice(const Value& value) {
  Device device{.name = value["name"].text(), .shared = value["allowMultipleAllocations"].is_true()};
  for (const auto& [name, each] : value["attributes"].members()) device.attributes[name] = ParseAttribute(each);
  for (const auto& [name, each] : value["capacity"].members()) device.capacities[name] = each["value"].text();
  for (const Value& taint : value["taints"].items()) {
    device.taints.push_back({taint["key"].text(), taint["value"].text(), taint["effect"].text()});
  }
  return device;
}

Value AttributeValue(const DeviceAttribute& attribute) {
  if (const auto* number = std::get_if<int64_t>(&attribute)) return Value::Map({{"int", *number}});
  if (const auto* truth = std::get_if<bool>(&attribute)) return Value::Map({{"bool", *truth}});
  if (const auto* version = std::get_if<SemanticVersion>(&attribute)) return Value::Map({{"version", version->text}});
  return Value::Map({{"string", std::get<std::string>(attribute)}});
}

// Without a default, a request that names no amount would take everything.
Value WholeUnitsPolicy(std::string_view quantity) {
  Value range = Value::Map({{"min", "1"}});
  // The API server wants room for one step.
  if (ParseWholeQuantity(quantity) > 1) range.At("step") = "1";
  return Value::Map({{"default", "1"}, {"validRange", range}});
}

Value BytesPolicy(std::string_view usual) {
  return Value::Map({{"default", usual}, {"validRange", Value::Map({{"min", "1Mi"}})}});
}

Value DeviceValue(const Device& device) {
  Value value = Value::Map({{"name", device.name}});
  for (const auto& [name, attribute] : device.attributes) value.At("attributes").At(name) = AttributeValue(attribute);
  if (device.shared) value.At("allowMultipleAllocations") = true;
  for (const auto& [name, quantity] : device.capacities) {
    Value& capacity = value.At("capacity").At(name);
    capacity.At("value") = quantity;
    if (!device.shared) continue;
    const std::string& usual = ValueOf(device.default_requests, name);
    capacity.At("requestPolicy") = usual.empty() ? WholeUnitsPolicy(quantity) : BytesPolicy(usual);
  }
  for (const Taint& taint : device.taints) {
    value.At("taints").Append(Value::Map({{"key", taint.key}, {"value", taint.value}, {"effect", taint.effect}}));
  }
  return value;
}

}  // namespace

ResourceSlice ParseResourceSlice(const Value& object) {
  const Value& spec = object["spec"];
  const Value& pool = spec["pool"];
  return {
      ParseObjectMeta(object),
      spec["driver"].text(),
      spec["nodeName"].text(),
      {pool["name"].text(), pool["generation"].integer().value_or(0), pool["resourceSliceCount"].integer().value_or(0)},
      ParseEach(spec["devices"], ParseDevice)};
}

Value ToValue(const ResourceSlice& slice) {
  Value metadata = Value::Map({{"name", slice.name}});
  if (!slice.resource_version.empty()) metadata.At("resourceVersion") = slice.resource_version;
  if (const OwnerReference* node = slice.FindOwner("Node")) {
    const Value owner = Value::Map(
        {{"apiVersion", "v1"}, {"kind", "Node"}, {"name", slice.node_name}, {"uid", node->uid}, {"controller", true}});
    metadata.At("ownerReferences").Append(owner);
  }
  Value devices = Value::List();
  for (const Device& device : slice.devices) devices.Append(DeviceValue(device));
  const Value pool = Value::Map({{"name", slice.pool.name},
                                 {"generation", slice.pool.generation},
                                 {"resourceSliceCount", slice.pool.resource_slice_count}});
  const Value spec =
      Value::Map({{"driver", slice.driver}, {"nodeName", slice.node_name}, {"pool", pool}, {"devices", devices}});
  return Value::Map(
      {{"apiVersion", "resource.k8s.io/v1"}, {"kind", "ResourceSlice"}, {"metadata", metadata}, {"spec", spec}});
}

}  // namespace assay::kube
