#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/nfd_controller/node_watch.h"
#include "lib/base/work_queue.h"
#include "lib/kube/informer.h"
#include "metrics/registry.h"

namespace assay::agent {

struct GcOptions {
  // From a Node's deletion. A kubelet can delete its Node and register it again.
  Milliseconds delay = std::chrono::seconds(10);
  // From the last write of an object whose Node was not seen to go, and so may be yet to register.
  Milliseconds unknown_node_age = std::chrono::hours(1);
};

// A kind of object that is about one node.
struct CollectedKind {
  std::string name;
  kube::Collection collection;
  // The label that names the node. If empty, the object's own name does.
  std::string node_label;
};
CollectedKind NodeFeatureKind();
CollectedKind ResourceTopologyKind();

// Deletes the objects of one kind whose Node is gone, as nfd-gc does.
class GarbageCollector {
 public:
  GarbageCollector(kube::Client& client, metrics::Registry& registry, const NodeWatch& nodes, CollectedKind kind,
                   GcOptions options);
  ~GarbageCollector();

  // Call it when Nodes may have come or gone, always from the same thread.
  void Refresh();

 private:
  struct Object {
    std::string in_namespace;
    std::string name;
    std::string uid;
    std::string resource_version;
    std::string node;
    WallClock::time_point written;
    // When the watch first showed it for this node.
    SteadyClock::time_point first_seen;

    std::string key() const { return in_namespace.empty() ? name : in_namespace + "/" + name; }
  };
  using ObjectPointer = std::shared_ptr<const Object>;

  std::optional<Object> Parse(const Value& document) const;
  static ObjectPointer KeepFirstSeen(const ObjectPointer& previous, Object next);
  void Enqueue(const std::string& key, SteadyClock::time_point due);
  WorkQueue::Outcome Check(const std::string& key);
  SteadyClock::time_point DueTime(const Object& object) const;
  Status DeleteIfNodeIsGone(const Object& object);

  kube::Client& client_;
  metrics::Registry& registry_;
  const NodeWatch& nodes_;
  const CollectedKind kind_;
  const GcOptions options_;
  std::shared_ptr<const StringMap> refreshed_with_;
  WorkQueue queue_;
  // Raised once the informer exists, which the worker reads.
  const Wakeup started_;
  std::optional<kube::Informer<Object>> objects_;
};

}  // namespace assay::agent
