#include <gmock/gmock.h>

#include <random>

#include "allocator/isolation/host_reconciler.h"
#include "lib/base/cpu_mask.h"
#include "tests/allocator/machines.h"
#include "tests/allocator/model_kernel.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

// A kernel, a disk and the running holders, which outlive a daemon.
struct ModelHost {
  ModelKernel kernel{"0-7"};
  HostRecord saved;
  bool disk_full = false;
  std::vector<IsolatedContainer> holders;

  // One pass of a daemon that has just started.
  HostStatus Reconcile(bool may_change = true) {
    const auto save = [this](const HostRecord& record) -> Status {
      if (disk_full && !record.empty()) return Unavailable("isolation.json: No space left on device");
      kernel.CountWrite();
      saved = record;
      return {};
    };
    return HostReconciler(kernel, saved, save).Reconcile(holders, may_change);
  }
  // Gives the container's cgroup.
  std::string Start(const std::string& uid, const CpuSet& cpus, IsolationLevel level,
                    const std::string& parent = "/kubepods/burstable", const std::string& container = "app") {
    const std::string pod = fmt::format("{}/pod{}", parent, uid);
    const std::string cgroup = fmt::format("{}/{}", pod, container);
    if (!kernel.cgroups.contains(pod)) kernel.AddCgroup(pod, {}, "800000 100000");
    kernel.AddCgroup(cgroup, cpus, fmt::format("{}00000 100000", cpus.size()));
    holders.push_back({.pod = {uid}, .container = container, .cgroup = cgroup, .cpus = cpus, .level = level});
    return cgroup;
  }
  void DeletePod(const std::string& uid) {
    for (const IsolatedContainer& holder : holders) {
      if (holder.pod.uid == uid) kernel.RemoveCgroup(std::string(DirName(holder.cgroup)));
    }
    std::erase_if(holders, [&](const IsolatedContainer& holder) { return holder.pod.uid == uid; });
  }
};

void ExpectAllInPlace(ModelHost& host) {
  const HostStatus status = host.Reconcile();
  ASSERT_THAT(status.not_isolated, IsEmpty());
  ASSERT_THAT(status.throttled, IsEmpty());
  ASSERT_THAT(status.errors, IsEmpty());
  host.kernel.RunIrqbalance();
  CpuSet partitioned;
  CpuSet isolated;
  for (const IsolatedContainer& holder : host.holders) {
    if (holder.level != IsolationLevel::kContainers) partitioned |= holder.cpus;
    if (holder.level == IsolationLevel::kIsolated) isolated |= holder.cpus;
    ASSERT_EQ(host.kernel.cgroups.at(holder.cgroup).state == "isolated", holder.level == IsolationLevel::kIsolated);
    ASSERT_EQ(host.kernel.files.at(CgroupFile(holder.cgroup, kCpuMaxFile)), "max 100000");
    ASSERT_EQ(host.kernel.files.at(CgroupFile(DirName(holder.cgroup), kCpuMaxFile)), "max 100000");
  }
  ASSERT_EQ(host.kernel.HostCpus(), host.kernel.online - partitioned);
  for (const auto& [path, value] : host.kernel.files) {
    const bool movable = !host.kernel.managed.contains(path) && !host.kernel.immovable.contains(path);
    if (!path.starts_with(kIrqDirectory) || !movable) continue;
    ASSERT_FALSE(Must(CpuSet::Parse(value)).Intersects(isolated)) << path;
  }
  ASSERT_EQ(host.kernel.files.at(ModelKernel::kIrqbalance), (isolated | CpuSet{1}).ToString());
  host.Reconcile();
  const int writes = host.kernel.writes;
  host.Reconcile();
  ASSERT_EQ(host.kernel.writes, writes) << "a host that is as it should be is written to";
}

// `untouched` has been through the same events with no daemon.
void ExpectUndone(ModelHost host, const ModelHost& untouched, bool by_deleting_pods) {
  ModelHost expected = untouched;
  for (const IsolatedContainer& holder : untouched.holders) {
    if (!by_deleting_pods) break;
    host.DeletePod(holder.pod.uid);
    expected.DeletePod(holder.pod.uid);
  }
  host.holders.clear();
  ASSERT_THAT(host.Reconcile().errors, IsEmpty());
  ASSERT_EQ(host.kernel.Settings(), expected.kernel.Settings());
  host.kernel.RunIrqbalance();
  host.Reconcile();
  ASSERT_EQ(host.saved, HostRecord());
}

// Holders come, restart in other cgroups, change their level and go; interrupts appear; and others change settings.
void TakeHostStep(std::mt19937& random, int serial, ModelHost& host, ModelHost& untouched) {
  const auto both = [&](const auto& act) {
    act(host);
    act(untouched);
  };
  const auto level = static_cast<IsolationLevel>(Between(random, 0, 2));
  CpuSet free = {2, 3, 4, 5, 6, 7};
  for (const IsolatedContainer& holder : host.holders) free -= holder.cpus;
  const int choice = host.holders.empty() ? 0 : Between(random, 0, 8);
  const size_t index = host.holders.empty() ? 0 : random() % host.holders.size();
  const IsolatedContainer some = host.holders.empty() ? IsolatedContainer() : host.holders[index];
  const std::string name = fmt::format("c{}", serial);
  const std::string parent_of_some(DirName(DirName(some.cgroup)));
  if (choice <= 1 && !free.empty()) {
    const CpuSet cpus = {free.First(), free.Members().at(random() % free.size())};
    const char* parent = random() % 2 == 0 ? "/kubepods" : "/kubepods/burstable";
    both([&](ModelHost& each) { each.Start(name, cpus, level, parent); });
  } else if (choice == 2 && !free.empty()) {
    both([&](ModelHost& each) { each.Start(some.pod.uid, {free.First()}, level, parent_of_some, name); });
  } else if (choice == 3) {
    both([&](ModelHost& each) {
      each.kernel.RemoveCgroup(some.cgroup);
      each.holders.erase(each.holders.begin() + static_cast<ptrdiff_t>(index));
      each.Start(some.pod.uid, some.cpus, some.level, parent_of_some, name);
    });
  } else if (choice == 4) {
    both([&](ModelHost& each) { each.holders[index].level = level; });
  } else if (choice == 5) {
    both([&](ModelHost& each) { each.kernel.AddInterrupt(100 + serial, name); });
  } else if (choice == 6) {
    const std::string cpus = CpuSet({0, 1, 2 + serial % 6}).ToString();
    both([&](ModelHost& each) {
      each.kernel.AddInterrupt(3, "nic 3", cpus);
      each.kernel.files[CgroupFile(DirName(some.cgroup), kCpuMaxFile)] = fmt::format("{} 100000", 800000 + serial);
    });
  } else {
    both([&](ModelHost& each) { each.DeletePod(some.pod.uid); });
  }
}

TEST(Crashes, AtEveryWriteToTheHostAreUndoneOrFinished) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    std::mt19937 random(seed);
    ModelHost host;
    host.kernel.files[ModelKernel::kIrqbalance] = "1";
    host.kernel.AddInterrupt(1, "disk 0");
    host.kernel.AddInterrupt(2, "nic 2", "2");
    host.kernel.AddInterrupt(4, "nic 4", "0-1,3-7");
    host.kernel.managed.insert(host.kernel.AddInterrupt(5, "nvme 1", "2-3"));
    host.kernel.immovable.insert(host.kernel.AddInterrupt(0, "timer"));
    ModelHost untouched = host;
    int crashes = 0;
    for (int step = 0; step < 20; ++step) {
      SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
      TakeHostStep(random, step, host, untouched);
      for (int writes = 0;; ++writes, ++crashes) {
        SCOPED_TRACE(fmt::format("killed after {} writes", writes));
        ModelHost crashed = host;
        crashed.kernel.writes_left = writes;
        try {
          crashed.Reconcile();
          break;
        } catch (const ModelKernel::Killed&) {
          crashed.kernel.writes_left.reset();
        }
        ASSERT_TRUE(crashed.kernel.HostCpus().Contains(CpuSet{0, 1}));
        ASSERT_NO_FATAL_FAILURE(ExpectUndone(crashed, untouched, true));
        ASSERT_NO_FATAL_FAILURE(ExpectUndone(crashed, untouched, false));
        ASSERT_NO_FATAL_FAILURE(ExpectAllInPlace(crashed));
      }
      ASSERT_NO_FATAL_FAILURE(ExpectAllInPlace(host));
      ASSERT_EQ(Must(ParseHostRecord(FormatHostRecord(host.saved), "record")), host.saved);
    }
    EXPECT_GT(crashes, 50);
  }
}

class HostIsolation : public testing::Test {
 protected:
  const std::string& File(const std::string& path) const { return kernel_.files.at(path); }

  ModelHost host_;
  ModelKernel& kernel_ = host_.kernel;
};

TEST_F(HostIsolation, LeavesAloneWhatOthersHaveChangedSince) {
  const std::string moved = kernel_.AddInterrupt(1, "nic 1");
  const std::string reused = kernel_.AddInterrupt(2, "nic 2", "0,2");
  host_.Start("a", {2, 3}, IsolationLevel::kIsolated);
  host_.Reconcile();
  ASSERT_EQ(File(reused), "0");
  kernel_.files[moved] = "1";
  kernel_.AddInterrupt(2, "another card", "0");
  kernel_.cgroups.at("/kubepods").exclusive.Add(7);
  host_.DeletePod("a");
  host_.Reconcile();
  EXPECT_EQ(File(moved), "1");
  EXPECT_EQ(File(reused), "0");
  EXPECT_EQ(kernel_.cgroups.at("/kubepods").exclusive, CpuSet{7});
}

TEST_F(HostIsolation, MovesInterruptsToNoOtherHolderAndAgainWhenTheyComeBack) {
  const std::string nic = kernel_.AddInterrupt(1, "nic 1", "2");
  const std::string cgroup = host_.Start("a", {2, 3}, IsolationLevel::kIsolated);
  host_.Start("b", {4, 5}, IsolationLevel::kExclusive);
  EXPECT_THAT(host_.Reconcile().repaired, IsEmpty());
  EXPECT_EQ(File(nic), "0-1,6-7");
  kernel_.files[nic] = "3";
  EXPECT_THAT(host_.Reconcile().repaired, ElementsAre(Pair(cgroup, HasSubstr("moved off again"))));
  kernel_.failing.insert(kernel_.AddInterrupt(2, "nic 2", "3"));
  EXPECT_THAT(host_.Reconcile().not_isolated, ElementsAre(Pair(cgroup, HasSubstr("an interrupt cannot be moved"))));
}

TEST_F(HostIsolation, WidensOnlyTheInterruptsThatHaveInheritedTheNarrowedDefault) {
  kernel_.files["/sys/devices/system/node/node0/cpulist"] = "0-3";
  const std::string old = kernel_.AddInterrupt(1, "nic 1", "0");
  host_.Start("a", {2, 3}, IsolationLevel::kIsolated);
  host_.Reconcile();
  kernel_.files[old] = "0-1,4-7";
  const std::string local = kernel_.AddInterrupt(2, "nic 2", "0-1");
  kernel_.files["/proc/irq/2/node"] = "0";
  host_.Reconcile();
  host_.DeletePod("a");
  host_.Reconcile();
  EXPECT_EQ(File(old), "0-1,4-7");
  EXPECT_EQ(File(local), "0-3");
}

TEST_F(HostIsolation, IsNotBlockedByWhatALostRecordLeftBehind) {
  host_.Start("a", {2, 3}, IsolationLevel::kExclusive);
  host_.Reconcile();
  host_.saved = {};
  host_.DeletePod("a");
  const std::string cgroup = host_.Start("b", {2, 3}, IsolationLevel::kExclusive, "/kubepods");
  EXPECT_THAT(host_.Reconcile().not_isolated, IsEmpty());
  EXPECT_EQ(kernel_.cgroups.at(cgroup).state, "root");
}

TEST_F(HostIsolation, FreesTheCpusOfAPartitionThatASiblingHasBroken) {
  const std::string cgroup = host_.Start("a", {2, 3}, IsolationLevel::kExclusive);
  host_.Reconcile();
  kernel_.AddCgroup("/kubepods/burstable/poda/debug", kernel_.online, "max 100000");
  kernel_.cgroups.at(cgroup).state = "root invalid";
  EXPECT_THAT(host_.Reconcile().not_isolated, ElementsAre(Pair(cgroup, HasSubstr("not exclusive"))));
  EXPECT_EQ(kernel_.HostCpus(), kernel_.online);
  kernel_.RemoveCgroup("/kubepods/burstable/poda/debug");
  EXPECT_THAT(host_.Reconcile().repaired, ElementsAre(Pair(cgroup, HasSubstr("made again"))));
  EXPECT_EQ(kernel_.cgroups.at(cgroup).state, "root");
}

TEST_F(HostIsolation, ThatTheKernelRefusesCostsNoOtherHolder) {
  kernel_.AddCgroup("/system.slice", {2, 3}, "max 100000");
  const std::string refused = host_.Start("a", {2, 3}, IsolationLevel::kExclusive);
  const std::string served = host_.Start("b", {4, 5}, IsolationLevel::kExclusive);
  EXPECT_THAT(host_.Reconcile().not_isolated, ElementsAre(Pair(refused, HasSubstr("cores.systemCpus"))));
  EXPECT_EQ(kernel_.cgroups.at(served).state, "root");
}

TEST_F(HostIsolation, OfCpusThatWereIsolatedAtBootIsUnbalancedAndMovesNoInterrupt) {
  kernel_.files["/sys/devices/system/cpu/isolated"] = "6-7";
  const std::string nic = kernel_.AddInterrupt(1, "nic 1");
  const std::string cgroup = host_.Start("a", {6, 7}, IsolationLevel::kExclusive);
  EXPECT_THAT(host_.Reconcile().not_isolated, IsEmpty());
  EXPECT_EQ(kernel_.cgroups.at(cgroup).state, "isolated");
  EXPECT_EQ(File(nic), "0-7");
}

TEST_F(HostIsolation, OnAFullDiskIsUndoneAndNotMade) {
  const StringMap before = kernel_.Settings();
  host_.Start("a", {2, 3}, IsolationLevel::kIsolated);
  host_.Reconcile();
  host_.disk_full = true;
  host_.DeletePod("a");
  const std::string cgroup = host_.Start("b", {4, 5}, IsolationLevel::kIsolated);
  EXPECT_THAT(host_.Reconcile().not_isolated, ElementsAre(Pair(cgroup, HasSubstr("the original cannot be saved"))));
  EXPECT_EQ(kernel_.HostCpus(), kernel_.online);
  host_.DeletePod("b");
  host_.Reconcile();
  EXPECT_EQ(kernel_.Settings(), before);
}

TEST_F(HostIsolation, OfARunningHolderIsTakenUpAfterTheRecordIsLost) {
  const StringMap before = kernel_.Settings();
  host_.Start("a", {2, 3}, IsolationLevel::kExclusive);
  host_.Reconcile();
  host_.saved = {};
  EXPECT_THAT(host_.Reconcile().written, IsEmpty());
  host_.DeletePod("a");
  host_.Reconcile();
  EXPECT_EQ(kernel_.Settings(), before);
}

TEST_F(HostIsolation, LiftsOnlyTheCpuLimitsThatBoundNothingElse) {
  const std::string cgroup = host_.Start("a", {2, 3}, IsolationLevel::kContainers);
  const std::string own = CgroupFile(cgroup, kCpuMaxFile);
  const std::string of_pod = CgroupFile(DirName(cgroup), kCpuMaxFile);
  host_.holders[0].keeps_pod_limit = true;
  EXPECT_THAT(host_.Reconcile().throttled, ElementsAre(Pair(cgroup, HasSubstr("its pod's CPU limit can still"))));
  EXPECT_EQ(File(own), "max 100000");
  EXPECT_EQ(File(of_pod), "800000 100000");

  host_.holders[0].keeps_pod_limit = false;
  kernel_.files[own] = "150000 100000";
  EXPECT_THAT(host_.Reconcile().throttled, ElementsAre(Pair(cgroup, HasSubstr("lower than its threads"))));
  EXPECT_EQ(File(own), "150000 100000");
  EXPECT_EQ(File(of_pod), "max 100000");
  host_.holders[0].pod.uid = "of-another-cgroup";
  host_.Reconcile();
  EXPECT_EQ(File(of_pod), "800000 100000");
}

TEST_F(HostIsolation, LiftsCpuLimitsUnderCgroupV1) {
  const std::string pod = "/sys/fs/cgroup/cpu/kubepods-poda_1.slice";
  for (const std::string& directory : {pod, pod + "/app.scope"}) {
    kernel_.files[directory + "/cpu.cfs_quota_us"] = "200000";
    kernel_.files[directory + "/cpu.cfs_period_us"] = "100000";
  }
  const StringMap before = kernel_.Settings();
  host_.holders = {{.pod = {"a-1"}, .cgroup = "/kubepods-poda_1.slice/app.scope", .cpus = {2, 3}}};
  host_.Reconcile();
  EXPECT_EQ(File(pod + "/cpu.cfs_quota_us"), "-1");
  EXPECT_EQ(File(pod + "/app.scope/cpu.cfs_quota_us"), "-1");
  host_.Reconcile(false);
  EXPECT_EQ(kernel_.Settings(), before);
}

TEST(HostRecordOnDisk, CountsOnlyForThisBootAndNamesOnlyWhatAssayChanges) {
  const Tree root;
  root.Write("proc/sys/kernel/random/boot_id", "now\n");
  const auto read = [&root](std::string_view members) {
    root.Write("var/lib/assay/isolation.json", fmt::format("{{{}}}", members));
    return ReadHostRecord(root.Host());
  };
  EXPECT_THAT(Must(read(R"("version":1,"bootId":"now","partitions":["/a"],"later":1)")).partitions, ElementsAre("/a"));
  EXPECT_EQ(Must(read(R"("version":1,"bootId":"earlier","partitions":["/a"])")), HostRecord{.boot_id = "now"});
  EXPECT_THAT(ErrorOf(read(R"("version":2)")), HasSubstr("this release reads only 1"));
  EXPECT_THAT(ErrorOf(read(R"("version":1,"bootId":"now","partitions":["/a/../.."])")), HasSubstr("partitions[0]"));
  EXPECT_THAT(ErrorOf(read(R"("version":1,"bootId":"now","values":[{"path":"/etc/cpu.max","original":""}])")),
              HasSubstr("is not a file that assay changes"));
}

TEST(CpuMask, IsWrittenAsTheKernelReadsIt) {
  EXPECT_EQ(FormatCpuMask({}), "0");
  EXPECT_EQ(FormatCpuMask({0, 1, 4, 64}), "1,00000000,00000013");
  std::mt19937 random(1);
  CpuSet cpus;
  for (int i = 0; i < 100; ++i) {
    cpus.Add(Between(random, 0, i * 5));
    ASSERT_EQ(ParseCpuMask(FormatCpuMask(cpus)), cpus);
  }
}

}  // namespace
}  // namespace assay::test
