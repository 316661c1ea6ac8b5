#include <gmock/gmock.h>

#include "allocator/state/ledger.h"
#include "lib/base/json.h"
#include "tests/lab/guest_daemon.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

// The machine's cores are the CPUs 0-1, which stay shared, and 2-3 on NUMA node 0, and 4-5 and 6-7 on node 1. Left to
// itself a core goes to node 0, so everything here draws it to node 1.
class NearCores : public testing::Test {
 protected:
  static constexpr const char* kReservedForKubelet = "reservedSystemCPUs: 0-1\n";
  static constexpr const char* kHugePagesOnNode1 =
      "/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages";

  void TearDown() override {
    if (HasFailure()) std::cerr << node_.Diagnosis() << node_.TryRun("cat /tmp/vendor-plugin.log").output;
    node_.cluster().Kubectl({"delete", "pods,resourceclaims", "--all", "--wait=false"});
    node_.cluster().Kubectl({"delete", "--ignore-not-found", "deviceclass/vendor", "resourceslice/vendor"});
    node_.TryRun(fmt::format("echo 0 >{}; kill $(cat /tmp/vendor-plugin.pid); rm /var/lib/kubelet/*/vendor.sock",
                             kHugePagesOnNode1));
    ChangeCpuPolicy("");
  }

  void ChangeCpuPolicy(const std::string& settings) {
    node_.Run("rm /var/lib/kubelet/cpu_manager_state");
    node_.ConfigureKubelet(settings);
  }
  void Apply(const std::string& yaml) { node_.cluster().Kubectl({"create", "--filename=-"}, yaml); }
  // Each container is a name and its resources.
  void Run(const std::string& name, std::string_view annotations, const StringMap& containers,
           std::string_view more = "") {
    std::vector<std::string> entries;
    for (const auto& [container, resources] : containers) {
      entries.push_back(fmt::format("{{name: {}, image: '{}', resources: {{{}}}}}", container,
                                    NodeMachine::kBusyboxImage, resources));
    }
    Apply(
        fmt::format("{{apiVersion: v1, kind: Pod, metadata: {{name: {}, annotations: {{{}}}}}, "
                    "spec: {{terminationGracePeriodSeconds: 0, containers: [{}], {}}}}}",
                    name, annotations, Join(entries, ", "), more));
    node_.AwaitPodReady(name);
  }
  void End(const std::string& pod) {
    node_.cluster().Kubectl({"delete", "pod", pod, "--wait=false"});
    ASSERT_TRUE(Soon([&] { return Held().cores.empty(); }));
  }
  Ledger Held() {
    return ParseLedger(node_.TryRun("cat /var/lib/assay/ledger.json").output, "ledger").value_or(Ledger());
  }
  bool NodeOffers(const std::string& resource) {
    return Soon([&] { return !Trim(node_.Node()["status"]["allocatable"][resource].text(), "0").empty(); });
  }
  std::string CgroupOf(const std::string& pod, size_t container = 0) {
    const Value status = node_.Pod(pod)["status"]["containerStatuses"].items().at(container);
    return std::string(Trim(
        node_.Run(fmt::format("find /sys/fs/cgroup -type d -name '*{}*'", BaseName(status["containerID"].text())))));
  }
  // What the kernel says of the container's first process, such as "4-5 0-1 unlimited".
  std::string CpusMemoryAndLock(const std::string& pod, size_t container = 0) {
    return std::string(Trim(
        node_.Run(fmt::format("cd /proc/$(head -n 1 {}/cgroup.procs); echo $(sed -n 's/^.*s_allowed_list://p' status) "
                              "$(awk '/locked memory/ {{ print $5 == \"unlimited\" ? $5 : \"limited\" }}' limits)",
                              CgroupOf(pod, container)))));
  }

  void LeaveTheStaticPolicy(GuestDaemon& daemon);
  void FollowOtherVendorsDevices();
  void FindPlantedNoise();
  void FollowAnAddressAndHugePages();

  NodeMachine& node_ = NodeMachine::Shared({.systemd = true});
};

void NearCores::LeaveTheStaticPolicy(GuestDaemon& daemon) {
  node_.Run(fmt::format("echo 8 >{}", kHugePagesOnNode1));
  ChangeCpuPolicy(fmt::format("{}cpuManagerPolicy: static\n", kReservedForKubelet));
  daemon.Start("cores: {pinGuaranteed: true}");
  Run("legacy", "", {{"app", "limits: {cpu: 3, memory: 32Mi}"}});
  const std::string from_kubelet = CpusMemoryAndLock("legacy");
  const CpuSet cpus = Must(CpuSet::Parse(Words(from_kubelet).at(0)));
  ASSERT_EQ(cpus.size(), 3);
  EXPECT_TRUE(Held().cores.empty());

  ChangeCpuPolicy(kReservedForKubelet);
  ASSERT_TRUE(Soon([&] { return Held().cores.size() == 1; }));
  EXPECT_EQ(Held().cores.begin()->second.cpus, cpus);
  EXPECT_EQ(CpusMemoryAndLock("legacy"), from_kubelet);
  EXPECT_TRUE(Soon([&] { return daemon.Get("/metrics").find("assay_noise_foreign_tasks{") != std::string::npos; }));
  End("legacy");
}

void NearCores::FollowOtherVendorsDevices() {
  node_.WriteFile("/tmp/vendor-plugin", Must(ReadFile(BuildPath("tests/vendor-plugin"), 256 * kMiB)), 0755);
  node_.WriteFile("/etc/cdi/vendor.json", R"({"cdiVersion": "0.5.0", "kind": "vendor.example.com/nic", "devices": [
    {"name": "it", "containerEdits": {"deviceNodes": [{"path": "/dev/infiniband/uverbs0", "hostPath": "/dev/null"}]}}]})");
  node_.Run(
      "LD_LIBRARY_PATH=/opt/assay/lib /tmp/vendor-plugin /var/lib/kubelet >/tmp/vendor-plugin.log 2>&1 &\n"
      "echo $! >/tmp/vendor-plugin.pid");
  ASSERT_TRUE(NodeOffers("vendor.example.com/card"));
  Apply(R"(
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: vendor}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: vendor}, spec: {
  driver: vendor.example.com, nodeName: localhost, pool: {name: pool, generation: 1, resourceSliceCount: 1},
  devices: [{name: nic, attributes: {resource.kubernetes.io/pcieRoot: {string: "pci0000:80"}}}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: nic},
 spec: {devices: {requests: [{name: nic, exactly: {deviceClassName: vendor}}]}}})");
  Run("devices", "",
      {{"card", "limits: {cpu: 1, memory: 32Mi, vendor.example.com/card: 1}"},
       {"nic", "limits: {cpu: 2, memory: 32Mi}, claims: [{name: nic}]"}},
      "resourceClaims: [{name: nic, resourceClaimName: nic}]");
  EXPECT_EQ(CpusMemoryAndLock("devices", 0), "4 0-1 limited");
  ASSERT_EQ(CpusMemoryAndLock("devices", 1), "6-7 0-1 unlimited");
}

// On CPU 6: a busy process of the host, a busy one of the container under a tight limit, and the network's interrupts.
void NearCores::FindPlantedNoise() {
  node_.WriteFile("/tmp/hog", "#!/bin/sh\n[ -z \"$1\" ] || echo $$ >\"$1/cgroup.procs\"\nwhile :; do :; done\n", 0755);
  node_.Run(fmt::format(R"(
irqs=$(awk -F: '/virtio.*-(in|out)put/ {{ print $1 + 0 }}' /proc/interrupts)
for irq in $irqs; do echo 6 >/proc/irq/$irq/smp_affinity_list; done
taskset -c 6 /tmp/hog >/dev/null 2>&1 & host=$!
taskset -c 6 /tmp/hog {0} >/dev/null 2>&1 & own=$!
echo 5000 100000 >{0}/cpu.max
(assay noise --interval 3s -o json >/tmp/noise.json 2>&1 || true; kill $host $own; mv /tmp/noise.json /tmp/noise.done
 for irq in $irqs; do echo 0-7 >/proc/irq/$irq/smp_affinity_list; done) >/dev/null 2>&1 &)",
                        CgroupOf("devices", 1)));
  // The commands are the traffic.
  ASSERT_TRUE(Soon([&] { return node_.TryRun("test -e /tmp/noise.done").exit_code == 0; }));
  const std::string answer = node_.Run("cat /tmp/noise.done; rm /tmp/noise.done");
  const Value holders = Must(ParseJson(answer, answer.substr(0, 200)))["holders"];
  ASSERT_EQ(holders.items().size(), 2) << ToJson(holders);
  const Value& quiet = holders.items()[0];
  const Value& noisy = holders.items()[1];
  SCOPED_TRACE(ToJson(noisy).substr(0, 2000));
  EXPECT_EQ(noisy["container"].text(), "nic");
  EXPECT_EQ(noisy["threads"].integer(), 2);
  EXPECT_EQ(noisy["foreignTasks"].items().at(0)["name"].text(), "hog");
  EXPECT_EQ(noisy["foreignTasks"].items().at(0)["kind"].text(), "process");
  EXPECT_THAT(ToJson(noisy["interrupts"]),
              testing::AllOf(testing::ContainsRegex(R"(virtio.-(in|out)put.0","kind":"movable")"),
                             HasSubstr(R"("kind":"timer")")));
  EXPECT_GT(noisy["preemptions"]["count"].integer(), 0);
  EXPECT_THAT(ToJson(noisy["throttling"]), HasSubstr(R"("scope":"container")"));
  EXPECT_THAT(ToJson(quiet),
              testing::Not(testing::AnyOf(HasSubstr(R"("hog")"), HasSubstr("put.0"), HasSubstr("scope"))));
  End("devices");
}

void NearCores::FollowAnAddressAndHugePages() {
  ASSERT_TRUE(NodeOffers("assay.node/reserved-cores"));
  Run("near", "assay.node/cores-near: '81:00.0'", {{"app", "limits: {cpu: 2, assay.node/reserved-cores: 1}"}});
  EXPECT_EQ(CpusMemoryAndLock("near"), "4-5 0-1 limited");
  Run("pages", "assay.node/cores-bind-memory: 'true'",
      {{"app", "limits: {cpu: 2, hugepages-2Mi: 8Mi, assay.node/reserved-cores: 1}"}});
  EXPECT_EQ(CpusMemoryAndLock("pages"), "6-7 1 limited");
  node_.cluster().Kubectl({"delete", "pod", "near", "--wait=false"});
  End("pages");
}

TEST_F(NearCores, FollowDevicesAndHugePagesOnANodeThatLeavesTheStaticPolicy) {
  node_.InstallChartWithoutDaemon();
  GuestDaemon daemon(node_);
  ASSERT_NO_FATAL_FAILURE(LeaveTheStaticPolicy(daemon));
  ASSERT_NO_FATAL_FAILURE(FollowOtherVendorsDevices());
  ASSERT_NO_FATAL_FAILURE(FindPlantedNoise());
  FollowAnAddressAndHugePages();
}

}  // namespace
}  // namespace assay::test
