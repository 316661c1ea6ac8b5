#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "agent/config/config_file.h"
#include "agent/config_reloader.h"
#include "agent/device_watcher.h"
#include "agent/dra/device_service.h"
#include "agent/group_needs_watcher.h"
#include "agent/health/health_monitor.h"
#include "agent/images/image_service.h"
#include "agent/inventory_publisher.h"
#include "agent/inventory_scanner.h"
#include "agent/local_input_watcher.h"
#include "agent/nfd_object_watcher.h"
#include "agent/node_reconciler.h"
#include "agent/problem_reporter.h"
#include "agent/resource_topology/topology_publisher.h"
#include "agent/taint_support.h"

namespace assay::agent {

// The command line of assayd.
struct Options {
  std::string node_name;
  std::string root = "/";
  ConfigPaths paths;
  std::optional<std::string> kubeconfig;
  // Without it, the daemon looks up no image.
  std::optional<std::string> image_config;
  // Without it, the inventory has nothing for NodeFeatureGroups beyond its usual content.
  std::optional<ConfigMapName> group_needs;
  // Empty for no HTTP server.
  std::string listen = ":8080";
  // Without it, the daemon changes no cgroup or interrupt, but to undo what it has recorded.
  bool isolate_cores = false;
  bool watch_idle_gpus = false;
  bool oneshot = false;
  bool dry_run = false;
  // The help or the version, to print in place of running.
  std::string message;
};

// What main() has checked before anything starts.
struct Setup {
  Options options;
  ConfigFile config;
  LocalInputReader local;
  kube::Connection connection;
};

// Raised by signal handlers.
struct Signals {
  Wakeup stop;
  // Read the files and the machine again.
  Wakeup reload;
};

// One loop: whenever any input changes, it plans the whole desired state again and publishes the difference.
// Watchers only raise a flag, so any number of events while a write is blocked come to one more pass.
class Daemon {
 public:
  Daemon(Setup setup, const Signals& signals);

  // Until `stop` is raised. It leaves everything published.
  Status Run();

 private:
  void Pass();
  void SelectConfig(const kube::Node* node);
  void ReadHistory(const kube::Node& node);
  void UpdateServices(const NodeView& view, const HealthReport& health, DesiredState& state);
  void UpdatePublishers(const kube::Node* node, const PlanInputs& inputs, bool can_plan);
  std::vector<Problem> WatcherProblems() const;
  void ReportProblems(const Desired& served, const kube::Node* node);
  Deadline NextDeadline() const;
  void Sleep();
  Status Healthy() const;
  Status Ready() const;

  const Options options_;
  const Signals& signals_;
  const HostFs host_;
  Wakeup changed_;
  Liveness liveness_;
  metrics::Registry registry_;
  kube::Client client_;
  kube::EventRecorder events_;
  ProblemReporter problems_;
  ConfigReloader config_reloader_;
  LocalInputWatcher local_watcher_;
  NfdObjectWatcher nfd_watcher_;
  SliceWatcher slice_watcher_;
  DeviceWatcher device_watcher_;
  HealthMonitor health_monitor_;
  TaintSupport taint_support_;
  InventoryScanner scanner_;
  NodeReconciler reconciler_;
  // None in a dry run or a named instance. With labelsOnly, only the last three.
  std::optional<CoreService> core_service_;
  std::optional<DeviceService> device_service_;
  std::optional<ImageService> image_service_;
  std::optional<GroupNeedsWatcher> group_needs_;
  std::optional<InventoryPublisher> inventory_publisher_;
  std::optional<ResourceTopologyPublisher> topology_publisher_;
  // As of the last pass, for the threads that serve /healthz and /readyz.
  mutable Mutex mutex_;
  Status state_directory_status_ ASSAY_GUARDED_BY(mutex_);
  std::atomic<bool> standing_by_ = false;

  // The settings of the Node's pool, or the common ones, and where they come from.
  std::shared_ptr<const ConfigFile> config_file_;
  const Pool* pool_ = nullptr;
  std::shared_ptr<const Config> config_;
  // From the last record that could be read, and the version of the Node that was last looked at for one.
  std::shared_ptr<const RuleHistory> history_ = std::make_shared<const RuleHistory>();
  std::string history_version_;
  // The desired state in two parts: the plan, and what the services add. Without the second, nothing is published.
  PlanInputs planned_from_;
  DesiredState planned_;
  std::optional<Desired> served_;
};

}  // namespace assay::agent
