#pragma once

#include <string>

#include "tests/support/tree.h"

namespace assay::test {

// A thread, for a made-up /proc.
struct FakeThread {
  static constexpr unsigned kKernel = 0x00200000;
  static constexpr unsigned kBoundKernel = 0x04200000;

  int pid = 0;
  std::string name;
  std::string allowed;
  int last_cpu = 0;
  int64_t run_milliseconds = 0;
  unsigned flags = 0;
  std::string cgroup = "/system.slice/a.service";
  int preemptions = 0;
  // In hundredths of a second since the boot.
  int started = 0;
};

inline void WriteThread(const Tree& root, const FakeThread& thread) {
  const std::string directory = fmt::format("/proc/{0}/task/{0}/", thread.pid);
  root.Write(directory + "status",
             fmt::format("Name:\tx\nCpus_allowed:\tff\nCpus_allowed_list:\t{}\nvoluntary_ctxt_switches:\t77\n"
                         "nonvoluntary_ctxt_switches:\t{}\n",
                         thread.allowed, thread.preemptions));
  root.Write(
      directory + "stat",
      fmt::format("{} ({}) S 1 1 1 0 -1 {} 0 0 0 0 5 6 0 0 20 0 1 0 {} 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 {} 0 0\n",
                  thread.pid, thread.name, thread.flags, thread.started, thread.last_cpu));
  // It waits for a millisecond at each preemption.
  root.Write(directory + "schedstat",
             fmt::format("{} {} 9\n", thread.run_milliseconds * 1'000'000 + 1, thread.preemptions * 1'000'000));
  root.Write(directory + "cgroup", fmt::format("0::{}\n", thread.cgroup));
}

// The cgroup v2 of a running container, as the systemd driver names it. Gives its path below /sys/fs/cgroup.
inline std::string WriteContainerCgroup(const Tree& root, char id, std::string_view cpus,
                                        std::string_view partition = "member") {
  std::string path =
      fmt::format("/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{}.slice/cri-containerd-{}.scope",
                  std::string(36, id), std::string(64, id));
  root.Write(fmt::format("/sys/fs/cgroup{}/cpuset.cpus", path), cpus);
  root.Write(fmt::format("/sys/fs/cgroup{}/cpuset.cpus.partition", path), partition);
  return path;
}

}  // namespace assay::test
