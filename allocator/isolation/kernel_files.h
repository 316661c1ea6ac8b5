#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/cpu_set.h"
#include "lib/base/file.h"
#include "lib/base/result.h"

namespace assay {

constexpr std::string_view kCgroupRoot = "/sys/fs/cgroup";
constexpr std::string_view kPartitionFile = "cpuset.cpus.partition";
constexpr std::string_view kExclusiveCpusFile = "cpuset.cpus.exclusive";
// A CPU limit, under cgroup v2 and v1.
constexpr std::string_view kCpuMaxFile = "cpu.max";
constexpr std::string_view kCfsQuotaFile = "cpu.cfs_quota_us";
constexpr std::string_view kIrqDirectory = "/proc/irq";
constexpr std::string_view kIrqAffinityFile = "smp_affinity_list";
constexpr std::string_view kDefaultIrqAffinity = "/proc/irq/default_smp_affinity";
constexpr std::string_view kIrqbalanceDirectory = "/run/irqbalance";

inline std::string CgroupFile(std::string_view cgroup, std::string_view name) {
  return fmt::format("{}{}/{}", kCgroupRoot, cgroup, name);
}

inline bool IsIrqbalanceSocket(std::string_view path) {
  return DirName(path) == kIrqbalanceDirectory && path.ends_with(".sock");
}

// The host's settings that isolation reads and writes, by the host's paths. Sets of CPUs are always lists, even in
// kDefaultIrqAffinity. A socket of irqbalance stands for the CPUs that it has banned, which lag behind a write.
class KernelFiles {
 public:
  virtual ~KernelFiles() = default;

  // Trimmed. kNotFound if the file is gone.
  virtual Result<std::string> Read(const std::string& path) const = 0;
  // kInvalid if the kernel never lets anyone change it, as with a managed interrupt.
  virtual Status Write(const std::string& path, std::string_view value) = 0;
  virtual bool Exists(const std::string& path) const = 0;
  virtual bool IsWritable(const std::string& path) const = 0;
  // Empty if it cannot be read.
  virtual std::vector<std::string> List(std::string_view directory) const = 0;

  Result<CpuSet> ReadCpus(const std::string& path) const { return Read(path).and_then(CpuSet::Parse); }
};

}  // namespace assay
