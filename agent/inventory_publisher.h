#pragma once

#include <memory>
#include <optional>

#include "agent/inventory/recorder.h"
#include "agent/service.h"
#include "agent/write_rate_limiter.h"
#include "lib/base/work_queue.h"
#include "lib/kube/informer.h"

namespace assay::agent {

// Keeps the node's NodeInventory current, and sends an event for each change of the machine. It works on a thread of
// its own, so that no label waits for it and a cluster without the CRD loses nothing else.
class InventoryPublisher {
 public:
  InventoryPublisher(const ServiceContext& context, ConfigPaths paths);
  InventoryPublisher(const InventoryPublisher&) = delete;
  InventoryPublisher& operator=(const InventoryPublisher&) = delete;
  ~InventoryPublisher();

  // Quick. `plan` has new local inputs at each rescan, which is when the features that no rule needs are read again.
  void Update(const kube::Node& node, const PlanInputs& plan, const ConfigFile& file, const Pool* pool,
              const std::shared_ptr<const GroupNeeds>& group_needs) ASSAY_EXCLUDES(mutex_);
  // Writes nothing more until the next Update.
  void Pause() ASSAY_EXCLUDES(mutex_);

 private:
  struct Object {
    kube::ObjectMeta metadata;
    StoredInventory stored;
  };
  using ObjectPointer = std::shared_ptr<const Object>;
  struct Target {
    std::string node_uid;
    RecordInputs inputs;
  };

  static Object ParseObject(const Value& object);
  void Observe(const ObjectPointer& object) ASSAY_EXCLUDES(mutex_);
  void Schedule(Milliseconds delay);
  WorkQueue::Outcome Sync() ASSAY_EXCLUDES(mutex_);
  bool IsPublished(const std::shared_ptr<const Target>& target, const ObjectPointer& current) const;
  Status Publish(const Target& target, const ObjectPointer& current) ASSAY_EXCLUDES(mutex_);
  void Announce(const std::string& node_uid, const std::vector<FactChange>& changes);
  void Report(const Status& status);

  const ServiceContext context_;
  const ConfigPaths paths_;
  Mutex mutex_;
  std::shared_ptr<const Target> target_ ASSAY_GUARDED_BY(mutex_);
  // As the watch or our last write has shown it. Null if there is none.
  ObjectPointer current_ ASSAY_GUARDED_BY(mutex_);
  // The rest is the worker's. An object that is deleted or damaged is written again from `last_`, with its changes.
  ObjectPointer last_;
  // What `last_` was made from.
  std::weak_ptr<const Target> last_target_;
  WriteRateLimiter limiter_;
  std::string last_error_;
  WorkQueue queue_;
  // From the first Update.
  std::optional<kube::Informer<Object>> informer_;
};

}  // namespace assay::agent
