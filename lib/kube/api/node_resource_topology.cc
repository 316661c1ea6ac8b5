#include "lib/kube/api/node_resource_topology.h"

#include "lib/base/quantity.h"

namespace assay::kube {
namespace {

ZoneCost ParseZoneCost(const Value& cost) { return {cost["name"].text(), cost["value"].integer().value_or(0)}; }

ZoneResource ParseZoneResource(const Value& resource) {
  const auto amount = [&resource](const char* key) { return ParseWholeQuantity(resource[key].text()).value_or(-1); };
  return {resource["name"].text(), amount("capacity"), amount("allocatable"), amount("available")};
}

Zone ParseZone(const Value& zone) {
  return {zone["name"].text(), zone["type"].text(), ParseEach(zone["costs"], ParseZoneCost),
          ParseEach(zone["resources"], ParseZoneResource)};
}

Value ZoneValue(const Zone& zone) {
  Value value = Value::Map({{"name", zone.name}, {"type", zone.type}});
  for (const ZoneCost& cost : zone.costs) {
    value.At("costs").Append(Value::Map({{"name", cost.name}, {"value", cost.value}}));
  }
  for (const ZoneResource& resource : zone.resources) {
    value.At("resources")
        .Append(Value::Map({{"name", resource.name},
                            {"capacity", std::to_string(resource.capacity)},
                            {"allocatable", std::to_string(resource.allocatable)},
                            {"available", std::to_string(resource.available)}}));
  }
  return value;
}

}  // namespace

NodeResourceTopology ParseNodeResourceTopology(const Value& object) {
  ResourceTopology topology{.zones = ParseEach(object["zones"], ParseZone),
                            .topology_policies = object["topologyPolicies"].ToStrings()};
  for (const Value& attribute : object["attributes"].items()) {
    topology.attributes[attribute["name"].text()] = attribute["value"].text();
  }
  return {ParseObjectMeta(object), std::move(topology)};
}

Value ToValue(const NodeResourceTopology& object) {
  Value metadata = Value::Map({{"name", object.name}, {"labels", object.labels}, {"annotations", object.annotations}});
  if (!object.resource_version.empty()) metadata.At("resourceVersion") = object.resource_version;
  if (const OwnerReference* node = object.FindOwner("Node")) {
    metadata.At("ownerReferences")
        .Append(Value::Map(
            {{"apiVersion", "v1"}, {"kind", "Node"}, {"name", object.name}, {"uid", node->uid}, {"controller", true}}));
  }
  Value value = Value::Map({{"apiVersion", "topology.node.k8s.io/v1alpha2"},
                            {"kind", "NodeResourceTopology"},
                            {"metadata", std::move(metadata)},
                            {"topologyPolicies", object.topology.topology_policies},
                            {"zones", Value::List()}});
  for (const auto& [name, text] : object.topology.attributes) {
    value.At("attributes").Append(Value::Map({{"name", name}, {"value", text}}));
  }
  for (const Zone& zone : object.topology.zones) value.At("zones").Append(ZoneValue(zone));
  return value;
}

}  // namespace assay::kube
