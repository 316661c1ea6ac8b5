#include "agent/nri/core_isolator.h"

#include <algorithm>

#include "agent/nri/core_metrics.h"
#include "agent/nri/cpuset_reconciler.h"
#include "lib/base/log.h"

namespace assay::agent {
namespace {

IsolationSupport SupportUnder(const CoreIsolator::Options& options, const HostFs& host) {
  if (options.may_change_host) return FindIsolationSupport(host);
  return {IsolationLevel::kContainers,
          "the daemon may not change the host; set the chart's `privileged: true`, which gives it --isolate-cores"};
}

// What cannot be decided until the API server answers stays as it is.
IsolatedContainer WithRecordedAnswers(const CpusetManager::Isolation& wanted, bool provisional,
                                      const HostRecord& record) {
  IsolatedContainer holder = wanted.holder;
  const auto recorded = std::ranges::find_if(record.holders, [&](const IsolatedContainer& other) {
    return other.pod.uid == holder.pod.uid && other.container == holder.container;
  });
  const bool is_recorded = recorded != record.holders.end();
  if (provisional) holder.level = is_recorded ? std::min(holder.level, recorded->level) : IsolationLevel::kContainers;
  if (wanted.pod_limit_unknown && is_recorded) holder.keeps_pod_limit = recorded->keeps_pod_limit;
  return holder;
}

}  // namespace

CoreIsolator::CoreIsolator(HostFs host, const AllocationStore& store, metrics::Registry& registry, Options options,
                           std::function<void(const CoreEvent&)> on_event, std::function<void()> on_problem)
    : store_(store),
      registry_(registry),
      options_(options),
      support_(SupportUnder(options, host)),
      on_event_(std::move(on_event)),
      on_problem_(std::move(on_problem)),
      kernel_(host),
      file_(std::move(host)) {}

std::optional<std::string> CoreIsolator::problem() const {
  const MutexLock lock(mutex_);
  return problem_;
}

CoreIsolator::Wanted CoreIsolator::ReadWanted() const {
  Wanted wanted{.store_open = store_.is_open()};
  if (!wanted.store_open) return wanted;
  store_.Read([&wanted](const CpusetManager& manager) {
    if (!manager.synchronized()) return;
    wanted.isolations = manager.Isolations();
    wanted.provisional = manager.allocator().policy().provisional;
  });
  if (!wanted.isolations) return wanted;
  for (CpusetManager::Isolation& each : *wanted.isolations) each.holder.cgroup = CgroupDirectory(each.holder.cgroup);
  return wanted;
}

bool CoreIsolator::IsBehind() const {
  const MutexLock lock(mutex_);
  return applied_ != ReadWanted();
}

void CoreIsolator::Enqueue() {
  if (!IsBehind()) return;
  queue_.Add("sync", [this](const Wakeup&) {
    Sync();
    return WorkQueue::Outcome::kDone;
  });
}

void CoreIsolator::Schedule(SteadyClock::time_point due) {
  queue_.AddAt("check", due, [this](const Wakeup&) {
    const MutexLock lock(pass_mutex_);
    Pass(true);
    return WorkQueue::Outcome::kDone;
  });
}

void CoreIsolator::Sync() {
  // A container that asks for nothing does not wait for a check.
  if (!IsBehind()) return;
  const MutexLock lock(pass_mutex_);
  if (IsBehind()) Pass(false);
}

Status CoreIsolator::Start(const std::string& container_id) {
  Sync();
  std::optional<CpusetManager::Isolation> isolation;
  {
    const MutexLock lock(mutex_);
    for (CpusetManager::Isolation& each : ReadWanted().isolations.value_or(std::vector<CpusetManager::Isolation>())) {
      if (each.container_id == container_id) isolation = std::move(each);
    }
  }
  if (!isolation) return {};
  const IsolatedContainer& holder = isolation->holder;
  const MutexLock lock(pass_mutex_);
  // A Synchronize lists a container as running before it has a cgroup, and its start then changes nothing in the store.
  if (!status_.present.contains(holder.cgroup)) Pass(false);
  if (isolation->asked.value_or(IsolationLevel::kContainers) == IsolationLevel::kContainers) return {};
  std::string fault = isolation->shortfall;
  if (fault.empty()) fault = kube::ValueOf(status_.not_isolated, holder.cgroup);
  if (fault.empty() && !status_.present.contains(holder.cgroup)) {
    fault = status_.errors.empty() ? "it has no cgroup on the host, as in a sandboxed runtime"
                                   : status_.errors.front().message;
  }
  if (fault.empty()) return {};
  if (isolation->asked == IsolationLevel::kExclusive) {
    EmitOnce(holder, CoreEvent::Kind::kNotIsolated, "does not have its level of isolation: " + fault);
    return {};
  }
  EmitOnce(holder, CoreEvent::Kind::kRefused, "asks for isolated cores, but " + fault);
  return Unavailable("container {} asks for isolated cores, but {}", holder.container, fault);
}

Result<HostReconciler*> CoreIsolator::OpenRecord() {
  if (reconciler_) {
    if (!reconciler_->record().empty() && !file_.Exists()) reconciler_->MarkUnsaved();
    return &*reconciler_;
  }
  Result<HostRecord> record = file_.Load();
  if (!record && record.error().kind == Error::Kind::kInvalid) {
    LogWarning("{}; it is ignored, so changes to interrupts and CPU limits may stay until a reboot",
               record.error().message);
    ASSAY_TRY(file_.SetAside());
    record = file_.Load();
  }
  if (!record) return Failure(record.error());
  const auto save = [this](const HostRecord& next) ASSAY_REQUIRES(pass_mutex_) { return file_.Save(next); };
  return &reconciler_.emplace(kernel_, *std::move(record), save);
}

void CoreIsolator::Pass(bool recheck) {
  Wanted wanted;
  {
    const MutexLock lock(mutex_);
    wanted = ReadWanted();
    if (applied_ != wanted) {
      applied_.reset();
      recheck = false;
    }
  }
  status_ = {};
  bool worth_checking = false;
  if (!wanted.store_open) {
    // Another daemon serves the node now.
    reconciler_.reset();
  } else if (const Result<HostReconciler*> opened = OpenRecord(); !opened) {
    status_.errors.push_back(opened.error());
  } else {
    HostReconciler& reconciler = **opened;
    std::vector<IsolatedContainer> holders;
    if (!wanted.isolations) holders = reconciler.record().holders;
    for (const auto& each : wanted.isolations.value_or(std::vector<CpusetManager::Isolation>())) {
      // A runtime that names no cgroup would have the root's files written.
      if (each.holder.cgroup == "/") continue;
      holders.push_back(WithRecordedAnswers(each, wanted.provisional, reconciler.record()));
    }
    status_ = reconciler.Reconcile(holders, options_.may_change_host);
    worth_checking = !reconciler.record().empty() || (options_.may_change_host && !holders.empty());
    if (wanted.isolations) Tell(*wanted.isolations, recheck);
  }
  if (worth_checking || !status_.errors.empty()) Schedule(SteadyClock::now() + options_.check_interval);

  std::optional<std::string> problem;
  if (!status_.errors.empty()) problem = status_.errors.front().message;
  {
    const MutexLock lock(mutex_);
    applied_ = std::move(wanted);
    if (problem == problem_) return;
    problem_ = std::move(problem);
  }
  on_problem_();
}

void CoreIsolator::Tell(const std::vector<CpusetManager::Isolation>& isolations, bool recheck) {
  StringSet cgroups;
  int lacking = 0;
  for (const CpusetManager::Isolation& each : isolations) {
    const IsolatedContainer& holder = each.holder;
    cgroups.insert(holder.cgroup);
    const std::string& fault = kube::ValueOf(status_.not_isolated, holder.cgroup);
    if (!fault.empty() || (each.asked && !each.shortfall.empty())) ++lacking;
    if (const std::string& reason = recheck && !fault.empty() ? fault : each.shortfall; !reason.empty()) {
      EmitOnce(holder, CoreEvent::Kind::kNotIsolated, "does not have its level of isolation: " + reason);
    }
    if (const std::string& reason = kube::ValueOf(status_.throttled, holder.cgroup); !reason.empty()) {
      EmitOnce(holder, CoreEvent::Kind::kThrottled, "has reserved cores, and " + reason);
    }
    if (const std::string& repair = kube::ValueOf(status_.repaired, holder.cgroup); !repair.empty()) {
      EmitOnce(holder, CoreEvent::Kind::kDrift, "was disturbed: " + repair);
    }
  }
  std::erase_if(emitted_, [&cgroups](const auto& entry) { return !cgroups.contains(entry.first); });
  registry_.Set(kUnisolatedContainers, {}, lacking);
}

void CoreIsolator::EmitOnce(const IsolatedContainer& holder, CoreEvent::Kind kind, std::string message) {
  // A message can name a file that keeps changing.
  constexpr size_t kMaxEventsOfAHolder = 16;
  StringSet& emitted = emitted_[holder.cgroup];
  if (emitted.size() >= kMaxEventsOfAHolder || !emitted.insert(message).second) return;
  on_event_({kind, holder.pod, fmt::format("container {} {}", holder.container, std::move(message))});
}

}  // namespace assay::agent
