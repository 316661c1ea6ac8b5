#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/cpu_set.h"
#include "lib/base/host_fs.h"

namespace assay {

enum class TaskKind : uint8_t {
  // Of the host.
  kProcess,
  // Of a pod.
  kContainer,
  // One that follows a cpuset.
  kKernelThread,
  // A worker of the unbound workqueues.
  kWorkqueue,
  kInterruptThread,
  // A kernel thread that cannot leave its CPU.
  kPerCpu,
};
// In that order.
constexpr std::array<std::string_view, 6> kTaskKindNames = {"process",   "container",        "kernel_thread",
                                                            "workqueue", "interrupt_thread", "per_cpu"};

// Since the thread started.
struct TaskCounters {
  // In hundredths of a second since the boot. It tells apart two threads that have had one id.
  uint64_t started = 0;
  uint64_t run_nanoseconds = 0;
  // Ready to run, and without a CPU.
  uint64_t wait_nanoseconds = 0;
  uint64_t preemptions = 0;
};

// The fields in use of /proc/PID/task/TID/stat.
struct TaskStat {
  std::string name;
  bool exited = false;
  bool in_kernel = false;
  // Only the kernel may set its affinity.
  bool bound = false;
  uint64_t run_hundredths = 0;
  uint64_t started = 0;
  int last_cpu = 0;
};
std::optional<TaskStat> ParseTaskStat(std::string_view text);

// One thread.
struct HostTask {
  int pid = 0;
  int tid = 0;
  // These two are its process's. The second is the text of /proc/PID/cgroup.
  std::string_view name;
  std::string_view cgroups;
  TaskKind kind = TaskKind::kProcess;
  CpuSet allowed;
  int last_cpu = 0;
  TaskCounters counters;
};

// Visits each thread that may run on any of `cpus`. One that ends meanwhile is passed over.
Status ForEachTaskAllowedOn(const HostFs& host, const CpuSet& cpus, const std::function<void(const HostTask&)>& visit);

}  // namespace assay
