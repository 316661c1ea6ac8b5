#pragma once

#include <exception>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "allocator/isolation/kernel_files.h"
#include "lib/base/text.h"

namespace assay::test {

// The rules of Linux 6.12 for remote cpuset partitions and interrupts, and irqbalance's for its ban, as plain data.
class ModelKernel : public KernelFiles {
 public:
  static constexpr const char* kIrqbalance = "/run/irqbalance/irqbalance7.sock";
  // The writer dies.
  struct Killed : std::exception {};

  struct Cgroup {
    CpuSet cpus;
    CpuSet exclusive;
    std::string state = "member";
    // What it has taken from the root. A partition that a sibling has broken keeps that.
    CpuSet taken;
  };

  explicit ModelKernel(std::string_view cpus);

  Result<std::string> Read(const std::string& path) const override;
  Status Write(const std::string& path, std::string_view value) override;
  bool Exists(const std::string& path) const override;
  bool IsWritable(const std::string& path) const override { return !managed.contains(path); }
  std::vector<std::string> List(std::string_view directory) const override;

  // With any ancestors that are missing.
  void AddCgroup(const std::string& cgroup, const CpuSet& cpus, const std::string& cpu_max);
  // With all below it.
  void RemoveCgroup(const std::string& cgroup);
  // Gives the path of its affinity, which is the default unless one is given.
  std::string AddInterrupt(int number, const std::string& device, const std::string& cpus = "");
  // irqbalance takes up the last ban that it was sent.
  void RunIrqbalance();
  // Counts one write to the kernel or the disk, and throws Killed once `writes_left` have been made.
  void CountWrite();

  // The CPUs that no partition has taken.
  CpuSet HostCpus() const;
  // Every setting that assay could change.
  StringMap Settings() const;

  CpuSet online;
  std::map<std::string, Cgroup, std::less<>> cgroups;
  // All but the cpuset files.
  StringMap files;
  StringSet managed;
  // Interrupts that refuse a move though their files look writable, and files for which any write fails.
  StringSet immovable;
  StringSet failing;
  std::optional<std::string> pending_ban;
  // CPUs that were lost with a cgroup, until a reboot.
  CpuSet leaked;
  std::optional<int> writes_left;
  int writes = 0;

 private:
  std::vector<const Cgroup*> SiblingsOf(std::string_view cgroup) const;
  CpuSet EffectiveExclusive(std::string_view cgroup) const;
  Status SetExclusive(const std::string& cgroup, const CpuSet& cpus);
  void SetPartition(const std::string& cgroup, const std::string& state);
  Status Store(const std::string& path, std::string_view value);
};

}  // namespace assay::test
