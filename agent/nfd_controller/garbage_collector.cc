#include "agent/nfd_controller/garbage_collector.h"

#include <algorithm>

#include "agent/nfd_controller/controller_metrics.h"
#include "agent/plan/cluster_inputs.h"
#include "lib/base/log.h"
#include "lib/kube/api/small_kinds.h"

namespace assay::agent {

CollectedKind NodeFeatureKind() { return {"NodeFeature", AllNodeFeatures(), std::string(kNodeFeatureNodeLabel)}; }

CollectedKind ResourceTopologyKind() { return {"NodeResourceTopology", kube::NodeResourceTopologies(), ""}; }

GarbageCollector::GarbageCollector(kube::Client& client, metrics::Registry& registry, const NodeWatch& nodes,
                                   CollectedKind kind, GcOptions options)
    : client_(client),
      registry_(registry),
      nodes_(nodes),
      kind_(std::move(kind)),
      options_(options),
      queue_({.first_retry = std::chrono::seconds(1), .longest_retry = std::chrono::minutes(10)}) {
  for (const auto& counter : {kGcDeleted, kGcFailures}) registry_.Add(counter, {{"kind", kind_.name}}, 0);
  objects_.emplace(client, kind_.collection.MetadataOnly(),
                   kube::InformerOptions<Object>{
                       .transform = [this](const Value& document) { return Parse(document); },
                       .on_upsert = [this](const ObjectPointer& object) { Enqueue(object->key(), SteadyClock::now()); },
                       .on_delete = [this](const ObjectPointer& object) { queue_.Forget(object->key()); },
                       .merge = KeepFirstSeen});
  started_.Raise();
}

GarbageCollector::~GarbageCollector() { queue_.ShutDown(); }

std::optional<GarbageCollector::Object> GarbageCollector::Parse(const Value& document) const {
  const kube::ManagedObject meta = kube::ParseManagedObject(document);
  const std::string& node = kind_.node_label.empty() ? meta.name : kube::ValueOf(meta.labels, kind_.node_label);
  // Kubernetes deletes what only its Node owns, such as assay's own topology objects.
  const bool goes_with_node = meta.owner_references.size() == 1 && meta.FindOwner("Node") != nullptr;
  if (node.empty() || meta.terminating || goes_with_node) return std::nullopt;
  std::string written = meta.creation_timestamp;
  for (const kube::ManagedObject::Entry& entry : meta.managed_fields) written = std::max(written, entry.time);
  // An object's author can put any time in its managedFields.
  const auto now = WallClock::now();
  return Object{.in_namespace = meta.in_namespace,
                .name = meta.name,
                .uid = meta.uid,
                .resource_version = meta.resource_version,
                .node = node,
                .written = std::min(ParseTimestamp(written).value_or(now), now),
                .first_seen = SteadyClock::now()};
}

GarbageCollector::ObjectPointer GarbageCollector::KeepFirstSeen(const ObjectPointer& previous, Object next) {
  if (previous && previous->uid == next.uid && previous->node == next.node) next.first_seen = previous->first_seen;
  return std::make_shared<const Object>(std::move(next));
}

void GarbageCollector::Refresh() {
  const std::shared_ptr<const StringMap> nodes = nodes_.Get();
  if (nodes == refreshed_with_) return;
  refreshed_with_ = nodes;
  for (const auto& [key, object] : objects_->Get().objects) {
    if (!nodes->contains(object->node)) Enqueue(key, DueTime(*object));
  }
}

void GarbageCollector::Enqueue(const std::string& key, SteadyClock::time_point due) {
  queue_.AddAt(key, due, [this, key](const Wakeup& /*stop*/) { return Check(key); });
}

SteadyClock::time_point GarbageCollector::DueTime(const Object& object) const {
  const std::optional<SteadyClock::time_point> deleted = nodes_.DeletedAt(object.node);
  if (deleted && *deleted > object.first_seen) return *deleted + options_.delay;
  const auto age = std::chrono::floor<Milliseconds>(WallClock::now() - object.written);
  return std::max(object.first_seen + options_.delay, SteadyClock::now() + options_.unknown_node_age - age);
}

WorkQueue::Outcome GarbageCollector::Check(const std::string& key) {
  started_.Wait();
  const ObjectPointer object = objects_->Find(key);
  const std::shared_ptr<const StringMap> nodes = nodes_.Get();
  if (!object || !nodes || nodes->contains(object->node)) return WorkQueue::Outcome::kDone;
  if (const auto due = DueTime(*object); SteadyClock::now() < due) {
    Enqueue(key, due);
    return WorkQueue::Outcome::kDone;
  }
  const Status deleted = DeleteIfNodeIsGone(*object);
  if (deleted || deleted.error().not_found()) return WorkQueue::Outcome::kDone;
  if (deleted.error().kind != Error::Kind::kConflict) {
    registry_.Add(kGcFailures, {{"kind", kind_.name}});
    LogWarning("cannot collect {} {}: {}; trying again", kind_.name, key, deleted.error().message);
  }
  return WorkQueue::Outcome::kRetry;
}

// The watch of Nodes may be behind, and a NodeFeature that goes by mistake takes its labels with it.
Status GarbageCollector::DeleteIfNodeIsGone(const Object& object) {
  const auto node = client_.Get(kube::Nodes().MetadataOnly(), object.node);
  if (node) return Fail(Error::Kind::kConflict, "Node {} has yet to come through the watch", object.node);
  if (!node.error().not_found()) return Failure(node.error());
  const Value preconditions = Value::Map({{"uid", object.uid}, {"resourceVersion", object.resource_version}});
  ASSAY_TRY(client_.Call({.verb = kube::Verb::kDelete,
                          .collection = kind_.collection.InNamespace(object.in_namespace),
                          .name = object.name,
                          .body = Value::Map({{"preconditions", preconditions}})}));
  registry_.Add(kGcDeleted, {{"kind", kind_.name}});
  LogInfo("deleted {} {}, since there is no Node {}", kind_.name, object.key(), object.node);
  return {};
}

}  // namespace assay::agent
