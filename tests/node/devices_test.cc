#include <gmock/gmock.h>

#include <algorithm>

#include "allocator/state/ledger.h"
#include "lib/base/json.h"
#include "tests/lab/node_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

// The machine's two displays are at 0000:41:00.0 and 0000:81:00.0, on NUMA nodes 0 and 1. A pod takes long to start
// here, so one story is told from beginning to end.
class ClaimedDevices : public testing::Test {
 protected:
  static constexpr const char* kPodsPath = "/api/v1/namespaces/default/pods";
  static constexpr const char* kClaimsPath = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";

  void TearDown() override {
    if (HasFailure()) std::cerr << node_.Diagnosis();
    for (const std::string& pod : made_) node_.cluster().Delete(fmt::format("{}/{}", kPodsPath, pod));
    node_.cluster().Delete(kClaimsPath);
  }

  void Claim(const std::string& name, std::string_view devices) {
    node_.cluster().Create(kClaimsPath,
                           Yaml(fmt::format("{{metadata: {{name: {}}}, spec: {{devices: {}}}}}", name, devices)));
  }
  void ClaimDisplay(const std::string& name, int numa_node, std::string_view prefix) {
    Claim(name, fmt::format(R"({{requests: [{{name: display, exactly: {{deviceClassName: display.declared.assay.node,
      selectors: [{{cel: {{expression: "device.attributes['assay.node'].numaNode == {}"}}}}]}}}}],
      config: [{{opaque: {{driver: assay.node, parameters: {{apiVersion: assay.node/v1, kind: ClaimParameters,
                                                              envPrefix: {}}}}}}}]}})",
                            numa_node, prefix));
  }
  // The pod "first" also has a container without the claim.
  void Start(const std::string& name, std::string_view claim, std::string_view limits = "") {
    const std::string neighbour = fmt::format("- {{name: neighbour, image: '{}'}}", NodeMachine::kBusyboxImage);
    node_.cluster().Create(kPodsPath, Yaml(fmt::format(R"(
metadata: {{name: {0}}}
spec:
  terminationGracePeriodSeconds: 1
  resourceClaims: [{{name: it, resourceClaimName: {1}}}]
  containers:
  - {{name: app, image: "{2}", resources: {{claims: [{{name: it}}], limits: {{{3}}}}}}}
  {4})",
                                                       name, claim, NodeMachine::kBusyboxImage, limits,
                                                       name == "first" ? neighbour : "")));
    made_.insert(name);
  }
  void End(const std::string& pod) { node_.cluster().Kubectl({"delete", "pod", "--wait=false", pod}); }
  // After a restart the kubelet takes a while to serve again.
  std::string Inside(const std::string& pod, const std::string& script, const std::string& container = "app") {
    std::string output;
    Soon([&] {
      try {
        output = Trim(node_.cluster().Kubectl({"exec", pod, "--container", container, "--", "sh", "-c", script}));
        return true;
      } catch (const std::runtime_error& error) {
        output = error.what();
        return false;
      }
    });
    return output;
  }
  bool Hears(const std::string& pod, std::string_view text) {
    const std::string path = "/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=" + pod;
    return Soon([&] { return ToJson(node_.cluster().Get(path)).find(text) != std::string::npos; });
  }
  size_t Offered() {
    const Value slices = node_.cluster().Get("/apis/resource.k8s.io/v1/resourceslices")["items"];
    return slices.items().empty() ? 0 : slices.items()[0]["spec"]["devices"].items().size();
  }
  ClaimGrants Held() { return Must(ParseLedger(node_.Run("cat /var/lib/assay/ledger.json"), "the ledger")).claims; }
  std::string RenderNodeAt(std::string_view address) {
    return std::string(
        Trim(node_.Run(fmt::format("basename $(find /sys/bus/pci/devices/{}/ -name 'renderD*')", address))));
  }

  void ShareAndIsolate();
  void RefuseASecondUser();
  void OutlastRestarts();
  void LoseADriver();
  void KeepAClaimUntilTheKubeletForgetsIt(const std::string& pod);

  NodeMachine& node_ = NodeMachine::Shared();
  StringSet made_;
};

void ClaimedDevices::ShareAndIsolate() {
  ClaimDisplay("shared", 1, "MINE");
  ClaimDisplay("invalid", 0, "lower");
  Claim("kmsg", "{requests: [{name: it, exactly: {deviceClassName: kmsg.declared.assay.node}}]}");
  Start("first", "shared", "cpu: 2, assay.node/reserved-cores: 1");
  Start("second", "shared");
  Start("refused", "invalid");
  Start("logger", "kmsg");
  for (const char* pod : {"first", "second", "logger"}) node_.AwaitPodReady(pod);
  const std::string render = RenderNodeAt("0000:81:00.0");
  for (const char* pod : {"first", "second"}) {
    EXPECT_EQ(Inside(pod, "true <$MINE_DISPLAY_NODES && echo $(ls /dev/dri) $MINE_DISPLAY_PCI_ADDRESSES"),
              render + " 0000:81:00.0");
  }
  EXPECT_EQ(Inside("first", "echo $ASSAY_RESERVED_CPUS"), "4-5") << "NUMA node 0 is the tighter fit";
  EXPECT_EQ(Inside("first", "ls /dev/dri 2>/dev/null; env | grep MINE; echo none", "neighbour"), "none");
  EXPECT_EQ(Inside("logger", "ls /dev/dri 2>/dev/null; stat -c %t:%T /dev/log-in"), "1:b");
  EXPECT_TRUE(Hears("refused", "envPrefix"));
  EXPECT_EQ(Held().size(), 2);
  End("refused");
  End("logger");
  End("first");
  ASSERT_TRUE(Soon([&] { return Held().size() == 1; }));
}

// In a vendor's plugin's place, a runtime handler puts the held display into its containers' specs.
void ClaimedDevices::RefuseASecondUser() {
  Value spec = Must(ParseJson(node_.Run("ctr oci spec"), "the default spec"));
  spec.At("linux").At("devices") = Yaml(node_.Run(fmt::format(
      R"(IFS=: read major minor </sys/class/drm/{}/dev; echo "[{{path: /dev/theirs, type: c, major: $major, minor: $minor}}]")",
      RenderNodeAt("0000:81:00.0"))));
  node_.WriteFile("/etc/containerd/vendor.json", ToJson(spec));
  node_.Run(R"(cat >>/etc/containerd/config.toml <<TOML
vendor = {runtime_type = "io.containerd.runc.v2", base_runtime_spec = "/etc/containerd/vendor.json"}
TOML)");
  const auto connections = [this] {
    const std::string log = node_.Logs(node_.DaemonPod()["metadata"]["name"].text(), "assay");
    return std::ranges::count_if(Split(log, '\n'), [](std::string_view line) {
      return line.find("connected to containerd") != std::string_view::npos;
    });
  };
  const auto connections_before = connections();
  node_.Restart("containerd");
  ASSERT_TRUE(Soon([&] {
    try {
      return connections() > connections_before;
    } catch (const std::runtime_error&) {
      return false;
    }
  }));
  node_.cluster().Create("/apis/node.k8s.io/v1/runtimeclasses", Yaml("{metadata: {name: vendor}, handler: vendor}"));

  const auto start = [this](const std::string& name, std::string_view of_pod, std::string_view of_container) {
    node_.cluster().Create(
        kPodsPath,
        Yaml(fmt::format("{{metadata: {{name: {}}}, spec: {{containers: [{{name: app, image: '{}', {}}}], {}}}}}", name,
                         NodeMachine::kBusyboxImage, of_container, of_pod)));
    made_.insert(name);
  };
  start("intruder", "runtimeClassName: vendor", "");
  start("ordinary", "", "");
  start("privileged", "", "securityContext: {privileged: true}");
  EXPECT_TRUE(Hears("intruder", "DeviceRefused"));
  for (const char* pod : {"ordinary", "privileged"}) node_.AwaitPodReady(pod);
  EXPECT_THAT(Inside("privileged", "ls /dev/dri"), HasSubstr(RenderNodeAt("0000:81:00.0")));
  EXPECT_TRUE(Soon([&] {
    return ToJson(node_.Pod("intruder")["status"]).find("ResourceClaim default/shared holds") != std::string::npos;
  })) << ToJson(node_.Pod("intruder")["status"]);
  for (const char* pod : {"intruder", "ordinary", "privileged"})
    node_.cluster().Delete(fmt::format("{}/{}", kPodsPath, pod));
  node_.cluster().Delete("/apis/node.k8s.io/v1/runtimeclasses/vendor");
}

void ClaimedDevices::OutlastRestarts() {
  const ClaimGrants held = Held();
  node_.Run("kill -9 $(pidof assayd); rm /run/cdi/assay.node-*");
  ASSERT_TRUE(Soon([&] { return node_.TryRun("ls /run/cdi/assay.node-*.json").exit_code == 0; }));
  node_.UpgradeChart();
  ASSERT_TRUE(Soon([&] { return Offered() == 4; }));
  const std::string slices = "/apis/resource.k8s.io/v1/resourceslices";
  const Value before = node_.cluster().Get(slices)["items"].items().at(0)["metadata"]["uid"];
  node_.Restart("kubelet");
  EXPECT_TRUE(Soon([&] {
    const Value now = node_.cluster().Get(slices)["items"];
    return now.items().size() == 1 && now.items()[0]["metadata"]["uid"] != before;
  })) << "the kubelet wipes the slices, and they come back";
  EXPECT_EQ(Held(), held);
  EXPECT_EQ(Inside("second", "ls /dev/dri"), RenderNodeAt("0000:81:00.0"));
}

void ClaimedDevices::LoseADriver() {
  node_.Run("echo 0000:81:00.0 >/sys/bus/pci/drivers/virtio-pci/unbind");
  EXPECT_TRUE(Soon([&] { return Offered() == 3; }));
  EXPECT_TRUE(Hears("second", "DeviceUnhealthy"));
  node_.Run("echo 0000:81:00.0 >/sys/bus/pci/drivers/virtio-pci/bind");
  EXPECT_TRUE(Soon([&] { return Offered() == 4; }));
  EXPECT_TRUE(Hears("second", "DeviceRecovered"));
}

// With the kubelet stopped, only its checkpoint says that a deleted pod's claim is still in use.
void ClaimedDevices::KeepAClaimUntilTheKubeletForgetsIt(const std::string& pod) {
  const auto await_pass = [this] {
    node_.cluster().Kubectl({"label", "node", NodeMachine::kName, "assay.node/cpu.arch-"});
    return Soon([this] { return node_.Labels().contains("assay.node/cpu.arch"); });
  };
  const ClaimGrants held = Held();
  ASSERT_EQ(held.size(), 1);
  node_.Run("kill -STOP $(cat /run/kubelet.pid)");
  node_.cluster().Kubectl({"delete", "pod", "--force", pod});
  EXPECT_TRUE(await_pass() && await_pass());
  EXPECT_EQ(Held(), held);

  node_.Run(fmt::format("sed -i.real s/{}/other/g /var/lib/kubelet/dra_manager_state", held.begin()->first));
  EXPECT_TRUE(await_pass() && Soon([&] { return Held().empty(); }));
  node_.Run("cd /var/lib/kubelet; mv dra_manager_state.real dra_manager_state; kill -CONT $(cat /run/kubelet.pid)");
}

TEST_F(ClaimedDevices, ReachOnlyTheirContainersAndOutlastEveryRestart) {
  node_.InstallChart(R"(
resources: {requests: {cpu: 0}}
config:
  devices:
    declared:
    - {name: display, pci: {vendor: 1af4, device: "1050"}}
    - {name: kmsg, path: /dev/kmsg, containerPath: /dev/log-in, count: 2})");
  ASSERT_TRUE(Soon([&] { return Offered() == 4; }));
  ASSERT_NO_FATAL_FAILURE(ShareAndIsolate());
  ASSERT_NO_FATAL_FAILURE(RefuseASecondUser());
  ASSERT_NO_FATAL_FAILURE(OutlastRestarts());
  LoseADriver();

  // The device is freed for a claim that has been waiting, here of a class with control nodes.
  node_.cluster().MergePatch("/apis/resource.k8s.io/v1/deviceclasses/display.declared.assay.node", Yaml(R"(
spec: {config: [{opaque: {driver: assay.node,
                          parameters: {apiVersion: assay.node/v1, kind: ClassParameters, controlNodes: true}}}]})"));
  ClaimDisplay("next", 1, "NEXT");
  Start("third", "next");
  EXPECT_TRUE(Hears("third", "cannot allocate"));
  End("second");
  node_.AwaitPodReady("third");
  EXPECT_THAT(Inside("third", "ls /dev/dri"),
              testing::AllOf(HasSubstr("card"), HasSubstr(RenderNodeAt("0000:81:00.0"))));
  KeepAClaimUntilTheKubeletForgetsIt("third");
  EXPECT_TRUE(Soon([&] { return Held().empty() && node_.Run("ls /run/cdi").empty(); }));
  node_.UninstallChart();
}

}  // namespace
}  // namespace assay::test
