#include "allocator/isolation/host_reconciler.h"

namespace assay {
namespace {

bool BuildsPartition(const HostWrite& write) {
  return write.kind == HostWrite::Kind::kAddExclusiveCpus || write.kind == HostWrite::Kind::kMakePartition;
}

// Takes out of the record what a write that was accepted has made needless.
void SettleWrite(const HostWrite& write, const KernelFiles& kernel, HostRecord& record) {
  const auto saved = record.values.find(write.path);
  if (saved == record.values.end() || kernel.Read(write.path) != write.value) return;
  saved->second.written.clear();
  if (!write.undoes) saved->second.written.insert(write.value);
}

}  // namespace

Status HostReconciler::Keep(HostRecord record) {
  if (record.empty()) record = {.boot_id = std::move(record.boot_id)};
  if (record != record_) unsaved_ = true;
  record_ = std::move(record);
  if (!unsaved_) return {};
  ASSAY_TRY(save_(record_));
  unsaved_ = false;
  return {};
}

Status HostReconciler::Apply(const HostWrite& write) {
  if (write.kind != HostWrite::Kind::kAddExclusiveCpus) return kernel_.Write(write.path, write.value);
  ASSAY_ASSIGN(const CpuSet current, kernel_.ReadCpus(write.path));
  ASSAY_ASSIGN(const CpuSet more, CpuSet::Parse(write.value));
  return kernel_.Write(write.path, (current | more).ToString());
}

void HostReconciler::Report(const HostWrite& write, const Status& result, HostStatus& status) const {
  using enum HostWrite::Kind;
  const auto tell_isolated = [this](StringMap& messages, const std::string& message) {
    for (const IsolatedContainer& holder : record_.holders) {
      if (holder.level == IsolationLevel::kIsolated) messages.try_emplace(holder.cgroup, message);
    }
  };
  if (result) {
    status.written.push_back(write);
    if (write.repairs && write.kind == kMakePartition) {
      status.repaired[write.holder] = "its cpuset partition had ended or become invalid, and is made again";
    } else if (write.repairs && write.kind == kInterrupt) {
      tell_isolated(status.repaired,
                    "something moved interrupts onto its CPUs, and they are moved off again; if it is an irqbalance "
                    "with no socket in /run/irqbalance, set its IRQBALANCE_BANNED_CPULIST");
    }
    return;
  }
  const Error& error = result.error();
  const bool immovable = write.kind == kInterrupt && error.kind == Error::Kind::kInvalid;
  if (error.not_found() || immovable) return;
  if (write.undoes || write.kind == kIrqbalance) {
    status.errors.push_back(error);
  } else if (write.kind == kCpuLimit) {
    status.throttled.try_emplace(write.holder, "a CPU limit can still throttle it: " + error.message);
  } else if (write.kind == kInterrupt) {
    tell_isolated(status.not_isolated, fmt::format("an interrupt cannot be moved: {}; if the other CPUs have too few "
                                                   "vectors, raise cores.keepShared",
                                                   error.message));
  } else {
    status.not_isolated.try_emplace(
        write.holder,
        fmt::format("its CPUs cannot be made exclusive: {}; if another cgroup is confined to them or lists "
                    "them as exclusive, add them to cores.systemCpus",
                    error.message));
  }
}

// The kernel refuses a partition by its state, and not by an error of the write.
void HostReconciler::VerifyPartitions(const StringMap& partitions, HostStatus& status) const {
  for (const IsolatedContainer& holder : record_.holders) {
    const auto wanted = partitions.find(holder.cgroup);
    if (wanted == partitions.end()) continue;
    const auto state = kernel_.Read(CgroupFile(holder.cgroup, kPartitionFile));
    const auto effective = kernel_.ReadCpus(CgroupFile(holder.cgroup, "cpuset.cpus.effective"));
    std::string fault;
    if (!state || !effective) {
      fault = "its cgroup has no cpuset controller";
    } else if (*state != wanted->second) {
      fault =
          fmt::format("the kernel calls its cpuset partition {}; see that no other cgroup of the pod lists its CPUs",
                      Quoted(*state));
    } else if (*effective != holder.cpus) {
      fault = fmt::format("its cpuset partition has CPUs {} and not {}", effective->ToString(), holder.cpus.ToString());
    }
    if (fault.empty()) continue;
    status.repaired.erase(holder.cgroup);
    // A container that has just ended has no fault.
    if (kernel_.Exists(std::string(kCgroupRoot) + holder.cgroup)) status.not_isolated.try_emplace(holder.cgroup, fault);
  }
}

HostStatus HostReconciler::Reconcile(const std::vector<IsolatedContainer>& holders, bool may_change) {
  HostPlan plan = PlanHost(holders, may_change, record_, kernel_);
  HostStatus status{.throttled = std::move(plan.throttled), .errors = std::move(plan.errors)};
  for (const IsolatedContainer& holder : plan.record.holders) status.present.insert(holder.cgroup);
  const Status saved = Keep(plan.record);
  if (!saved) status.errors.push_back(saved.error());

  bool undid = false;
  for (const HostWrite& write : plan.writes) {
    // One failed step would only make the rest of a partition invalid.
    if (BuildsPartition(write) && status.not_isolated.contains(write.holder)) continue;
    if (!saved && !write.undoes) {
      const std::string reason = "the original cannot be saved: " + saved.error().message;
      if (BuildsPartition(write)) {
        status.not_isolated[write.holder] = reason;
      } else {
        Report(write, Unavailable("{}", reason), status);
      }
      continue;
    }
    const Status result = Apply(write);
    Report(write, result, status);
    if (result || result.error().kind == Error::Kind::kInvalid) SettleWrite(write, kernel_, plan.record);
    undid |= write.undoes;
  }
  VerifyPartitions(plan.partitions, status);

  // What is undone leaves the record, which a plan that is not carried out sees to.
  if (undid) plan.record = PlanHost(holders, may_change, plan.record, kernel_).record;
  if (const Status settled = Keep(std::move(plan.record)); saved && !settled) status.errors.push_back(settled.error());
  return status;
}

}  // namespace assay
