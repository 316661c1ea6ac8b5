#include "agent/resource_topology/topology_publisher.h"

#include "agent/daemon_metrics.h"
#include "agent/huge_page_pools.h"
#include "agent/plan/own_resource_topology.h"
#include "lib/base/log.h"
#include "probes/kubelet.h"

namespace assay::agent {
namespace {

// The kubelet writes several files for one pod.
constexpr Milliseconds kKubeletFilesSettleTime(250);
// PodResources has no watch, and a pod that ends may change no file.
constexpr std::chrono::seconds kPodResourcesInterval(10);
constexpr std::chrono::seconds kPodResourcesTimeout(10);
// A kubelet that has just started answers before it knows its pods, and all would seem free.
constexpr std::chrono::seconds kKubeletStartTime(5);

std::vector<std::string> FilesThatFollowPods(const std::string& configured) {
  std::vector<std::string> paths = {"/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"};
  for (const std::string& directory : KubeletDirectories(configured)) {
    for (const char* name : {"pods", "cpu_manager_state", "memory_manager_state"}) {
      paths.push_back(fmt::format("{}/{}", directory, name));
    }
  }
  return paths;
}

}  // namespace

ResourceTopologyPublisher::ResourceTopologyPublisher(const ServiceContext& context)
    : context_(context), queue_({.first_retry = std::chrono::seconds(1)}) {}

// The worker reads the informer, whose thread adds to the queue.
ResourceTopologyPublisher::~ResourceTopologyPublisher() { queue_.ShutDown(); }

void ResourceTopologyPublisher::Update(const kube::Node* node, const Config& config, const Inventory& inventory) {
  std::optional<Target> target;
  if (node != nullptr) target.emplace();
  if (node != nullptr && config.nfd.resource_topology) {
    target = {true, node->uid, config.kubelet_directory, config.nfd.topology_updater};
    if (inventory.topology.value) target->numa_nodes = inventory.topology.value->numa_nodes;
  }
  const bool files_changed = kubelet_files_ && kubelet_files_->TakeChange();
  const MutexLock lock(mutex_);
  if (target == target_ && !files_changed) return;
  WatchKubelet(target);
  target_ = std::move(target);
  Schedule(files_changed ? kKubeletFilesSettleTime : Milliseconds(0));
}

void ResourceTopologyPublisher::WatchKubelet(const std::optional<Target>& target) {
  if (!target || !target->enabled) {
    kubelet_files_.reset();
    return;
  }
  const bool is_first = !kubelet_files_;
  if (is_first) kubelet_files_.emplace(context_.host);
  const Status watching = kubelet_files_->Watch(FilesThatFollowPods(target->kubelet_directory));
  if (!watching && is_first) LogWarning("{}; the NodeResourceTopology follows pods late", watching.error().message);
}

void ResourceTopologyPublisher::Schedule(Milliseconds delay) {
  queue_.AddAt("sync", SteadyClock::now() + delay, [this](const Wakeup& /*stop*/) { return Sync(); });
}

WorkQueue::Outcome ResourceTopologyPublisher::Sync() {
  std::optional<Target> target;
  {
    const MutexLock lock(mutex_);
    target = target_;
  }
  if (!target) return WorkQueue::Outcome::kDone;
  if (!target->enabled) return Remove();
  removed_ = false;
  if (!informer_) {
    informer_.emplace(context_.client, kube::NodeResourceTopologies().Named(context_.node_name),
                      kube::ParseNodeResourceTopology, [this] { Schedule(kKubeletFilesSettleTime); });
  }
  Schedule(kPodResourcesInterval);
  const Status published = Publish(*target);
  if (published) return WorkQueue::Outcome::kDone;
  if (published.error().kind != Error::Kind::kConflict) Report(*target, published);
  return WorkQueue::Outcome::kRetry;
}

// An earlier daemon may have had the setting on, so each start costs one request.
WorkQueue::Outcome ResourceTopologyPublisher::Remove() {
  const bool was_on = informer_.has_value();
  informer_.reset();
  context_.registry.SetAll(kResourceTopologyPublished, {});
  if (removed_) return WorkQueue::Outcome::kDone;
  const Result<bool> deleted = DeleteOwnResourceTopology(context_.client, context_.node_name);
  // A role that does not let the daemon look has seldom let it write.
  if (!deleted && deleted.error().kind != Error::Kind::kInvalid) return WorkQueue::Outcome::kRetry;
  if (!deleted && was_on) LogWarning("cannot delete the NodeResourceTopology: {}", deleted.error().message);
  if (deleted.value_or(false)) LogInfo("deleted the NodeResourceTopology, since nfd.resourceTopology is off");
  removed_ = true;
  return WorkQueue::Outcome::kDone;
}

// Nothing while the kubelet is starting.
Result<std::optional<ResourceTopologyInputs>> ResourceTopologyPublisher::AskKubelet(const Target& target) {
  const HostFs& host = context_.host;
  const std::string directory = FindKubeletDirectory(host, target.kubelet_directory);
  if (directory.empty()) return Invalid("the kubelet's directory is not in a usual place; set kubeletDir");
  const std::string socket = fmt::format("{}/{}", directory, rpc::kPodResourcesSocket);
  ASSAY_ASSIGN(const struct stat status, host.Stat(socket));
  const WallClock::time_point started = WallClock::from_time_t(status.st_mtime);
  if (const auto age = WallClock::now() - started; age.count() >= 0 && age < kKubeletStartTime) {
    Schedule(std::chrono::ceil<Milliseconds>(kKubeletStartTime - age));
    return std::nullopt;
  }
  if (started != kubelet_started_) {
    ASSAY_ASSIGN(topology_manager_, ReadTopologyManagerConfig(host, target.kubelet_directory));
    if (!topology_manager_) LogWarning("the kubelet's configuration is not found, so its topology policy is left out");
    kubelet_started_ = started;
  }
  ResourceTopologyInputs inputs{context_.node_name, target.settings, target.numa_nodes, ReadHugePagePools(host),
                                topology_manager_};
  ASSAY_ASSIGN(std::string local_socket, host.LocalPath(socket));
  rpc::PodResourcesClient kubelet(std::move(local_socket));
  const auto deadline = SteadyClock::now() + kPodResourcesTimeout;
  ASSAY_ASSIGN(inputs.allocatable, kubelet.GetAllocatableResources(deadline));
  ASSAY_ASSIGN(inputs.pods, kubelet.List(deadline));
  return inputs;
}

Status ResourceTopologyPublisher::Publish(const Target& target) {
  const kube::SyncState state = informer_->state();
  if (state == kube::SyncState::kMissing) {
    return Invalid(
        "the cluster has no CRD for it; apply daemonset/crds/noderesourcetopologies.yaml, or set the chart "
        "value crds.install");
  }
  if (state == kube::SyncState::kFailing) {
    return Unavailable(
        "they cannot be listed; the daemon needs list, watch, create and update on noderesourcetopologies");
  }
  if (state == kube::SyncState::kStarting || target.numa_nodes.empty()) return {};
  ASSAY_ASSIGN(const std::optional<ResourceTopologyInputs> inputs, AskKubelet(target));
  if (!inputs) return {};

  const auto current = informer_->Find(context_.node_name);
  kube::NodeResourceTopology wanted{current ? kube::ObjectMeta(*current) : kube::ObjectMeta{.name = context_.node_name},
                                    PlanResourceTopology(*inputs)};
  wanted.labels[std::string(kManagedByLabel)] = kManagedByAssay;
  wanted.owner_references = {{"Node", target.node_uid}};
  if (current && current->topology == wanted.topology && current->labels == wanted.labels &&
      current->owner_references == wanted.owner_references) {
    Report(target, {});
    return {};
  }
  if (!limiter_.TryWrite()) {
    Schedule(std::chrono::ceil<Milliseconds>(*limiter_.deadline() - SteadyClock::now()));
    return {};
  }
  const Result<Value> reply = context_.client.Call({.verb = current ? kube::Verb::kUpdate : kube::Verb::kCreate,
                                                    .collection = kube::NodeResourceTopologies(),
                                                    .name = current ? context_.node_name : "",
                                                    .body = ToValue(wanted)});
  if (!reply || kube::ParseNodeResourceTopology(*reply).topology != wanted.topology) {
    limiter_.Failed();
    if (!reply) return Failure(reply.error());
    return Invalid("the API server does not store it as it is sent; look for a webhook or an outdated CRD");
  }
  limiter_.Succeeded();
  Report(target, {});
  return {};
}

void ResourceTopologyPublisher::Report(const Target& target, const Status& status) {
  context_.registry.Set(kResourceTopologyPublished, {}, status ? 1 : 0);
  const std::string error = status ? "" : "cannot keep the NodeResourceTopology: " + status.error().message;
  if (!status && error != last_error_) {
    LogWarning("{}", error);
    context_.events.Record({.regarding = {"Node", "", context_.node_name, target.node_uid},
                            .reason = "ResourceTopologyStale",
                            .note = error});
  }
  last_error_ = error;
}

}  // namespace assay::agent
