#include "agent/plan/own_resource_topology.h"

namespace assay {

Result<bool> DeleteOwnResourceTopology(kube::Client& client, const std::string& node) {
  const kube::Collection collection = kube::NodeResourceTopologies();
  const auto object = client.Get(collection.MetadataOnly(), node, kube::ParseObjectMeta);
  if (!object && !object.error().not_found()) return Failure(object.error());
  if (!object || kube::ValueOf(object->labels, kManagedByLabel) != kManagedByAssay) return false;
  // NFD's updater keeps the labels of an object that it takes over, and makes its own namespace the owner.
  if (object->FindOwner("Namespace") != nullptr) return false;
  const Value preconditions = Value::Map({{"uid", object->uid}, {"resourceVersion", object->resource_version}});
  const auto deleted = client.Call({.verb = kube::Verb::kDelete,
                                    .collection = collection,
                                    .name = node,
                                    .body = Value::Map({{"preconditions", preconditions}})});
  if (!deleted && !deleted.error().not_found()) return Failure(deleted.error());
  return deleted.has_value();
}

}  // namespace assay
