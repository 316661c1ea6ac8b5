#pragma once

#include "daemonset/cluster_source.h"
#include "daemonset/config_source.h"
#include "daemonset/liveness.h"
#include "daemonset/local_source.h"
#include "daemonset/options.h"
#include "daemonset/problem_reporter.h"
#include "daemonset/reconciler.h"
#include "daemonset/scanner.h"
#include "daemonset/service.h"

namespace assay::daemon {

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

// One loop: whenever any source changes, it works out the whole goal again and publishes the difference.
// Sources only raise a flag, so any number of events while a write is blocked come to one more pass.
class Daemon {
 public:
  Daemon(Setup setup, const Signals& signals);
  ~Daemon();

  // Until `stop` is raised. It leaves everything published.
  Status Run();

 private:
  void Pass();
  void UpdateServices(const NodeView& view, Goal& goal);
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
  EventRecorder events_;
  ProblemReporter problems_;
  ConfigSource config_source_;
  LocalSource local_source_;
  ClusterSource cluster_source_;
  PoolSource pool_source_;
  DeviceSource device_source_;
  Scanner scanner_;
  Reconciler reconciler_;
  // A service may use those before it.
  std::vector<std::unique_ptr<Service>> services_;

  // The file keeps `config_`, which is one of its pools, alive.
  std::shared_ptr<const ConfigFile> config_file_;
  const Config* config_ = nullptr;
  std::optional<Goal> goal_;
  bool started_up_ = false;
};

}  // namespace assay::daemon
