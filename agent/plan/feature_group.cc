#include "agent/plan/feature_group.h"

#include "agent/plan/cluster_inputs.h"
#include "lib/base/hash.h"
#include "lib/base/json.h"

namespace assay {
namespace {

StringSet MembersInStatus(const Value& object) {
  StringSet names;
  for (const Value& node : object["status"]["nodes"].items()) names.insert(node["name"].text());
  return names;
}

// The subresource ignores all but the status.
Status UpdateGroupStatus(kube::Client& client, const std::string& in_namespace, const std::string& name,
                         const std::string& resource_version, Value status) {
  Value body = Value::Map({{"apiVersion", kNfdApi.substr(std::string_view("/apis/").size())}, {"kind", kGroupKind}});
  body.At("metadata") =
      Value::Map({{"namespace", in_namespace}, {"name", name}, {"resourceVersion", resource_version}});
  if (!status.is_null()) body.At("status") = std::move(status);
  ASSAY_TRY(client.Call({.verb = kube::Verb::kUpdate,
                         .collection = NodeFeatureGroups().InNamespace(in_namespace).MetadataOnly(),
                         .name = name,
                         .subresource = "status",
                         .body = std::move(body)}));
  return {};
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

Status WriteGroupStatus(kube::Client& client, const GroupWithStatus& group) {
  Value nodes = Value::List();
  for (const std::string& name : group.members) nodes.Append(Value::Map({{"name", name}}));
  return UpdateGroupStatus(client, group.in_namespace, group.name, group.resource_version,
                           Value::Map({{"nodes", std::move(nodes)}}));
}

Status RemoveGroupStatus(kube::Client& client, const kube::ObjectMeta& group) {
  return UpdateGroupStatus(client, group.in_namespace, group.name, group.resource_version, Value());
}

std::string DigestOfMembers(const StringSet& names) { return StableHash(Join(names, "\n")); }

}  // namespace assay
