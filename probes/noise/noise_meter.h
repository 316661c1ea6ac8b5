#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "probes/noise/holder_cgroups.h"
#include "probes/noise/interrupts.h"
#include "probes/noise/tasks.h"

namespace assay {

// Threads of one kind and name that may run on a holder's CPUs, and are not its own.
struct ForeignTasks {
  // The lowest.
  int pid = 0;
  int threads = 0;
  // Of those that were last on the holder's CPUs. The kernel does not say how much of it they spent there.
  uint64_t run_nanoseconds = 0;
};

struct InterruptNoise {
  std::string id;
  std::string name;
  InterruptKind kind = InterruptKind::kOther;
  uint64_t count = 0;
};

// What has disturbed one set of reserved CPUs between two measurements.
struct HolderNoise {
  CpuSet cpus;
  // The weakest among its containers.
  HolderPartition partition = HolderPartition::kNone;
  // A per-CPU kernel thread is here only if it has run.
  std::map<std::pair<TaskKind, std::string>, ForeignTasks> foreign_tasks;
  std::vector<InterruptNoise> interrupts;
  // Of its own threads.
  int threads = 0;
  uint64_t preemptions = 0;
  uint64_t wait_nanoseconds = 0;
  Throttling container_throttling;
  Throttling pod_throttling;
};

// Compares the kernel's counters from one call to the next. It only reads.
class NoiseMeter {
 public:
  // With less, tasks and interrupts are summed by kind and have no names, which takes far less memory.
  enum class Detail : uint8_t { kByKind, kByName };

  NoiseMeter(HostFs host, Detail detail) : host_(std::move(host)), detail_(detail) {}

  // One entry for each of the different `grants` on which a container runs. All counts are 0 for a holder that the
  // last call did not have. `cgroup_root` is the kubelet's.
  Result<std::vector<HolderNoise>> Measure(const std::vector<CpuSet>& grants, std::string_view cgroup_root);

 private:
  struct Counters {
    // As TaskCounters::started.
    uint64_t time = 0;
    // By thread id, ascending.
    std::vector<std::pair<int, TaskCounters>> tasks;
    // By a holder's CPUs, and a hash of the row's id and name. Zeros are left out.
    std::map<std::string, std::map<size_t, uint32_t>> interrupts;
    // By cgroup.
    std::map<std::string, Throttling> throttling;
  };
  struct Holder;

  static std::vector<Holder> MatchHolders(const std::vector<CpuSet>& grants, const std::vector<HolderCgroup>& cgroups);
  TaskCounters Increase(const HostTask& task) const;
  Status MeasureTasks(std::vector<Holder>& holders, Counters& now) const;
  Status MeasureInterrupts(std::vector<Holder>& holders, Counters& now) const;
  void MeasureThrottling(Holder& holder, Counters& now) const;

  const HostFs host_;
  const Detail detail_;
  Counters last_;
};

}  // namespace assay
