#include "agent/nfd_controller/feature_group.h"

#include "agent/plan/cluster_inputs.h"
#include "lib/base/hash.h"
#include "lib/base/json.h"

namespace assay::agent {
namespace {

StringSet MembersInStatus(const Value& object) {
  StringSet names;
  for (const Value& node : object["status"]["nodes"].items()) names.insert(node["name"].text());
  return names;
}

}  // namespace

kube::Collection NodeFeatureGroups() { return {.api = std::string(kNfdApi), .resource = "nodefeaturegroups"}; }

size_t FeatureGroup::Size() const {
  // A byte for each node of a large cluster. The options and patterns that a spec names take more than their text.
  return 8 * kKiB + (spec ? 4 * spec->size() : 0);
}

FeatureGroup ParseFeatureGroup(const Value& object) {
  const kube::ObjectMeta meta = kube::ParseObjectMeta(object);
  std::string spec = ToJson(object["spec"]);
  return {.in_namespace = meta.in_namespace,
          .name = meta.name,
          .uid = meta.uid,
          .creation_timestamp = meta.creation_timestamp,
          .spec = spec.size() <= kMaxGroupSpecBytes ? std::optional(std::move(spec)) : std::nullopt,
          .status_digest = DigestOfMembers(MembersInStatus(object))};
}

GroupWithStatus ParseGroupWithStatus(const Value& object) {
  return {ParseFeatureGroup(object), kube::ParseObjectMeta(object).resource_version, MembersInStatus(object)};
}

Value ToStatusUpdate(const GroupWithStatus& group) {
  Value nodes = Value::List();
  for (const std::string& name : group.members) nodes.Append(Value::Map({{"name", name}}));
  const Value metadata = Value::Map(
      {{"namespace", group.in_namespace}, {"name", group.name}, {"resourceVersion", group.resource_version}});
  return Value::Map({{"apiVersion", kNfdApi.substr(std::string_view("/apis/").size())},
                     {"kind", kGroupKind},
                     {"metadata", metadata},
                     {"status", Value::Map({{"nodes", std::move(nodes)}})}});
}

std::string DigestOfMembers(const StringSet& names) { return StableHash(Join(names, "\n")); }

}  // namespace assay::agent
