#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/isolation/host_kernel.h"
#include "agent/isolation/record_file.h"
#include "agent/nri/allocation_store.h"
#include "allocator/isolation/host_reconciler.h"
#include "lib/base/work_queue.h"

namespace assay::agent {

// Keeps the host's partitions, CPU limits and interrupts in step with the AllocationStore, for any thread.
class CoreIsolator {
 public:
  struct Options {
    // Without it, the only writes are those that undo what the record lists.
    bool may_change_host = false;
    // How often the host is read back while it has changes.
    Milliseconds check_interval = std::chrono::seconds(2);
  };

  // `on_problem` is called when problem() has changed.
  CoreIsolator(HostFs host, const AllocationStore& store, metrics::Registry& registry, Options options,
               std::function<void(const CoreEvent&)> on_event, std::function<void()> on_problem);

  const IsolationSupport& support() const { return support_; }
  // Why the host cannot be brought to the wanted state.
  std::optional<std::string> problem() const ASSAY_EXCLUDES(mutex_);

  // Call it after each change to the store. It does not wait.
  void Enqueue() ASSAY_EXCLUDES(mutex_);
  // The same, but returns when the host has followed. It must come before any cpuset goes to the runtime: a cgroup
  // that is given the CPUs of a sibling's partition breaks that in a way that can cost the host those CPUs.
  void Sync() ASSAY_EXCLUDES(mutex_, pass_mutex_);
  // For a container whose cgroup is made, and whose program has yet to run. An error means that it must not run.
  Status Start(const std::string& container_id) ASSAY_EXCLUDES(mutex_, pass_mutex_);

 private:
  // What the store asks for.
  struct Wanted {
    bool store_open = false;
    // Nothing while the runtime is away.
    std::optional<std::vector<CpusetManager::Isolation>> isolations;
    bool provisional = false;

    bool operator==(const Wanted&) const = default;
  };

  Wanted ReadWanted() const ASSAY_REQUIRES(mutex_);
  bool IsBehind() const ASSAY_EXCLUDES(mutex_);
  void Schedule(SteadyClock::time_point due);
  // A `recheck` also tells of faults. Before one, they may be no more than a move that has yet to land.
  void Pass(bool recheck) ASSAY_REQUIRES(pass_mutex_) ASSAY_EXCLUDES(mutex_);
  Result<HostReconciler*> OpenRecord() ASSAY_REQUIRES(pass_mutex_);
  void Tell(const std::vector<CpusetManager::Isolation>& isolations, bool recheck) ASSAY_REQUIRES(pass_mutex_);
  void EmitOnce(const IsolatedContainer& holder, CoreEvent::Kind kind, std::string message) ASSAY_REQUIRES(pass_mutex_);

  const AllocationStore& store_;
  metrics::Registry& registry_;
  const Options options_;
  const IsolationSupport support_;
  const std::function<void(const CoreEvent&)> on_event_;
  const std::function<void()> on_problem_;

  // Held for a whole pass. It is taken before `mutex_`, and that before the store's.
  Mutex pass_mutex_;
  HostKernel kernel_ ASSAY_GUARDED_BY(pass_mutex_);
  HostRecordFile file_ ASSAY_GUARDED_BY(pass_mutex_);
  std::optional<HostReconciler> reconciler_ ASSAY_GUARDED_BY(pass_mutex_);
  HostStatus status_ ASSAY_GUARDED_BY(pass_mutex_);
  // By a holder's cgroup, the messages that need no second event.
  std::map<std::string, StringSet, std::less<>> emitted_ ASSAY_GUARDED_BY(pass_mutex_);

  mutable Mutex mutex_;
  // What the last pass was for. Nothing during a pass that is for something else.
  std::optional<Wanted> applied_ ASSAY_GUARDED_BY(mutex_) = Wanted{false, std::nullopt, false};
  std::optional<std::string> problem_ ASSAY_GUARDED_BY(mutex_);
  WorkQueue queue_;
};

}  // namespace assay::agent
