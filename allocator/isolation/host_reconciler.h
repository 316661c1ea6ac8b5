#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "allocator/isolation/host_plan.h"

namespace assay {

// How the host stands after a pass. The maps go by a holder's cgroup.
struct HostStatus {
  // The holders whose cgroups exist.
  StringSet present;
  // Why a holder lacks its level.
  StringMap not_isolated;
  // Why a CPU limit can still throttle it.
  StringMap throttled;
  // What something else had reverted, and is now in place again.
  StringMap repaired;
  // Failures that are no one holder's, such as that of an undo.
  std::vector<Error> errors;
  // The writes that were made.
  std::vector<HostWrite> written;
};

// Carries out PlanHost and reads the result back. A pass that is cut short anywhere is finished, or undone, by the next
// from the saved record. Not thread-safe.
class HostReconciler {
 public:
  // Returns once the record would survive a crash.
  using Save = std::function<Status(const HostRecord&)>;

  // `record` is what was last saved.
  HostReconciler(KernelFiles& kernel, HostRecord record, Save save)
      : kernel_(kernel), record_(std::move(record)), save_(std::move(save)) {}

  // The arguments are those of PlanHost.
  HostStatus Reconcile(const std::vector<IsolatedContainer>& holders, bool may_change);

  const HostRecord& record() const { return record_; }
  // The saved record has been lost, so the next pass saves it again.
  void MarkUnsaved() { unsaved_ = true; }

 private:
  Status Keep(HostRecord record);
  Status Apply(const HostWrite& write);
  void Report(const HostWrite& write, const Status& result, HostStatus& status) const;
  void VerifyPartitions(const StringMap& partitions, HostStatus& status) const;

  KernelFiles& kernel_;
  HostRecord record_;
  const Save save_;
  bool unsaved_ = false;
};

}  // namespace assay
