#pragma once

#include <functional>
#include <string>
#include <vector>

#include "allocator/cores/core_layout.h"
#include "allocator/cores/pod_plan.h"
#include "allocator/state/ledger.h"

namespace assay {

// Something that happened to a pod's cores, for an event and the metrics.
struct CoreEvent {
  enum class Kind {
    kGranted,
    // To a container that was already running.
    kGrantedLate,
    // A best-effort container runs shared.
    kFallback,
    // A required container cannot have its cores.
    kRefused,
    // A required container runs without its cores.
    kUnpinned,
    // A lower cpu request would not have covered a holder's threads.
    kResizeRefused,
    kRevoked,
    // An annotation was passed over.
    kIgnored,
    // A container's cpuset was not as it had been set.
    kDrift,
    // A container keeps its grant, but the machine or the settings no longer agree with it.
    kAtRisk,
    // A container got cores that were isolated at boot, for want of others.
    kIsolated,
    // A container got cores on no NUMA node of its devices.
    kDistant,
    // A container's NUMA nodes lack its huge pages.
    kMemoryNotBound,
    // A holder has a lower level of isolation than it should.
    kNotIsolated,
    // A CPU limit can still throttle a holder.
    kThrottled,
  };

  Kind kind = Kind::kGranted;
  PodName pod;
  std::string message;
  // These two are for grants. The alignment is the tightest that was reached.
  bool required = false;
  Alignment alignment = Alignment::kNone;
};

// The node's cores, and the settings under which they are granted.
struct CorePolicy {
  CoreLayout layout;
  CoreSettings settings;
  // Why no more grants are made. Existing ones are kept.
  std::optional<std::string> unavailable;
  // The node's real settings are not known yet, so no container's answer is final.
  bool provisional = false;
  // Whether the node may have pods that require cores: it offers some, or may have until lately.
  bool expects_required = true;
  // Whether the kubelet's static policies manage cpuset.cpus and cpuset.mems, so that assay must not set them.
  bool kubelet_sets_cpus = false;
  bool kubelet_sets_memory = false;
  // The highest level that the host and the settings allow, and what rules out the next.
  IsolationLevel isolation = IsolationLevel::kContainers;
  std::string isolation_limit;

  // As in CoreReport.
  std::vector<std::string> IsolatedNamespaces() const;
  bool operator==(const CorePolicy&) const = default;
};

// Assigns CPUs and devices, and records each assignment in the ledger before it takes effect. Not thread-safe.
class NodeAllocator {
 public:
  // Returns once the ledger would survive a crash.
  using Save = std::function<Status(const Ledger&)>;

  explicit NodeAllocator(Save save) : save_(std::move(save)) {}

  // Comes before any grant.
  void Restore(Ledger ledger, std::vector<CoreEvent>& events);

  const CorePolicy& policy() const { return policy_; }
  void SetPolicy(CorePolicy policy, std::vector<CoreEvent>& events);

  const Ledger& ledger() const { return ledger_; }
  const CoreGrant* Find(const Owner& owner) const;
  // Every thread that is granted, with its siblings unless the grant is by thread.
  const CpuSet& reserved() const { return reserved_; }
  // `in_use` are CPUs that are not granted and must not be.
  CoreReport Report(const CpuSet& in_use) const;

  // Gives cores to a container that has none, and with it to the rest of its pod that asks in the same way. Nothing
  // changes unless it has been saved. The error says why the container has none.
  Status Reserve(const PodName& pod, const PodRequest& request, const ContainerRequest& container, const CpuSet& in_use,
                 std::vector<CoreEvent>& events);

  // Likewise gives the request's one container a thread for each CPU of its cpu request, at best effort.
  Status ReserveThreads(const PodName& pod, const PodRequest& request, const CpuSet& in_use);

  // Gives a claim the devices that were allocated to it, and picks the CPUs of those that stand for cores. All or
  // nothing, and only once it has been saved. A repetition changes nothing.
  Status Prepare(const std::string& uid, ClaimGrant claim, const CpuSet& in_use, std::vector<CoreEvent>& events);
  // Takes effect at once. After an error it has yet to be saved, and must be asked for again.
  Status Unprepare(const std::string& uid);
  // A held device is now found elsewhere. Flush saves that.
  void Relocate(std::string_view device, const std::vector<std::string>& hardware_paths);
  // The CPUs of all claims.
  const CpuSet& claimed() const { return claimed_; }

  // Adopt, Drop and ReleasePodsUnless record what has already happened, so they take effect even if they cannot be
  // saved. Flush saves them. Adopt takes up a grant that a container is found running on, if nobody else holds its
  // CPUs, and they are whole cores or it is by thread.
  bool Adopt(const Owner& owner, const CoreGrant& grant);
  void Drop(const Owner& owner);
  void ReleasePodsUnless(const std::function<bool(const std::string& uid)>& is_active);
  Status Flush();

 private:
  CpuSet UnavailableCpus(const Ledger& ledger, const CpuSet& in_use) const;
  CoreReport ReportOf(const Ledger& ledger, const CpuSet& in_use) const;
  void Assign(const PodName& pod, const PodRequest& request, const PodPlan& plan, const CpuSet& in_use,
              Ledger& ledger) const;
  Result<CpuSet> PickForClaim(const ClaimGrant& claim, const DeviceGrant& device, const CpuSet& in_use, Ledger& ledger,
                              std::vector<CoreEvent>& revocations) const;
  void Revoke(const std::vector<std::string>& victims, Ledger& ledger, std::vector<CoreEvent>& events) const;
  Status Commit(Ledger next);
  void Recount();

  CorePolicy policy_;
  Ledger ledger_;
  const Save save_;
  bool unsaved_ = false;
  CpuSet reserved_;
  CpuSet claimed_;
};

}  // namespace assay
