#include "agent/daemon.h"

#include <malloc.h>
#include <poll.h>

#include <algorithm>

#include "agent/daemon_metrics.h"
#include "lib/base/log.h"
#include "lib/base/version.h"
#include "metrics/server.h"
#include "publisher/ownership.h"

namespace assay::agent {
namespace {

// Several lists may be read at once, and all must fit in the chart's memory limit.
constexpr size_t kMaxPageBytes = 2 * kMiB;
constexpr size_t kMaxReplyValues = 50'000;

}  // namespace

Daemon::Daemon(Setup setup, const Signals& signals)
    : options_(std::move(setup.options)),
      signals_(signals),
      host_(setup.local.host()),
      client_(std::move(setup.connection), {.dry_run = options_.dry_run,
                                            .cancel = &signals.stop,
                                            .on_request = CountRequestsIn(registry_),
                                            .max_page_bytes = kMaxPageBytes,
                                            .max_values = kMaxReplyValues}),
      events_(client_, options_.node_name),
      problems_(registry_, events_),
      config_reloader_(options_.paths, std::move(setup.config)),
      local_watcher_(std::move(setup.local)),
      nfd_watcher_(client_, options_.node_name, changed_),
      slice_watcher_(client_, options_.node_name, changed_),
      device_watcher_(host_, options_.dry_run),
      health_monitor_(host_, changed_),
      taint_support_(client_, options_.node_name),
      scanner_(host_, registry_, changed_),
      reconciler_(client_, options_.node_name, registry_, events_, changed_) {
  registry_.Set(kBuildInfo, {{"version", std::string(Version())}}, 1);
  const Config& config = config_reloader_.file()->common;
  if (options_.dry_run || !config.instance.empty()) return;
  const ServiceContext context{options_.node_name, host_, client_, registry_, events_, changed_};
  group_needs_.emplace(client_, options_.group_needs, changed_);
  inventory_publisher_.emplace(context, options_.paths);
  topology_publisher_.emplace(context);
  if (config.labels_only()) return;
  core_service_.emplace(context, options_.isolate_cores);
  device_service_.emplace(context, *core_service_);
  if (options_.image_config) image_service_.emplace(context, *options_.image_config);
}

Status Daemon::Run() {
  std::unique_ptr<http::Server> server;
  if (!options_.listen.empty()) {
    ASSAY_ASSIGN(server, metrics::Serve(
                             options_.listen, [this] { return registry_.Scrape(); }, [this] { return Healthy(); },
                             [this] { return Ready(); }));
  }
  LogInfo("assayd {} for Node {}{}", Version(), options_.node_name,
          server ? fmt::format(", serving metrics on port {}", server->port()) : "");
  if (config_reloader_.file()->common.labels_only()) LogInfo("{}", kLabelsOnlyNote);
  while (!signals_.stop.raised()) {
    liveness_.BeginWork();
    Pass();
    liveness_.EndWork();
    Sleep();
  }
  LogInfo("stopping; what is published stays");
  return {};
}

void Daemon::Pass() {
  changed_.Take();
  taint_support_.CancelRetry();
  const bool reload = signals_.reload.Take();
  if (reload) {
    config_reloader_.CheckNow();
    local_watcher_.RereadNow();
  }
  config_reloader_.Refresh();
  registry_.Set(kConfigValid, {}, config_reloader_.status() ? 1 : 0);
  const std::shared_ptr<const kube::Node> node = reconciler_.node();
  SelectConfig(node.get());
  if (node) ReadHistory(*node);
  const Config& config = *config_;

  PlanInputs inputs{.config = config_,
                    .local = local_watcher_.Refresh(config),
                    .cluster = nfd_watcher_.Refresh(config_),
                    .history = history_};
  scanner_.Configure(config.ForProbes(options_.node_name, NeedsOf(config.labels, *inputs.local, *inputs.cluster)),
                     config.RescanInterval());
  if (reload) scanner_.RescanNow();
  const InventoryScanner::Snapshot scan = scanner_.Latest();
  inputs.inventory = scan.inventory;
  const NodeSlices slices = slice_watcher_.Refresh(config);
  const SharedCatalog devices = device_watcher_.Refresh(config, scan.inventory, node.get(), slices);
  // The form that shared devices are published in depends on the gate.
  const bool awaits_gate = SharesAny(config.share) && slices.consumable_capacity == FeatureGate::kUnknown;
  if (slices.complete() && !awaits_gate) inputs.devices = devices;
  const HealthReport& health = health_monitor_.Refresh(
      {config_, scan.inventory, devices, device_service_ ? device_service_->HeldDevices() : StringSet(),
       options_.watch_idle_gpus && node && !InMaintenance(*node)},
      !options_.dry_run && !standing_by_);
  inputs.faults = health.faults;
  const bool can_plan = scan.publishable && !nfd_watcher_.starting();
  // Most passes are for the Node or a pod, which no rule can see.
  if (can_plan && inputs != planned_from_) {
    planned_ = PlanDesiredState(inputs);
    planned_from_ = inputs;
  }

  // The node is served even while nothing can be published. The devices are this pass's or none: another plugin may
  // have come since the last plan.
  DesiredState served;
  if (can_plan) served.devices = planned_.devices;
  const bool provisional_cores = !node && config_file_->cores_depend_on_pool;
  UpdateServices(
      {config, provisional_cores, *scan.inventory, node.get(), slices, devices, device_watcher_.plugin_devices()},
      health, served);

  // A plan made without the Node may be another pool's, and must not be published when the Node appears. Two daemons
  // for one Node would undo each other's writes, so the one without the ledger's lock makes none.
  if (!node || standing_by_) {
    served_.reset();
  } else if (can_plan) {
    served_ = served.node.desired;
  }
  if (served_) {
    DesiredState state{planned_.node, std::move(served.devices)};
    state.node.desired.Merge(*served_);
    std::ranges::move(WatcherProblems(), std::back_inserter(state.node.desired.problems));
    if (state.devices && slices.state == kube::SyncState::kSynced) {
      FitSickDevices(slices.own, taint_support_.Check(slices.own, *state.devices), *state.devices);
    }
    reconciler_.Reconcile(*node, slices, std::move(state));
  }
  if (inventory_publisher_) UpdatePublishers(served_ ? node.get() : nullptr, inputs, can_plan);
  if (can_plan) ReportProblems(served.node.desired, node.get());
}

void Daemon::SelectConfig(const kube::Node* node) {
  const std::shared_ptr<const ConfigFile>& file = config_reloader_.file();
  const Pool* pool = file->PoolOf(node != nullptr ? node->labels : StringMap());
  if (file == config_file_ && pool == pool_) return;
  config_file_ = file;
  pool_ = pool;
  config_ = pool != nullptr ? std::make_shared<const Config>(file->ForPool(pool))
                            : std::shared_ptr<const Config>(file, &file->common);
  local_watcher_.RereadNow();
}

void Daemon::ReadHistory(const kube::Node& node) {
  if (node.resource_version == history_version_) return;
  history_version_ = node.resource_version;
  std::optional<RuleHistory> history = RuleHistoryOf(node, config_->instance);
  if (history && *history != *history_) history_ = std::make_shared<const RuleHistory>(*std::move(history));
}

void Daemon::UpdateServices(const NodeView& view, const HealthReport& health, DesiredState& state) {
  // What an earlier daemon offered can no longer be delivered, and goes.
  if (view.config.labels_only()) return;
  if (!core_service_ || !device_service_) {
    state.node.desired.incomplete_sources.AddAll(OriginKind::kService);
    if (view.config.cores.offer_as == CoresOfferedAs::kClaims) state.devices.reset();
    return;
  }
  core_service_->Update(view, state);
  device_service_->Update(view, health, state);
  if (image_service_) image_service_->Update(view, state);
  standing_by_ = core_service_->standing_by();
  Status directory = core_service_->store().CheckDirectory();
  const MutexLock lock(mutex_);
  state_directory_status_ = std::move(directory);
}

// Without its Node, an object would be collected as garbage as often as it was written.
void Daemon::UpdatePublishers(const kube::Node* node, const PlanInputs& inputs, bool can_plan) {
  const std::shared_ptr<const GroupNeeds> group_needs = group_needs_->Refresh();
  if (node == nullptr) {
    inventory_publisher_->Pause();
  } else if (can_plan) {
    inventory_publisher_->Update(*node, inputs, *config_file_, pool_, group_needs);
  }
  topology_publisher_->Update(node, *config_, *inputs.inventory);
}

std::vector<Problem> Daemon::WatcherProblems() const {
  std::vector<Problem> problems;
  if (const Status& loaded = config_reloader_.status(); !loaded) {
    problems.push_back({"config", loaded.error().message + "; the last good configuration stays in use"});
  }
  if (const Status& saved = device_watcher_.save_status(); !saved) {
    problems.push_back({"devices", "cannot record which devices other plugins offer: " + saved.error().message});
  }
  if (const Status& saved = health_monitor_.save_status(); !saved) {
    problems.push_back({"devices", "cannot record which devices are unhealthy: " + saved.error().message});
  }
  return problems;
}

void Daemon::ReportProblems(const Desired& served, const kube::Node* node) {
  std::vector<Problem> problems = planned_.node.desired.problems;
  problems.insert(problems.end(), served.problems.begin(), served.problems.end());
  std::ranges::move(reconciler_.problems(), std::back_inserter(problems));
  std::ranges::move(WatcherProblems(), std::back_inserter(problems));
  problems_.Report(problems, node);
}

// Only the parts that each pass updates count. Another's deadline would stay due, and the loop would spin.
Deadline Daemon::NextDeadline() const {
  return Earliest({config_reloader_.deadline(), local_watcher_.deadline(), nfd_watcher_.deadline(),
                   slice_watcher_.deadline(), device_watcher_.deadline(), served_ ? reconciler_.deadline() : Deadline(),
                   health_monitor_.deadline(), taint_support_.deadline(),
                   group_needs_ ? group_needs_->deadline() : Deadline(),
                   core_service_ ? core_service_->deadline() : Deadline(),
                   device_service_ ? device_service_->deadline() : Deadline(),
                   image_service_ ? image_service_->deadline() : Deadline()});
}

void Daemon::Sleep() {
  // A pass over a large machine leaves megabytes of freed heap behind.
  malloc_trim(0);
  std::vector<pollfd> fds;
  for (const int fd :
       {signals_.stop.fd(), signals_.reload.fd(), changed_.fd(), config_reloader_.fd(), local_watcher_.fds()[0],
        local_watcher_.fds()[1], device_watcher_.fd(), topology_publisher_ ? topology_publisher_->fd() : -1}) {
    fds.push_back({fd, POLLIN, 0});
  }
  // The scanner's events call for a pass only once a probe has found a change.
  const auto fds_for_a_pass = std::ssize(fds);
  for (const int fd : scanner_.fds()) fds.push_back({fd, POLLIN, 0});
  const Deadline deadline = NextDeadline();
  const auto is_readable = [](const pollfd& entry) { return entry.revents != 0; };
  while (poll(fds.data(), fds.size(), PollTimeout(deadline)) > 0) {
    if (std::any_of(fds.begin() + fds_for_a_pass, fds.end(), is_readable)) scanner_.HandleEvents();
    if (std::any_of(fds.begin(), fds.begin() + fds_for_a_pass, is_readable) || IsDue(deadline)) return;
  }
}

Status Daemon::Healthy() const {
  ASSAY_TRY(liveness_.Check("publishing"));
  ASSAY_TRY(scanner_.CheckLiveness());
  const MutexLock lock(mutex_);
  return state_directory_status_;
}

Status Daemon::Ready() const {
  // A rollout with surge ends the old daemon only once the new one is ready.
  if (standing_by_) return {};
  if (!reconciler_.has_published()) return Unavailable("Node {} has not been published yet", options_.node_name);
  return {};
}

}  // namespace assay::agent
