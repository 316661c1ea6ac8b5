#pragma once

#include <functional>
#include <string>
#include <thread>

#include "agent/dra/device_guard.h"
#include "agent/nri/allocation_store.h"
#include "agent/nri/core_isolator.h"
#include "agent/nri/core_offer.h"
#include "agent/nri/device_locator.h"
#include "agent/nri/label_environment.h"
#include "lib/base/wakeup.h"

namespace assay::agent {

// The name by which a runtime's required-plugins validator knows assay.
constexpr std::string_view kNriPluginName = "assay";

// Keeps an NriHandler connected to the runtime, on a thread of its own.
class NriConnection {
 public:
  // Called on that thread.
  struct Hooks {
    // The socket has answered. The plugin registers when this returns, which it must within a few seconds.
    std::function<void()> on_reachable;
    std::function<void()> on_change;
    std::function<void()> on_unknown_pod;
    std::function<SharedLabels()> labels;
  };

  // `socket` is the host's path.
  NriConnection(HostFs host, std::string socket, AllocationStore& store, CoreIsolator& isolator,
                const DeviceGuard& devices, DeviceLocator& locator, metrics::Registry& registry, Hooks hooks);
  NriConnection(const NriConnection&) = delete;
  NriConnection& operator=(const NriConnection&) = delete;
  ~NriConnection();

  const std::string& socket() const { return socket_; }
  NriStatus status() const ASSAY_EXCLUDES(mutex_);

 private:
  void Run();
  void Attempt();
  // `detail` is for the log.
  void SetStatus(NriStatus status, const std::string& detail = "") ASSAY_EXCLUDES(mutex_);

  const HostFs host_;
  const std::string socket_;
  AllocationStore& store_;
  CoreIsolator& isolator_;
  const DeviceGuard& devices_;
  DeviceLocator& locator_;
  metrics::Registry& registry_;
  const Hooks hooks_;
  mutable Mutex mutex_;
  NriStatus status_ ASSAY_GUARDED_BY(mutex_);
  Wakeup stop_;
  std::thread thread_;
};

}  // namespace assay::agent
