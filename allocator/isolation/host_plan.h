#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "allocator/isolation/host_record.h"
#include "allocator/isolation/kernel_files.h"

namespace assay {

// One step towards the wanted state.
struct HostWrite {
  enum class Kind : uint8_t {
    // The first two undo, and so need nothing new in the record.
    kDissolvePartition,
    kRemoveExclusiveCpus,
    // `value` is added to what the file holds by then, since an earlier holder's step may have failed.
    kAddExclusiveCpus,
    kMakePartition,
    // The last three are for the files in HostRecord::values.
    kCpuLimit,
    kInterrupt,
    kIrqbalance,
  };

  Kind kind = Kind::kDissolvePartition;
  std::string path;
  std::string value;
  // The cgroup of the holder that it is for. Empty for an undo, and for interrupts, which all isolated holders share.
  std::string holder;
  // It takes a change back.
  bool undoes = false;
  // It makes a change again, which something else has reverted.
  bool repairs = false;
};

// What it takes to bring the host to the wanted state.
struct HostPlan {
  // To be synced before the first write that is not an undo. Its holders are those whose cgroups exist.
  HostRecord record;
  // In an order that the kernel accepts. None if the host is as it should be.
  std::vector<HostWrite> writes;
  // By cgroup, the partitions that should be there: "root" or "isolated".
  StringMap partitions;
  // By a holder's cgroup, why a CPU limit can still throttle it.
  StringMap throttled;
  // The files that could not be read, and are left as they are.
  std::vector<Error> errors;
};

// A function of the holders, the saved originals and what the files hold now; it writes nothing. With no holders, it
// plans to undo everything. So it does without `may_change`, and then only tells of the holders' CPU limits.
HostPlan PlanHost(const std::vector<IsolatedContainer>& holders, bool may_change, const HostRecord& record,
                  const KernelFiles& kernel);

}  // namespace assay
