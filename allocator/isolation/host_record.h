#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "allocator/cores/pod_request.h"
#include "allocator/isolation/level.h"
#include "lib/base/cpu_set.h"
#include "lib/base/host_fs.h"

namespace assay {

// In kStateDirectory.
constexpr std::string_view kHostRecordName = "isolation.json";

// A container that runs on reserved cores.
struct IsolatedContainer {
  PodName pod;
  std::string container;
  // Below the cgroup root, as in "/kubepods/pod1/abc".
  std::string cgroup;
  CpuSet cpus;
  IsolationLevel level = IsolationLevel::kContainers;
  // The pod's own CPU limit also bounds containers that hold no cores, so it must stay.
  bool keeps_pod_limit = false;

  bool operator==(const IsolatedContainer&) const = default;
};

// What a file of the kernel held before assay wrote to it.
struct SavedValue {
  std::string original;
  // What it may hold by assay's doing. Any other value is someone else's, and is never undone.
  StringSet written;
  // For an interrupt, whose number can pass to another device.
  std::string device;

  bool operator==(const SavedValue&) const = default;
};

// Every change that assay may have made to the host since it booted. A change is in here, and synced, before it is
// made.
struct HostRecord {
  std::string boot_id;
  // Whom the changes are for. While the runtime is away, they stay for as long as these cgroups do.
  std::vector<IsolatedContainer> holders;
  // The cgroups that were made partitions.
  StringSet partitions;
  // By cgroup, the CPUs that were added to its cpuset.cpus.exclusive.
  std::map<std::string, CpuSet, std::less<>> exclusive_cpus;
  // By the host's path.
  std::map<std::string, SavedValue, std::less<>> values;
  // The numbers of the interrupts that have been seen while the default affinity is narrowed. Any other is new.
  StringSet known_interrupts;

  bool empty() const { return partitions.empty() && exclusive_cpus.empty() && values.empty(); }
  bool operator==(const HostRecord&) const = default;
};

std::string FormatHostRecord(const HostRecord& record);
// Unknown keys are ignored. A newer version is an error, and so is a file that assay never changes.
Result<HostRecord> ParseHostRecord(std::string_view text, std::string_view source);

// Takes no lock. No file, or one from an earlier boot, is an empty record.
Result<HostRecord> ReadHostRecord(const HostFs& host);

}  // namespace assay
