#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "daemonset/cores/core_manager.h"
#include "daemonset/cores/pod_watch.h"
#include "daemonset/service.h"

namespace assay::daemon {

// Joins a CoreManager to the daemon and the API server.
class CoreService : public Service {
 public:
  explicit CoreService(const ServiceContext& context);
  ~CoreService() override;

  void Update(const NodeView& view, Goal& goal) override;
  Deadline deadline() const override { return deadline_; }

  // The node's one ledger, for other services that hand something out.
  SharedKeeper& keeper() { return manager_.keeper(); }

  // From now on, the keeper is told of the node's pods. For any thread.
  void WatchPods();
  // Claims for cores need the DRA driver. Says whether that is news.
  bool SetDriverFailing(bool failing) { return std::exchange(driver_failing_, failing) != failing; }

 private:
  void RenewWatchIfBehind();

  const ServiceContext context_;
  // The Node chooses the settings, so it is worth a short wait. Longer would leave restarting containers unpinned.
  const Deadline patience_for_node_ = After(std::chrono::seconds(5));
  Deadline deadline_;
  bool driver_failing_ = false;
  std::atomic<bool> watch_behind_ = false;
  SteadyClock::time_point next_renewal_;
  std::mutex pods_mutex_;
  bool stopping_ = false;
  std::optional<PodWatch> pods_;
  CoreManager manager_;
};

}  // namespace assay::daemon
