#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "agent/nri/allocation_store.h"
#include "agent/nri/core_offer.h"
#include "lib/base/cpu_set.h"
#include "lib/base/host_fs.h"
#include "lib/base/work_queue.h"
#include "lib/rpc/cri_client.h"

namespace assay::agent {

// Below the cgroup root, for a runtime's `cgroups_path` in either spelling: a path, or systemd's SLICE:PREFIX:NAME.
std::string CgroupDirectory(std::string_view cgroups_path);

// A container's cpuset, as the kernel reports it.
struct CgroupCpus {
  CpuSet configured;
  // What the parents leave of those.
  CpuSet effective;
};

// Under cgroup v1 or v2. Nothing if the container has no cpuset on the host, as one in a virtual machine may not.
std::optional<CgroupCpus> ReadCgroupCpus(const HostFs& host, std::string_view cgroups_path);

struct ReconcileIntervals {
  Milliseconds drift_check = std::chrono::seconds(10);
  // The least time between two summaries, so that a burst of pods comes to few writes.
  Milliseconds summary = std::chrono::seconds(1);
  Milliseconds noise = std::chrono::minutes(1);
};

// The counterpart of the kubelet's reconcileState, for the work that no NRI reply can carry: it moves containers
// through CRI, checks for drift and unpinned containers, saves a ledger that could not be saved, and keeps the
// CoreSummary. It never holds the store's lock during a CRI call, since the runtime passes that call through NRI.
class CpusetReconciler {
 public:
  CpusetReconciler(HostFs host, AllocationStore& store, metrics::Registry& registry, std::function<void()> on_summary,
                   ReconcileIntervals intervals);

  // Call it after each change to the store.
  void Enqueue();
  // The host's path, or empty if the runtime has none. Until the first call, moves wait for the next NRI reply.
  void SetCriSocket(const std::string& socket) ASSAY_EXCLUDES(mutex_);
  CoreSummary summary() const ASSAY_EXCLUDES(mutex_);

 private:
  // The name is the task's key.
  void AddTask(const std::string& name, SteadyClock::time_point due, void (CpusetReconciler::*task)());
  void MoveNext() ASSAY_EXCLUDES(mutex_);
  Status Move(const CpusetMove& move, const std::string& socket);
  void CheckPeriodically();
  void Summarize() ASSAY_EXCLUDES(mutex_);

  const HostFs host_;
  AllocationStore& store_;
  metrics::Registry& registry_;
  const std::function<void()> on_summary_;
  const ReconcileIntervals intervals_;

  mutable Mutex mutex_;
  std::optional<std::string> cri_socket_ ASSAY_GUARDED_BY(mutex_);
  CoreSummary summary_ ASSAY_GUARDED_BY(mutex_);

  // For the queue's one worker. A round tries each misplaced container once, and one with an error ends in a pause.
  std::vector<std::string> round_;
  std::optional<Error> round_error_;
  std::optional<Error> logged_error_;
  Backoff backoff_{Milliseconds(100), std::chrono::seconds(10)};
  SteadyClock::time_point next_round_;
  SteadyClock::time_point next_summary_;
  std::optional<rpc::CriClient> cri_;
  WorkQueue queue_;
};

}  // namespace assay::agent
