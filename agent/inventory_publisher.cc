#include "agent/inventory_publisher.h"

#include <malloc.h>

#include "agent/daemon_metrics.h"
#include "agent/inventory/facts.h"
#include "agent/inventory/recorded_features.h"
#include "lib/base/log.h"

namespace assay::agent {
namespace {

// The labels go first, and the events of one hot-plug come to one write.
constexpr Milliseconds kInventoryDelay(250);

// "HardwareChanged"
std::string ReasonOfChange(const FactChange& change) {
  return Upper(change.kind.substr(0, 1)) + change.kind.substr(1) + "Changed";
}

}  // namespace

InventoryPublisher::InventoryPublisher(const ServiceContext& context, ConfigPaths paths)
    : context_(context),
      paths_(std::move(paths)),
      queue_({.first_retry = std::chrono::seconds(1), .longest_retry = std::chrono::minutes(2)}) {}

// The worker reads the informer, whose thread adds to the queue.
InventoryPublisher::~InventoryPublisher() { queue_.ShutDown(); }

InventoryPublisher::Object InventoryPublisher::ParseObject(const Value& object) {
  return {kube::ParseObjectMeta(object), ParseNodeInventory(object)};
}

void InventoryPublisher::Update(const kube::Node& node, const PlanInputs& plan, const ConfigFile& file,
                                const Pool* pool, const std::shared_ptr<const GroupNeeds>& group_needs) {
  const MutexLock lock(mutex_);
  if (target_ && target_->node_uid == node.uid && target_->inputs.plan == plan &&
      target_->inputs.group_needs == group_needs) {
    return;
  }
  const bool same_config = target_ && target_->inputs.plan.config == plan.config;
  target_ = std::make_shared<const Target>(
      Target{node.uid,
             {.node_name = node.name,
              .plan = plan,
              .pool = pool != nullptr ? pool->name : "",
              .config = same_config ? target_->inputs.config : ConfigTextsOf(paths_, file, pool),
              .own_rules = paths_.rules,
              .group_needs = group_needs}});
  if (!informer_) {
    informer_.emplace(context_.client, NodeInventories().Named(node.name),
                      kube::InformerOptions<Object>{.transform = ParseObject,
                                                    .on_upsert = [this](const ObjectPointer& it) { Observe(it); },
                                                    .on_delete = [this](const ObjectPointer&) { Observe(nullptr); },
                                                    .on_change = [this] { Schedule(kInventoryDelay); }});
  }
  Schedule(kInventoryDelay);
}

void InventoryPublisher::Pause() {
  const MutexLock lock(mutex_);
  target_.reset();
}

void InventoryPublisher::Observe(const ObjectPointer& object) {
  const MutexLock lock(mutex_);
  current_ = object;
}

void InventoryPublisher::Schedule(Milliseconds delay) {
  queue_.AddAt("sync", SteadyClock::now() + delay, [this](const Wakeup& /*stop*/) { return Sync(); });
}

WorkQueue::Outcome InventoryPublisher::Sync() {
  std::shared_ptr<const Target> target;
  ObjectPointer current;
  kube::SyncState state{};
  {
    const MutexLock lock(mutex_);
    target = target_;
    state = informer_->state();
    // The informer's cache changes before it calls Observe.
    current = current_ ? current_ : informer_->Find(context_.node_name);
  }
  if (!target) return WorkQueue::Outcome::kDone;
  RecordKernel(ProbeSystemFeatures(context_.host, target->inputs.plan.config->labels.worker), context_.registry);
  if (state == kube::SyncState::kMissing) {
    Report(Invalid("the cluster has no CRD for it, so only commands that run on this node can see the machine; {}",
                   kHowToInstallInventories));
  }
  if (state == kube::SyncState::kFailing) context_.registry.Set(kInventoryPublished, {}, 0);
  // Without the stored object, a write would lose its changes.
  if (state != kube::SyncState::kSynced) return WorkQueue::Outcome::kDone;
  if (IsPublished(target, current)) {
    Report({});
    return WorkQueue::Outcome::kDone;
  }
  if (!limiter_.TryWrite()) {
    Schedule(std::chrono::ceil<Milliseconds>(*limiter_.deadline() - SteadyClock::now()));
    return WorkQueue::Outcome::kDone;
  }
  const Status published = Publish(*target, current);
  last_target_ = published ? target : nullptr;
  malloc_trim(0);
  if (published || published.error().kind != Error::Kind::kConflict) Report(published);
  if (published) return WorkQueue::Outcome::kDone;
  limiter_.Failed();
  return WorkQueue::Outcome::kRetry;
}

// The watch shows each write again, which is no reason to read the machine again.
bool InventoryPublisher::IsPublished(const std::shared_ptr<const Target>& target, const ObjectPointer& current) const {
  return target == last_target_.lock() && current &&
         current->metadata.resource_version == last_->metadata.resource_version;
}

Status InventoryPublisher::Publish(const Target& target, const ObjectPointer& current) {
  const bool is_whole = current && current->stored.state == InventoryState::kPresent;
  if (is_whole || !last_) last_ = current;
  const NodeInventory none;
  const Recording recording =
      RecordMachine(context_.host, target.inputs, last_ ? last_->stored.content : none, WallClock::now());
  kube::ObjectMeta metadata = current ? current->metadata : kube::ObjectMeta{.name = context_.node_name};
  const std::vector<kube::OwnerReference> owners = {{"Node", target.node_uid}};
  if (is_whole && metadata.owner_references == owners && current->stored.content == recording.inventory) return {};

  metadata.owner_references = owners;
  ASSAY_ASSIGN(const Value reply, context_.client.Call({.verb = current ? kube::Verb::kUpdate : kube::Verb::kCreate,
                                                        .collection = NodeInventories(),
                                                        .name = current ? metadata.name : "",
                                                        .body = ToValue(metadata, recording.inventory)}));
  const auto written = std::make_shared<const Object>(ParseObject(reply));
  if (written->stored.content != recording.inventory) {
    return Invalid("the API server does not store it as it is sent; look for a webhook or an outdated CRD");
  }
  limiter_.Succeeded();
  last_ = written;
  Announce(target.node_uid, recording.changes);
  const MutexLock lock(mutex_);
  // Unless the watch is ahead already.
  if (current_ == current) current_ = written;
  return {};
}

void InventoryPublisher::Announce(const std::string& node_uid, const std::vector<FactChange>& changes) {
  for (const FactChange& change : changes) {
    LogInfo("the machine has changed: {}", Describe(change));
    context_.events.Record({.regarding = {"Node", "", context_.node_name, node_uid},
                            .type = kube::EventType::kNormal,
                            .reason = ReasonOfChange(change),
                            .note = Describe(change),
                            .recurs = true});
  }
}

void InventoryPublisher::Report(const Status& status) {
  context_.registry.Set(kInventoryPublished, {}, status ? 1 : 0);
  const std::string error = status ? "" : status.error().message;
  if (!status && error != last_error_) LogWarning("cannot keep the NodeInventory: {}", error);
  last_error_ = error;
}

}  // namespace assay::agent
