#include <gmock/gmock.h>

#include "allocator/isolation/host_record.h"
#include "cli/noise/report.h"
#include "lib/base/json.h"
#include "tests/support/fake_machine.h"
#include "tests/support/fake_processes.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// The pod team/db holds the CPUs 2 and 3. CPU 1 is offline.
class Noise : public testing::Test {
 protected:
  Noise() {
    machine.Write("/var/lib/assay/ledger.json", R"({"version":1,"bootId":"","cores":[
      {"pod":"u","container":"app","namespace":"team","name":"db","cpus":"2-3","required":true},
      {"pod":"v","container":"app","namespace":"team","name":"waits","cpus":"4","required":true}]})");
    machine.Write("/proc/irq/25/smp_affinity_list", "3\n", 0444);
    WriteCounters(0);
  }

  // As after so many steps of time.
  void WriteCounters(int step) const {
    machine.Write("/proc/uptime", fmt::format("{}.00 1.00\n", 100 + step));
    machine.Write("/proc/interrupts", fmt::format(R"(           CPU0       CPU2       CPU3
  9:   {0}          0          0   IO-APIC   9-fasteoi   acpi
 24:          7 {1}          {2}  PCI-MSIX-0000:00:02.0   1-edge      PCIe PME, eth0-rx
 25:          0          0   {2}  PCI-MSIX-0000:00:01.0   1-edge      megasas0
LOC:   {0}   {0}   {0}   Local timer interrupts
RES:          5          5          5   Rescheduling interrupts
ERR:   {0}
)",
                                                  1000 + step * 250, 4294967290U + step * 10U, step * 3));
    const std::string stat = fmt::format("nr_throttled {}\nthrottled_usec {}\n", 1 + step * 2, step * 30'000);
    machine.Write(fmt::format("/sys/fs/cgroup{}/cpu.stat", DirName(cgroup)), stat);
    WriteThread(machine, {1, "systemd", "0-3", 0, 50 + step * 9});
    WriteThread(machine, {2, "kthreadd", "0", 0, step, FakeThread::kKernel});
    WriteThread(machine, {20, "ksoftirqd/2", "2", 2, 5 + step * 2, FakeThread::kBoundKernel});
    WriteThread(machine, {21, "migration/2", "2", 2, 5, FakeThread::kBoundKernel});
    WriteThread(machine, {22, "rcuc/3", "3", 3, step, FakeThread::kBoundKernel});
    WriteThread(machine, {30, "kworker/u8:1", "0-3", 3, 5, FakeThread::kBoundKernel});
    WriteThread(machine, {40, "a) b\x1b[2J", "0-3", 3, 7 + step * 400});
    WriteThread(machine, {50, "pause", "0-3", 0, 1, 0, fmt::format("/../../pod{}/x", std::string(36, 'b'))});
    WriteThread(machine,
                {60, "db", "2-3", 2, step * int64_t{600}, 0, "/../" + std::string(BaseName(cgroup)), 3 + step * 4});
  }

  cli::NoiseReport MeasureAStep(const std::function<void()>& meanwhile = [] {}) const {
    NoiseMeter meter(machine.Host(), NoiseMeter::Detail::kByName);
    const std::vector<CpuSet> grants = {{2, 3}, {4}};
    Must(meter.Measure(grants, ""));
    WriteCounters(1);
    meanwhile();
    return {1, Must(meter.Measure(grants, "")), Must(ReadLedger(machine.Host())).cores};
  }

  FakeMachine machine;
  const std::string cgroup = WriteContainerCgroup(machine, 'a', "2-3\n");
};

TEST_F(Noise, CountsWhatHappenedOnAHoldersCpusInTheInterval) {
  const Value holders = cli::NoiseAsValue(MeasureAStep([this] {
    WriteThread(machine,
                {.pid = 70, .name = "new", .allowed = "2", .last_cpu = 2, .run_milliseconds = 30, .started = 10'050});
    WriteThread(machine, {.pid = 71, .name = "moved", .allowed = "2", .last_cpu = 2, .run_milliseconds = 9000});
  }))["holders"];
  ASSERT_EQ(holders.items().size(), 1) << "a grant without a container is no holder";
  const Value& holder = holders.items()[0];
  std::vector<std::string> found;
  for (const Value& tasks : holder["foreignTasks"].items()) {
    found.push_back(fmt::format("{} {} {:.3f}", tasks["name"].text(), tasks["kind"].text(),
                                std::stod(ToJson(tasks["cpuSeconds"]))));
  }
  for (const Value& row : holder["interrupts"].items()) {
    found.push_back(fmt::format("{} {} {}{}", row["name"].text(), row["kind"].text(), ToJson(row["count"]),
                                row["needsReboot"].is_true() ? " reboot" : ""));
  }
  EXPECT_THAT(found, testing::ElementsAre("a) b\x1b[2J process 0.400", "new process 0.030", "ksoftirqd/2 per_cpu 0.002",
                                          "rcuc/3 per_cpu 0.001", "moved process 0.000", "systemd process 0.000",
                                          "pause container 0.000", "kworker/u8:1 workqueue 0.000",
                                          "Local timer interrupts timer 500 reboot", "PCIe PME, eth0-rx movable 13",
                                          "megasas0 managed 3 reboot"));
  EXPECT_EQ(holder["preemptions"]["count"].integer(), 4);
  EXPECT_THAT(ToJson(holder["throttling"]), testing::StartsWith(R"([{"scope":"pod","periods":2,"seconds":0.03,)"));
}

TEST_F(Noise, NamesTheFixThatIsLeftAtTheHoldersLevel) {
  const std::string shared = cli::NoiseAsText(MeasureAStep());
  EXPECT_THAT(shared, testing::StartsWith("pod team/db, container app: CPUs 2-3, level containers, over 1.0 s\n"));
  EXPECT_THAT(shared, Not(HasSubstr("\x1b")));
  for (const char* line : {"ran 400.0 ms", "Fix: require the cores with assay.node/reserved-cores",
                           "Fix: give the pod the annotation assay.node/cores-isolation: isolated",
                           "Needs a reboot: the kernel stops the tick only on CPUs that are named at boot",
                           "add nohz_full=2-3", "isolcpus=managed_irq,2-3", "rcu_nocbs=2-3",
                           "4, and 4.0 ms of waiting for a CPU", "Throttling of the pod\n    30.0 ms in 2 periods"}) {
    EXPECT_THAT(shared, HasSubstr(line));
  }

  WriteCounters(0);
  WriteContainerCgroup(machine, 'a', "2-3", "isolated\n");
  cli::NoiseReport isolated = MeasureAStep();
  isolated.nohz_full = {2, 3};
  EXPECT_THAT(cli::NoiseAsText(isolated), testing::AllOf(HasSubstr("level isolated"), Not(HasSubstr("cores-isolation")),
                                                         Not(HasSubstr("nohz_full"))));
  WriteContainerCgroup(machine, 'a', "2-3", "root invalid (Cpu list in cpuset.cpus not exclusive)\n");
  EXPECT_EQ(MeasureAStep().holders.at(0).partition, HolderPartition::kNone);
}

TEST_F(Noise, ReadsCgroupV1AndTheInterruptsOfArm) {
  const std::string path = fmt::format("/kubepods/pod{}/{}", std::string(32, 'c'), std::string(64, 'c'));
  machine.Write(fmt::format("/sys/fs/cgroup/cpuset{}/cpuset.cpus", path), "2-3\n");
  machine.Write(fmt::format("/sys/fs/cgroup/cpu{}/cpu.stat", path), "nr_throttled 1\nthrottled_time 0\n");
  const cli::NoiseReport report = MeasureAStep([&] {
    machine.Write(fmt::format("/sys/fs/cgroup/cpu{}/cpu.stat", path), "nr_throttled 4\nthrottled_time 5000000\n");
    machine.Write("/proc/interrupts", R"(  CPU2  CPU3
 11:    20    22     GICv3  27 Level     arch_timer
 40:     9     0   ITS-MSI 524289 Edge      nvme0q3
IPI0:    1     2       Rescheduling interrupts
)");
  });
  EXPECT_THAT(cli::NoiseAsText(report),
              testing::AllOf(HasSubstr("Throttling of the container\n    5.0 ms in 3 periods"),
                             testing::ContainsRegex("Timer interrupts\n +11 +arch_timer +42"),
                             testing::ContainsRegex("Managed interrupts\n +40 +nvme0q3 +9"),
                             testing::ContainsRegex("from other CPUs\n +IPI0 +Rescheduling interrupts +3")));
}

TEST_F(Noise, AnExclusiveHolderOnCpusThatWereIsolatedAtBootIsNotCalledIsolated) {
  WriteContainerCgroup(machine, 'a', "2-3", "isolated\n");
  for (const IsolationLevel level : {IsolationLevel::kExclusive, IsolationLevel::kIsolated}) {
    machine.Write("/var/lib/assay/isolation.json",
                  FormatHostRecord({.holders = {{{"u", "team", "db"}, "app", cgroup, {2, 3}, level}}}));
    const Value answer = AssayJson({"noise", "--root", machine.root(), "--interval=10ms"});
    EXPECT_EQ(answer["holders"].items().at(0)["isolation"].text(), NameOf(level));
  }
}

TEST_F(Noise, TheCommandFindsTheHoldersInTheLedgerAndRefusesABadInterval) {
  const Value answer = AssayJson({"noise", "--root", machine.root(), "--interval=10ms"});
  EXPECT_EQ(answer["holders"].items().at(0)["name"].text(), "db");
  EXPECT_EQ(answer["holders"].items().at(0)["threads"].integer(), 1);
  for (const char* flag : {"--interval=0", "--interval=5", "--interval=2h"}) {
    EXPECT_EQ(RunAssay({"noise", "--root", machine.root(), flag}).exit_code, 2) << flag;
  }
  machine.Remove("/proc/interrupts");
  EXPECT_THAT(RunAssay({"noise", "--root", machine.root()}).errors, HasSubstr("/proc/interrupts"));
  machine.Remove("/var/lib/assay");
  EXPECT_EQ(RunAssay({"noise", "--root", machine.root(), "--interval=1h"}).output,
            "No container runs on reserved cores.\n");
}

}  // namespace
}  // namespace assay::test
