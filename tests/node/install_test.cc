#include <gmock/gmock.h>

#include <algorithm>

#include "lib/base/json.h"
#include "tests/lab/node_machine.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Key;
using testing::Not;
using testing::Pair;

// With the rescan off, a change can show only by its event.
Value BaseValues() {
  return Yaml(R"(
config: {rescanInterval: "0"}
nfdWorkerConfig: {sources: {pci: {deviceClassWhitelist: ["02"]}}})");
}

// Null if there is none.
Value ItemWith(const Value& list, std::string_view key, std::string_view text) {
  const auto found = std::ranges::find_if(list.items(), [&](const Value& item) { return item[key].text() == text; });
  return found == list.items().end() ? Value() : *found;
}

class InstallTest : public testing::Test {
 protected:
  void SetUp() override {
    node_.InstallChart(ToJson(BaseValues()));
    ASSERT_TRUE(Soon([this] { return Condition()["status"].text() == "True"; })) << ToJson(Condition());
  }

  void TearDown() override {
    if (HasFailure()) std::cerr << node_.Diagnosis();
  }

  bool Gains(const std::string& label) const {
    return Soon([&] { return node_.Labels().contains(label); });
  }
  bool Loses(const std::string& label) const {
    return Soon([&] { return !node_.Labels().contains(label); });
  }
  Value Condition() const { return ItemWith(node_.Node()["status"]["conditions"], "type", "AssayReady"); }
  std::string DaemonName() const { return node_.DaemonPod()["metadata"]["name"].text(); }

  void RunPod(const std::string& runtime_class) {
    Value pod = Yaml(fmt::format("spec: {{containers: [{{name: main, image: '{}'}}]}}", NodeMachine::kBusyboxImage));
    pod.At("metadata").At("name") = runtime_class;
    pod.At("spec").At("runtimeClassName") = runtime_class;
    node_.cluster().Create("/api/v1/namespaces/default/pods", pod);
  }

  NodeMachine& node_ = NodeMachine::Shared();
};

TEST_F(InstallTest, NodeIsLabelledWithTheWholeMachine) {
  EXPECT_THAT(node_.Labels(), IsSupersetOf(StringMap{{"assay.node/cpu.arch", "amd64"},
                                                     {"assay.node/cpu.level", "2"},
                                                     {"assay.node/cpu.packages", "2"},
                                                     {"assay.node/cpu.cores", "4"},
                                                     {"assay.node/cpu.threads", "8"},
                                                     {"assay.node/numa.nodes", "2"},
                                                     {"assay.node/memory.gib", "4"},
                                                     {"feature.node.kubernetes.io/system-os_release.ID", "debian"},
                                                     {"feature.node.kubernetes.io/pci-0200_1af4.present", "true"}}));
  EXPECT_THAT(node_.Labels(), Not(Contains(Key("assay.node/gpu.count"))));
  EXPECT_EQ(node_.DaemonPod()["status"]["containerStatuses"].items().at(0)["restartCount"].integer(), 0);
}

TEST_F(InstallTest, DoctorFindsNothingWrongWhenRunAsAKubectlPlugin) {
  const Tree plugins;
  plugins.Link("kubectl-assay", BuildPath("bin/assay"));
  const ProcessResult doctor = Must(RunProcess({.arguments = {"kubectl", "assay", "doctor"},
                                                .environment = {{"PATH", plugins.root() + ":" + *Environment("PATH")},
                                                                {"KUBECONFIG", node_.cluster().kubeconfig()}}}));
  EXPECT_EQ(doctor.exit_code, 0) << doctor.output << doctor.errors;
}

TEST_F(InstallTest, WorkingHandlersAreLabelledAndTheMissingOneIsBroken) {
  const StringMap labels = node_.Labels();
  for (const std::string handler : {"runc", "crun"}) {
    EXPECT_THAT(labels, Contains(Pair("runtime.assay.node/" + handler, "true")));
    // "runc version 1.1.15+ds1", of which a label can hold the digits unchanged.
    const std::string banner = node_.Run(handler + " --version");
    const std::string_view word = Words(banner).at(2);
    const std::string version(word.substr(0, word.find_first_not_of("0123456789.")));
    EXPECT_THAT(labels, Contains(Pair("runtime-version.assay.node/" + handler, testing::StartsWith(version))));
  }
  EXPECT_THAT(labels, Contains(Pair("assay.node/runtime.name", "containerd")));
  EXPECT_THAT(labels, Not(Contains(Key("runtime.assay.node/kata"))));

  const Value found = Yaml(node_.Exec(DaemonName(), {"assay", "runtimes", "--root=/host", "-o", "json"}, "assay"));
  const Value kata = ItemWith(found["handlers"], "name", "kata");
  EXPECT_EQ(kata["state"].text(), "broken");
  EXPECT_THAT(kata["reason"].text(), HasSubstr("containerd-shim-kata-v2"));
}

TEST_F(InstallTest, GeneratedClassRunsAPodOnCrunAndKeepsOneForKataPending) {
  node_.cluster().Kubectl({"apply", "--filename=-"},
                          node_.Exec(DaemonName(), {"assay", "runtimeclasses", "--root=/host"}, "assay"));
  RunPod("crun");
  RunPod("kata");
  node_.AwaitPodReady("crun");
  EXPECT_THAT(node_.Run("crun --root /run/containerd/runc/k8s.io list"), ContainsRegex("running"));
  const Value waiting = node_.Pod("kata");
  EXPECT_FALSE(waiting["spec"].Has("nodeName"));
  EXPECT_THAT(ItemWith(waiting["status"]["conditions"], "type", "PodScheduled")["message"].text(),
              HasSubstr("selector"));
  for (const std::string pod : {"crun", "kata"}) node_.cluster().Delete("/api/v1/namespaces/default/pods/" + pod);
  node_.cluster().Kubectl({"delete", "runtimeclasses", "--all"});
}

TEST_F(InstallTest, HandlerFollowsItsBinaryAndARestartOfTheRuntime) {
  node_.Run("mv /usr/bin/crun /opt-crun");
  EXPECT_TRUE(Loses("runtime.assay.node/crun"));
  node_.Run("mv /opt-crun /usr/bin/crun");
  EXPECT_TRUE(Gains("runtime.assay.node/crun"));

  node_.Run(R"(echo 'added = {runtime_type = "io.containerd.runc.v2"}' >>/etc/containerd/config.toml)");
  node_.Restart("containerd");
  EXPECT_TRUE(Soon([this] {
    const StringMap labels = node_.Labels();
    EXPECT_THAT(labels, Contains(Key("runtime.assay.node/runc")));
    return labels.contains("runtime.assay.node/added");
  }));
}

TEST_F(InstallTest, HotPluggedCardShowsByItsEventAlone) {
  const std::string label = "feature.node.kubernetes.io/pci-0200_8086.present";
  ASSERT_THAT(node_.Labels(), Not(Contains(Key(label))));
  node_.Monitor("device_add e1000e,id=card,bus=spare,romfile=");
  EXPECT_TRUE(Gains(label));
  node_.Unplug("card");
  EXPECT_TRUE(Loses(label));
}

TEST_F(InstallTest, NewConfigurationLiftsTheStartupTaintWithoutARestart) {
  const Value before = node_.DaemonPod();
  node_.cluster().Kubectl({"taint", "node", NodeMachine::kName, "assay.node/not-ready:NoSchedule"});
  Value values = BaseValues();
  values.At("config").At("startupTaint") = "assay.node/not-ready";
  node_.InstallChart(ToJson(values));
  EXPECT_TRUE(Soon([this] { return !node_.Node()["spec"].Has("taints"); }));
  const auto container = [](const Value& pod) {
    return pod["status"]["containerStatuses"].items().at(0)["containerID"].text();
  };
  EXPECT_EQ(container(node_.DaemonPod()), container(before));
}

TEST_F(InstallTest, ImageLoadsTheHostsNvmlAndOneThatHangsCostsOnlyItsOwnFacts) {
  node_.WriteFile("/usr/lib/x86_64-linux-gnu/libnvidia-ml.so.1",
                  Must(ReadFile(BuildPath("tests/libnvml_stand_in.so"), kMiB)));
  // QEMU emulates no NVIDIA card, so one display's folder in sysfs is covered with that of an A100.
  node_.Run(R"(mkdir /a100; cd /a100
echo 0x10de >vendor; echo 0x20b0 >device; echo 0x030200 >class; echo 0xa1 >revision; echo 0 >numa_node
ln -s ../../../../bus/pci/drivers/nvidia driver
mount --bind /a100 /sys/bus/pci/devices/0000:41:00.0)");

  Value hanging = BaseValues();
  hanging.At("extraEnv") = Yaml("[{name: STAND_IN_NVML_INIT, value: hang}]");
  hanging.At("config").At("nvml").At("timeout") = "10s";
  node_.InstallChart(ToJson(hanging));
  EXPECT_TRUE(Gains("assay.node/gpu.nvidia.count"));
  EXPECT_THAT(node_.Labels(), Contains(Pair("assay.node/gpu.nvidia.product", HasSubstr("A100"))));
  EXPECT_THAT(node_.Labels(), Not(Contains(Key("assay.node/gpu.nvidia.memory-mib"))));
  EXPECT_THAT(node_.Logs(DaemonName(), "assay"), HasSubstr("NVML on 0000:41:00.0: no answer"));

  node_.InstallChart(ToJson(BaseValues()));
  EXPECT_TRUE(Gains("assay.node/gpu.nvidia.memory-mib"));
  EXPECT_THAT(node_.Labels(), IsSupersetOf(StringMap{{"assay.node/gpu.nvidia.memory-mib", "40960"},
                                                     {"assay.node/gpu.nvidia.compute-major", "8"}}));

  node_.Run("umount /sys/bus/pci/devices/0000:41:00.0; echo change >/sys/bus/pci/devices/0000:41:00.0/uevent");
  EXPECT_TRUE(Loses("assay.node/gpu.nvidia.count"));
}

TEST_F(InstallTest, UninstallingRemovesNothingAndReinstallingWritesNothing) {
  const StringMap labels = node_.Labels();
  const auto writes = [this] {
    std::vector<AuditRecord> records = node_.cluster().WritesOf(NodeMachine::kName);
    // The inventory may not have seen yet what earlier tests did to the machine.
    std::erase_if(records, [](const AuditRecord& record) {
      return record.resource == "events" || record.resource == "nodeinventories";
    });
    return records;
  };
  const size_t before = writes().size();
  ASSERT_GT(before, 0);
  node_.UninstallChart();
  EXPECT_EQ(node_.Labels(), labels);
  node_.InstallChart(ToJson(BaseValues()));
  EXPECT_THAT(writes(), testing::SizeIs(before));
}

}  // namespace
}  // namespace assay::test
