#include <gmock/gmock.h>

#include <csignal>
#include <iostream>

#include "lib/base/cpu_set.h"
#include "tests/lab/guest_daemon.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kIsolatingConfig = "{cores: {isolatedNamespaces: [default]}}";
constexpr const char* kIsolatedPod = "assay.node/cores-isolation: isolated";

// The machine's cores are the CPUs 0-1, which stay shared, 2-3, 4-5 and 6-7. Its latencies mean nothing, so these tests
// count.
class QuietCores : public testing::Test {
 protected:
  explicit QuietCores(const NodeOptions& options) : node_(NodeMachine::Shared(options)) {}

  void TearDown() override {
    if (HasFailure()) {
      std::cerr << node_.Diagnosis() << HostSettings() << node_.TryRun("cat /var/lib/assay/isolation.json").output
                << node_.TryRun("dmesg | tail -n 40").output;
    }
    for (const std::string& pod : StringSet(made_)) Delete(pod);
  }

  // It prints the state of its cgroup as it finds it, and ends when it is told to.
  static std::string Container(std::string_view name, std::string_view resources, std::string_view more = "") {
    return fmt::format(R"({{name: {}, image: "{}", resources: {{{}}}, command: [sh, -c,
"trap exit TERM; cd /sys/fs/cgroup; cat cpuset.cpus.partition cpuset.cpus.effective cpu.max; sleep inf & wait"], {}}})",
                       name, NodeMachine::kBusyboxImage, resources, more);
  }
  static std::string Holder(int cores) {
    return Container("app",
                     fmt::format("limits: {{cpu: {}, memory: 64Mi, assay.node/reserved-cores: {}}}", cores * 2, cores));
  }
  void Run(const std::string& name, std::string_view annotations, std::string_view spec) {
    node_.cluster().Create(
        "/api/v1/namespaces/default/pods",
        Yaml(fmt::format("{{metadata: {{name: {}, annotations: {{{}}}}}, spec: {{{}}}}}", name, annotations, spec)));
    made_.insert(name);
    node_.AwaitPodReady(name);
  }
  void Delete(const std::string& name) {
    const std::string path = "/api/v1/namespaces/default/pods/" + name;
    node_.cluster().Call({"DELETE", path});
    EXPECT_TRUE(Soon([&] { return !node_.cluster().Find(path); })) << name;
    made_.erase(name);
  }

  void AwaitOffer(std::string_view level) {
    ASSERT_TRUE(Soon([&] {
      return node_.Labels()["assay.node/cores.isolation"] == level &&
             node_.Node()["status"]["allocatable"]["assay.node/reserved-cores"].text() == "3";
    }));
  }
  bool HasEvent(const std::string& pod, std::string_view reason) const {
    const std::string path =
        fmt::format("/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={},reason={}", pod, reason);
    return Soon([&] { return !node_.cluster().Get(path)["items"].items().empty(); });
  }

  // The directory of a running container's cgroup.
  std::string CgroupOf(const std::string& pod, std::string_view container = "app") {
    std::string id;
    Soon([&] {
      const Value status = node_.Pod(pod)["status"];
      for (const char* list : {"initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses"}) {
        for (const Value& each : status[list].items()) {
          if (each["name"].text() == container && each["state"].Has("running"))
            id = BaseName(each["containerID"].text());
        }
      }
      return !id.empty();
    });
    if (id.empty()) throw std::runtime_error(fmt::format("container {} of {} does not run", container, pod));
    return std::string(Trim(node_.Run(fmt::format("find /sys/fs/cgroup/kubepods* -type d -name '*{}*'", id))));
  }
  std::string Cat(const std::string& path) { return std::string(Trim(node_.TryRun("cat " + path).output)); }
  testing::AssertionResult Becomes(const std::string& path, std::string_view content) {
    if (Soon([&] { return Cat(path) == content; })) return testing::AssertionSuccess();
    return testing::AssertionFailure() << path << " holds " << Cat(path);
  }
  // Every file that the daemon writes or that follows from those, but for CPU limits.
  std::string HostSettings() {
    return node_
        .TryRun(R"(grep . /proc/irq/default_smp_affinity /proc/irq/*/smp_affinity_list \
  /sys/devices/virtual/workqueue/cpumask /sys/fs/cgroup/cpuset.cpus.effective /sys/fs/cgroup/cpuset.cpus.isolated \
  $(find /sys/fs/cgroup/kubepods* -name cpuset.cpus.exclusive -o -name cpuset.cpus.partition) | grep -v :member)")
        .output;
  }
  void ExpectOriginals(const std::string& originals) {
    Soon(
        [&] { return HostSettings() == originals && node_.TryRun("ls /var/lib/assay/isolation.json").exit_code != 0; });
    EXPECT_EQ(HostSettings(), originals);
    EXPECT_NE(node_.TryRun("ls /var/lib/assay/isolation.json").exit_code, 0);
  }

  NodeMachine& node_;
  StringSet made_;
};

class QuietCoresUnderSystemd : public QuietCores {
 protected:
  QuietCoresUnderSystemd()
      : QuietCores({.systemd = true, .containerd = 2, .feature_gates = "DRAConsumableCapacity=true"}) {
    node_.InstallChartWithoutDaemon(fmt::format("{{config: {}}}", kIsolatingConfig));
    daemon_.emplace(node_);
  }

  // What disturbs some CPUs while the host is busy.
  struct Disturbance {
    // The names of the tasks outside the holder's cgroup that are allowed there, apart from those that the kernel
    // binds.
    std::vector<std::string> tasks;
    int unbound_workers = 0;
    int64_t movable_interrupts = 0;
  };
  Disturbance Measure(const CpuSet& cpus, const std::string& cgroup);
  void ExpectQuiet(const std::string& exclusive, const std::string& isolated);
  void KeepOutNewcomersAndRestart();
  void RepairABrokenPartition();
  void SteerNewInterruptsAndIrqbalance();

  std::optional<GuestDaemon> daemon_;
};

// By number, the counts on these CPUs in the text of /proc/interrupts.
std::map<std::string, int64_t> InterruptsOn(const CpuSet& cpus, std::string_view table) {
  std::map<std::string, int64_t> counts;
  for (const std::string_view line : Lines(table)) {
    const std::vector<std::string_view> words = Words(line);
    if (words.size() < 9 || !ParseInteger<int>(Trim(words[0], ":"))) continue;
    for (const int cpu : cpus.Members()) {
      counts[std::string(Trim(words[0], ":"))] += ParseInteger<int64_t>(words.at(cpu + 1)).value();
    }
  }
  return counts;
}

QuietCoresUnderSystemd::Disturbance QuietCoresUnderSystemd::Measure(const CpuSet& cpus, const std::string& cgroup) {
  // On x86, an interrupt moves when it next fires.
  const std::string output = node_.Run(fmt::format(R"(
ping -qc 2 -i 0.1 10.0.2.2 >/dev/null
for loop in 1 2 3; do sh -c 'while :; do :; done' & loops="$loops $!"; done
cat /proc/interrupts; echo @
ping -qc 40 -i 0.02 10.0.2.2 >/dev/null
cat /proc/interrupts; echo @
grep -Hs Cpus_allowed_list /proc/[0-9]*/task/*/status || true; echo @
kill $loops
cat /proc/[0-9]*/task/*/stat 2>/dev/null || true; echo @
find /proc/irq -name smp_affinity_list -perm -200 | cut -d/ -f4; echo @
[ -z "{0}" ] || cat $(find {0} -name cgroup.threads))",
                                                   cgroup));
  std::vector<std::string_view> parts;
  for (std::string_view rest = output; parts.size() < 6;) {
    parts.push_back(rest.substr(0, rest.find("@\n")));
    rest.remove_prefix(std::min(rest.size(), parts.back().size() + 2));
  }
  Disturbance found;
  auto before = InterruptsOn(cpus, parts[0]);
  auto after = InterruptsOn(cpus, parts[1]);
  for (const std::string_view number : Words(parts[4])) {
    found.movable_interrupts += after[std::string(number)] - before[std::string(number)];
  }
  StringSet allowed;
  for (const std::string_view line : Lines(parts[2])) {
    if (Must(CpuSet::Parse(Words(line).back())).Intersects(cpus)) allowed.emplace(Split(line, '/').at(4));
  }
  for (const std::string_view own : Words(parts[5])) allowed.erase(std::string(own));
  for (const std::string_view line : Lines(parts[3])) {
    constexpr uint64_t kNoSetAffinity = 0x04000000;
    if (!allowed.erase(std::string(Words(line).at(0)))) continue;
    const std::string_view name = line.substr(line.find('(') + 1, line.rfind(')') - line.find('(') - 1);
    const uint64_t flags = ParseInteger<uint64_t>(Words(line.substr(line.rfind(')') + 1)).at(6)).value();
    if ((flags & kNoSetAffinity) == 0) found.tasks.emplace_back(name);
    if (name.starts_with("kworker/u")) ++found.unbound_workers;
  }
  // The busy loops have ended since.
  found.tasks.insert(found.tasks.end(), allowed.size(), "(ended)");
  std::cerr << fmt::format("CPUs {}: {} foreign tasks, {} unbound workers, {} movable interrupts\n", cpus.ToString(),
                           found.tasks.size(), found.unbound_workers, found.movable_interrupts);
  return found;
}

void QuietCoresUnderSystemd::ExpectQuiet(const std::string& exclusive, const std::string& isolated) {
  EXPECT_EQ(Cat(exclusive + "/cpuset.cpus.partition"), "root");
  EXPECT_EQ(Cat(isolated + "/cpuset.cpus.partition"), "isolated");
  for (const std::string& cgroup : {exclusive, isolated}) {
    EXPECT_TRUE(Becomes(cgroup + "/cpu.max", "max 100000"));
    EXPECT_TRUE(Becomes(cgroup + "/../cpu.max", "max 100000"));
  }
  EXPECT_THAT(Measure({2, 3}, exclusive).tasks, IsEmpty());
  const Disturbance left = Measure({4, 5, 6, 7}, isolated);
  EXPECT_THAT(left.tasks, IsEmpty());
  EXPECT_EQ(left.unbound_workers, 0);
  EXPECT_EQ(left.movable_interrupts, 0);
}

void QuietCoresUnderSystemd::KeepOutNewcomersAndRestart() {
  daemon_->Stop(SIGKILL);
  Run("web", "", fmt::format("containers: [{}]", Container("app", "")));
  EXPECT_EQ(node_.Logs("web"), "member\n0-1\nmax 100000\n");
  node_.cluster().Kubectl({"debug", "db", "--profile=general", "--container=debug",
                           fmt::format("--image={}", NodeMachine::kBusyboxImage), "--", "sleep", "inf"});
  EXPECT_EQ(Cat(CgroupOf("db", "debug") + "/cpuset.cpus.effective"), "0-1");
  const std::string old = CgroupOf("db");
  EXPECT_EQ(Cat(old + "/cpuset.cpus.partition"), "root");

  node_.Run(fmt::format("echo 1 >{}/cgroup.kill", old));
  EXPECT_TRUE(Becomes("/sys/fs/cgroup/cpuset.cpus.effective", "0-3"));
  daemon_->Start(kIsolatingConfig);
  ASSERT_TRUE(Soon([&] {
    const std::string cgroup = CgroupOf("db");
    return cgroup != old && Cat(cgroup + "/cpuset.cpus.partition") == "root";
  }));
  EXPECT_EQ(Cat("/sys/fs/cgroup/cpuset.cpus.effective"), "0-1");
  // The CPUs of partitions are still the node's to offer.
  EXPECT_EQ(node_.Labels()["assay.node/cores.reservable"], "3");
  Delete("web");
}

void QuietCoresUnderSystemd::RepairABrokenPartition() {
  const std::string partition = CgroupOf("db") + "/cpuset.cpus.partition";
  EXPECT_THAT(node_.Run(fmt::format("echo 0-7 >{}/cpuset.cpus; cat {}", CgroupOf("db", "sidecar"), partition)),
              HasSubstr("invalid"));
  EXPECT_TRUE(HasEvent("db", "CoresNotIsolated"));
  EXPECT_TRUE(Becomes(partition, "root"));
  EXPECT_EQ(Cat("/sys/fs/cgroup/cpuset.cpus.effective"), "0-1");
}

void QuietCoresUnderSystemd::SteerNewInterruptsAndIrqbalance() {
  const auto on_isolated_cpus = [this] {
    std::vector<std::string> files;
    const std::string lists = node_.Run("grep . $(find /proc/irq -name smp_affinity_list -perm -200)");
    for (const std::string_view line : Lines(lists)) {
      if (Must(CpuSet::Parse(Cut(line, ':')->second)).Intersects(CpuSet{4, 5, 6, 7})) files.emplace_back(line);
    }
    return files;
  };
  node_.Run("modprobe e1000e");
  node_.Monitor("device_add e1000e,id=card,bus=spare,romfile=");
  ASSERT_TRUE(Soon([&] {
    return node_.TryRun("ip link set $(ls /sys/bus/pci/drivers/e1000e/*/net) up; ls -d /proc/irq/*/*-rx-0").exit_code ==
           0;
  }));
  EXPECT_TRUE(Soon([&] { return on_isolated_cpus().empty(); })) << testing::PrintToString(on_isolated_cpus());

  node_.WriteFile("/etc/systemd/system/irqbalance.service.d/lab.conf", R"([Service]
Environment=IRQBALANCE_BANNED_CPULIST=1
StandardOutput=file:/run/irqbalance.log
ExecStart=
ExecStart=/usr/sbin/irqbalance --debug --interval 2
)");
  node_.Run("systemctl daemon-reload; systemctl start irqbalance");
  const auto bans = [this](std::string_view mask) {
    return Soon(
        [&] { return node_.TryRun("grep 'Banned CPUs' /run/irqbalance.log | tail -n 1").output.ends_with(mask); });
  };
  EXPECT_TRUE(bans("000000f2\n")) << node_.TryRun("ls /run/irqbalance; grep Banned /run/irqbalance.log").output;
  EXPECT_TRUE(Soon([&] { return on_isolated_cpus().empty(); }));
  daemon_->Stop(SIGTERM);
  node_.Run("sleep 5");
  EXPECT_THAT(on_isolated_cpus(), IsEmpty());
  daemon_->Start(kIsolatingConfig);
  Delete("trader");
  EXPECT_TRUE(bans("00000002\n"));
  node_.Run("systemctl stop irqbalance");
  node_.Unplug("card");
}

TEST_F(QuietCoresUnderSystemd, AreFreeOfTheHostThroughAReloadAndEveryDisturbance) {
  // The network's interrupts go to a core that will be isolated.
  node_.Run(R"(for irq in $(awk -F: '/virtio.*put/ { print $1 }' /proc/interrupts); do
  echo 5 >/proc/irq/$irq/smp_affinity_list; done)");
  const Disturbance before = Measure({4, 5, 6, 7}, "");
  EXPECT_THAT(before.tasks, Not(IsEmpty()));
  EXPECT_GT(before.unbound_workers, 0);
  EXPECT_GT(before.movable_interrupts, 0);
  const std::string originals = HostSettings();
  daemon_->Start(kIsolatingConfig);
  ASSERT_NO_FATAL_FAILURE(AwaitOffer("isolated"));

  // A Burstable pod with a sidecar under runc, and a Guaranteed one under crun.
  Run("db", "",
      fmt::format("initContainers: [{}], containers: [{}]",
                  Container("sidecar", "limits: {cpu: 500m}", "restartPolicy: Always"), Holder(1)));
  node_.cluster().Kubectl({"apply", "--filename=-"},
                          "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: crun}, handler: crun}");
  Run("trader", kIsolatedPod, fmt::format("runtimeClassName: crun, containers: [{}]", Holder(2)));
  EXPECT_EQ(node_.cluster().Kubectl({"logs", "db", "--container=app"}), "root\n2-3\nmax 100000\n");
  EXPECT_THAT(node_.Logs("trader"), testing::EndsWith("4-7\nmax 100000\n"));
  const std::string exclusive = CgroupOf("db");
  const std::string isolated = CgroupOf("trader");
  ExpectQuiet(exclusive, isolated);
  EXPECT_EQ(Cat(CgroupOf("db", "sidecar") + "/cpu.max"), "50000 100000");

  // Without the daemon, so that nothing is repaired meanwhile.
  daemon_->Stop(SIGTERM);
  const std::string in_place = HostSettings();
  node_.Run("systemctl daemon-reload; sleep 2");
  node_.Restart("kubelet");
  EXPECT_EQ(HostSettings(), in_place);
  daemon_->Start(kIsolatingConfig);
  ExpectQuiet(exclusive, isolated);
  ASSERT_NO_FATAL_FAILURE(KeepOutNewcomersAndRestart());

  daemon_->Stop(SIGTERM);
  node_.Run("assay undo-isolation");
  EXPECT_EQ(HostSettings(), originals);
  EXPECT_EQ(Cat(isolated + "/cpu.max"), "400000 100000");
  EXPECT_EQ(Cat(CgroupOf("db") + "/../cpu.max"), "250000 100000");
  // The kernel has had nothing to warn of.
  EXPECT_EQ(node_.TryRun("dmesg | grep 'WARNING.*cpuset'").output, "");
  daemon_->Start(kIsolatingConfig);
  ASSERT_TRUE(Becomes("/sys/fs/cgroup/cpuset.cpus.effective", "0-1"));

  RepairABrokenPartition();
  SteerNewInterruptsAndIrqbalance();
  Delete("db");
  EXPECT_TRUE(Becomes("/sys/fs/cgroup/cpuset.cpus.effective", "0-7"));
}

TEST_F(QuietCoresUnderSystemd, AreUndoneAfterAKillAtEveryWrite) {
  // Each write costs a start of the daemon, so all but two interrupts are out of the way already.
  node_.Run(R"(files=$(find /proc/irq -name smp_affinity_list -perm -200); left=2
for file in $files; do
  echo 0 >$file || continue
  if [ $left -gt 0 ]; then echo 0-7 >$file; left=$((left - 1)); fi
done 2>/dev/null)");
  node_.WriteFile("/opt/kill.so", Must(ReadFile(BuildPath("tests/libkill_at_write.so"), 16 * kMiB)));
  const std::string originals = HostSettings();
  daemon_->Start(kIsolatingConfig);
  ASSERT_NO_FATAL_FAILURE(AwaitOffer("isolated"));
  Run("doomed", kIsolatedPod, fmt::format("containers: [{}]", Holder(1)));
  const std::string cgroup = CgroupOf("doomed");
  const std::string limits = fmt::format("{0}/cpu.max {0}/../cpu.max", cgroup);
  const std::string in_place = HostSettings();
  daemon_->Stop(SIGKILL);

  // Whether it was killed before it had done all that there is to do.
  const auto dies_at = [this](int write, const std::function<bool()>& done) {
    const std::string pid(Trim(
        node_.Run(fmt::format("LD_PRELOAD=/opt/kill.so KILL_AT_WRITE={} {}echo $!", write, daemon_->StartCommand()))));
    const auto dead = [&] { return node_.TryRun(fmt::format("test -e /proc/{}/exe", pid)).exit_code != 0; };
    EXPECT_TRUE(Soon([&] { return node_.Run("sleep 0.5"), dead() || done(); }));
    const bool died = dead();
    daemon_->Stop(SIGKILL);
    return died;
  };
  int writes = 0;
  do {
    node_.Run("assay undo-isolation");
    ASSERT_EQ(HostSettings(), originals) << "after write " << writes;
    ASSERT_EQ(Cat(limits), "200000 100000\n200000 100000") << "after write " << writes;
    ++writes;
  } while (dies_at(writes, [&] { return HostSettings() == in_place; }) && writes < 40);
  EXPECT_EQ(HostSettings(), in_place);
  EXPECT_GE(writes, 10);

  Delete("doomed");
  int lives = 0;
  const auto undone = [this] { return node_.TryRun("ls /var/lib/assay/isolation.json").exit_code != 0; };
  while (dies_at(1, undone) && ++lives < 40) {
  }
  EXPECT_GE(lives, 4);
  ExpectOriginals(originals);
  std::cerr << fmt::format("killed at {} writes that isolate, and {} that undo\n", writes - 1, lives);
}

TEST_F(QuietCoresUnderSystemd, OfAClaimStaySharedAndAreExclusiveForOne) {
  const std::string originals = HostSettings();
  daemon_->Start("{cores: {offerAs: claims}}");
  node_.cluster().Kubectl({"create", "--filename=-"}, R"(
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: quiet}, spec: {devices: {requests: [
  {name: cores, exactly: {deviceClassName: cores.assay.node, capacity: {requests: {cores: 1}}}}]}}})");
  const auto user = [](std::string_view name) { return Container(name, "requests: {cpu: 2}, claims: [{name: c}]"); };
  const std::string claims = "resourceClaims: [{name: c, resourceClaimName: quiet}]";
  Run("alone", "", fmt::format("{}, containers: [{}]", claims, user("app")));
  const std::string log = node_.Logs("alone");
  ASSERT_THAT(Lines(log), ElementsAre("root", testing::_, testing::_));

  Run("pair", "", fmt::format("{}, containers: [{}, {}]", claims, user("app"), user("second")));
  for (const std::string& cgroup : {CgroupOf("alone"), CgroupOf("pair"), CgroupOf("pair", "second")}) {
    EXPECT_EQ(Cat(cgroup + "/cpuset.cpus.effective"), Lines(log)[1]);
  }
  EXPECT_TRUE(HasEvent("alone", "CoresNotIsolated"));
  Delete("pair");
  EXPECT_TRUE(Becomes(CgroupOf("alone") + "/cpuset.cpus.partition", "root"));
  Delete("alone");
  node_.cluster().Kubectl({"delete", "resourceclaim", "quiet"});
  ExpectOriginals(originals);
}

class QuietCoresOfTheChart : public QuietCores {
 protected:
  QuietCoresOfTheChart() : QuietCores({}) {}
};

TEST_F(QuietCoresOfTheChart, OutlastARollbackAndAreUndoneAfterAnUninstall) {
  const std::string originals = HostSettings();
  node_.InstallChart(fmt::format("{{config: {}}}", kIsolatingConfig));
  ASSERT_NO_FATAL_FAILURE(AwaitOffer("isolated"));
  const std::string image = node_.DaemonPod()["spec"]["containers"].items().at(0)["image"].text();
  Run("kept", kIsolatedPod, fmt::format("containers: [{}]", Holder(1)));
  EXPECT_EQ(node_.Logs("kept"), "isolated\n2-3\nmax 100000\n");
  EXPECT_EQ(Cat("/proc/irq/default_smp_affinity"), "f3");
  const std::string cgroup = CgroupOf("kept");

  node_.UninstallChart();
  node_.InstallChartWithoutDaemon();
  GuestDaemon released(node_, "4da9c69");
  released.Start();
  EXPECT_TRUE(Soon([&] { return released.Get("/metrics").find("assay_nri_connected 1") != std::string::npos; }));
  EXPECT_EQ(Cat(cgroup + "/cpuset.cpus.partition"), "isolated");
  // As the manual has it.
  node_.cluster().Kubectl({"debug", fmt::format("node/{}", NodeMachine::kName), "--namespace=assay",
                           "--profile=sysadmin", "--image=" + image, "--", "assay", "undo-isolation", "--root=/host"});
  ExpectOriginals(originals);
  EXPECT_EQ(Cat(cgroup + "/cpuset.cpus.effective"), "2-3");
  EXPECT_EQ(Cat(cgroup + "/cpu.max"), "200000 100000");
  released.Stop(SIGTERM);

  node_.InstallChart("{privileged: false}");
  ASSERT_NO_FATAL_FAILURE(AwaitOffer("containers"));
  EXPECT_THAT(node_.Node()["metadata"]["annotations"]["assay.node/cores-isolation-fallback"].text(),
              HasSubstr("privileged: true"));
  EXPECT_TRUE(HasEvent("kept", "CoresThrottled"));
  EXPECT_EQ(HostSettings(), originals);
}

}  // namespace
}  // namespace assay::test
