// What a container gets with an NVIDIA GPU, wherever the driver is installed.
#include <gmock/gmock.h>

#include "agent/dra/container_edits.h"
#include "agent/plan/device_offer.h"
#include "tests/support/fake_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Key;
using testing::Not;
using testing::Pair;

// An A100 whose driver runs, with none of its files.
class NvidiaLayouts : public testing::Test {
 protected:
  static constexpr const char* kGpu = "gpu-0000-3b-00-0";

  NvidiaLayouts() {
    machine.AddNvidiaGpu("0000:3b:00.0", 0);
    for (const char* directory : {"usr", "dev"}) machine.Remove(directory);
    machine.Write("dev/null", "");
  }

  void MakeNodes(std::string_view root = "") const {
    for (const char* node : {"nvidia0", "nvidiactl", "nvidia-uvm", "nvidia-uvm-tools"}) {
      machine.Write(fmt::format("{}/dev/{}", root, node), "");
    }
  }
  void InstallLibraries(std::string_view directory) const {
    for (const char* name : {"libcuda", "libnvidia-ml", "libnvidia-ptxjitcompiler"})
      machine.AddLibrary(directory, name);
  }
  // As NVIDIA's toolkit writes it for a driver under `root`.
  void WriteSpec(std::string_view path, std::string_view kind, std::string_view root, std::string_view entry_nodes,
                 std::string_view version = "550.107.02") const {
    machine.Write("usr/bin/nvidia-cdi-hook", "");
    machine.Write(path, fmt::format(R"(
cdiVersion: 0.5.0
kind: {0}
devices: [{{name: "0", containerEdits: {{deviceNodes: [{2}]}}}}]
containerEdits:
  env: [NVIDIA_VISIBLE_DEVICES=void]
  hooks: [{{hookName: createContainer, path: /usr/bin/nvidia-cdi-hook, args: [nvidia-cdi-hook, update-ldcache]}}]
  mounts:
  - {{hostPath: {1}/opt/driver/libcuda.so.{3}, containerPath: /usr/lib64/libcuda.so.{3}, options: [ro, rbind]}}
  - {{hostPath: /run/nvidia-persistenced/socket, containerPath: /run/nvidia-persistenced/socket}})",
                                    kind, root, entry_nodes, version));
  }
  void AddMig(std::string_view suffix) const {
    for (const char* node : {"card1", "renderD128"}) {
      machine.MakeDirectory(fmt::format("sys/devices/pci0000:3b/0000:3b:00.0/drm/{}", node));
      machine.Write(fmt::format("dev/dri/{}", node), "");
    }
    machine.Write("proc/driver/nvidia/capabilities/gpu0/mig/gi1/access", "DeviceFileMinor: 12\n");
    machine.Write("proc/driver/nvidia/capabilities/gpu0/mig/gi1/ci0/access", "DeviceFileMinor: 13\n");
    for (const char* node : {"dev/nvidia-caps/nvidia-cap12", "dev/nvidia-caps/nvidia-cap13"}) machine.Write(node, "");
    const NvmlMig mig{.gpu_instance = 1, .facts = {1, 1}, .uuid = "MIG-1", .suffix = std::string(suffix)};
    machine.Write(kNvmlAnswersPath,
                  ToJsonLine({.pci_address = "0000:3b:00.0", .minor = 0, .mig_enabled = true, .migs = {mig}}));
  }

  std::vector<Device> Catalog() {
    Inventory inventory;
    ProbeMachine(machine.Host(), {}, inventory, {ProbeId::kPci});
    inventory.runtimes.Update(runtime);
    PluginFamilies plugin_families;
    return *BuildDeviceCatalog(machine.Host(), OfferInputsOf({}), inventory, plugin_families);
  }
  std::string WhyWithheld() { return Catalog().at(0).withheld.value_or("(offered)"); }
  // Fills in what the container gets, from a device that must be offered.
  void Prepare(const std::string& device = kGpu) {
    const std::vector<Device> catalog = Catalog();
    if (catalog.at(0).withheld) throw std::runtime_error(*catalog[0].withheld);
    warnings = catalog[0].driver_files->warnings;
    const ClaimGrant claim{.devices = {{.request = "gpu", .device = device, .variable_prefix = "ASSAY"}}};
    files.clear();
    hooks.clear();
    const ContainerEdits edits = Must(agent::EditsFor(machine.Host(), catalog, "u", claim, claim.devices[0]));
    for (const CdiNode& node : edits.nodes) files[node.container_path] = node.host_path;
    for (const CdiMount& mount : edits.mounts) files[mount.container_path] = mount.host_path;
    for (const CdiHook& hook : edits.hooks) hooks.push_back(Join(hook.arguments, " "));
    variables = edits.variables;
    for (const auto& [inside, outside] : files) EXPECT_TRUE(machine.Host().Exists(outside)) << outside;
  }

  FakeMachine machine;
  Runtime runtime;
  // By their path in the container, the host's.
  StringMap files;
  std::vector<std::string> variables;
  std::vector<std::string> hooks;
  std::vector<std::string> warnings;
};

TEST_F(NvidiaLayouts, AGpuIsWithheldUntilItHasNodesUvmAndLibraries) {
  EXPECT_THAT(WhyWithheld(), AllOf(HasSubstr("/dev/nvidia0"), HasSubstr("nvidia-smi -L")));
  MakeNodes();
  machine.Remove("dev/nvidia-uvm");
  EXPECT_THAT(WhyWithheld(), AllOf(HasSubstr("/dev/nvidia-uvm"), HasSubstr("nvidia-modprobe")));
  MakeNodes();
  EXPECT_THAT(WhyWithheld(), AllOf(HasSubstr("libcuda.so.1"), HasSubstr("nvml.driverRoots")));
  machine.AddLibrary("/usr/lib64", "libcuda", "570.86.15");
  EXPECT_THAT(WhyWithheld(), AllOf(HasSubstr("570.86.15"), HasSubstr("reboot")));
  machine.AddLibrary("/usr/local/lib", "libcuda");
  EXPECT_EQ(WhyWithheld(), "(offered)");
}

TEST_F(NvidiaLayouts, ASnapshotSaysNothingOfFilesAndKeepsItsDevices) {
  machine.Write("assay/snapshot.json", R"({"formatVersion": 1})");
  EXPECT_EQ(WhyWithheld(), "(offered)");
}

TEST_F(NvidiaLayouts, OnDebianTheLibrariesOfBothDirectoriesComeAndNoOthers) {
  const std::string lib = "/usr/lib/x86_64-linux-gnu";
  MakeNodes();
  InstallLibraries(lib + "/nvidia/current");
  machine.AddLibrary(lib, "libnvidia-opticalflow");
  machine.AddLibrary(lib, "libnvidia-egl-gbm", "1.1.0");
  machine.AddLibrary(lib, "libnvidia-encode", "535.1.2");
  machine.AddLibrary(lib, "libz", "1.2.13");
  machine.Write("usr/lib/nvidia/current/nvidia-smi", "");
  machine.Link("usr/bin/nvidia-smi", "../lib/nvidia/current/nvidia-smi");
  machine.Write("usr/share/vulkan/icd.d/nvidia_icd.json", "");
  Prepare();
  const std::string cuda = lib + "/nvidia/current/libcuda.so.550.107.02";
  EXPECT_THAT(
      files, IsSupersetOf(StringMap{{"/usr/lib/libcuda.so.1", cuda},
                                    {"/usr/lib64/libcuda.so.1", cuda},
                                    {"/usr/lib/libcuda.so", cuda},
                                    {"/usr/local/nvidia/lib64/libcuda.so.1", cuda},
                                    {"/usr/lib/libnvidia-opticalflow.so", lib + "/libnvidia-opticalflow.so.550.107.02"},
                                    {"/usr/lib/libnvidia-egl-gbm.so.1", lib + "/libnvidia-egl-gbm.so.1.1.0"},
                                    {"/usr/bin/nvidia-smi", "/usr/lib/nvidia/current/nvidia-smi"},
                                    {"/etc/vulkan/icd.d/nvidia_icd.json", "/usr/share/vulkan/icd.d/nvidia_icd.json"},
                                    {"/dev/nvidia-uvm", "/dev/nvidia-uvm"}}));
  EXPECT_THAT(files, AllOf(Contains(Key("/usr/lib/libnvidia-ptxjitcompiler.so.1")),
                           Not(Contains(Key(testing::ContainsRegex("libz|encode"))))));
  EXPECT_THAT(variables, Not(Contains(HasSubstr("LD_LIBRARY_PATH"))));
}

TEST_F(NvidiaLayouts, InTheOperatorsContainerNodesAndLibrariesAreUnderItsRoot) {
  MakeNodes("/run/nvidia/driver");
  InstallLibraries("/run/nvidia/driver/usr/lib64");
  // Left by an earlier driver, and with another's numbers by now.
  machine.Write("dev/nvidia-uvm", "");
  Prepare();
  EXPECT_THAT(files,
              IsSupersetOf(StringMap{{"/dev/nvidia0", "/run/nvidia/driver/dev/nvidia0"},
                                     {"/dev/nvidia-uvm", "/run/nvidia/driver/dev/nvidia-uvm"},
                                     {"/usr/lib/libcuda.so.1", "/run/nvidia/driver/usr/lib64/libcuda.so.550.107.02"}}));
}

TEST_F(NvidiaLayouts, OnGkeTheDriversDirectoryIsMountedAsByItsPlugin) {
  MakeNodes();
  InstallLibraries("/home/kubernetes/bin/nvidia/lib64");
  machine.Write("home/kubernetes/bin/nvidia/bin/nvidia-smi", "");
  machine.Write("home/kubernetes/bin/nvidia/vulkan/icd.d/nvidia_icd.json", "");
  Prepare();
  EXPECT_THAT(files, AllOf(Contains(Pair("/usr/local/nvidia", "/home/kubernetes/bin/nvidia")),
                           Contains(Key("/usr/lib/libnvidia-ml.so.1")), Contains(Key("/usr/bin/nvidia-smi")),
                           Contains(Key("/etc/vulkan/icd.d/nvidia_icd.json")),
                           Not(Contains(Key(testing::StartsWith("/usr/local/nvidia/"))))));
}

TEST_F(NvidiaLayouts, OnTalosTheHostsOwnGlibcStaysOut) {
  MakeNodes();
  InstallLibraries("/usr/local/glibc/usr/lib");
  machine.Write("usr/local/glibc/usr/lib/libc.so.6", "");
  machine.Write("usr/local/bin/nvidia-smi", "");
  Prepare();
  EXPECT_THAT(files, AllOf(Contains(Pair("/usr/lib/libcuda.so.1", "/usr/local/glibc/usr/lib/libcuda.so.550.107.02")),
                           Contains(Pair("/usr/bin/nvidia-smi", "/usr/local/bin/nvidia-smi")),
                           Not(Contains(Key(HasSubstr("libc.so"))))));
}

TEST_F(NvidiaLayouts, EachKindOfSpecificationGivesItsFilesAndHooksButNoOtherGpu) {
  MakeNodes("/elsewhere");
  machine.Write("elsewhere/dev/nvidia7", "");
  machine.AddLibrary("/elsewhere/opt/driver", "libcuda");
  runtime.cdi_directories = {{"/var/cdi/static", "/var/run/cdi"}};
  for (const auto& [kind, path] : StringMap{{"nvidia.com/gpu", "etc/cdi/nvidia.yaml"},
                                            {"management.nvidia.com/gpu", "var/run/cdi/management.yaml"},
                                            {"k8s.device-plugin.nvidia.com/gpu", "var/cdi/static/plugin.json"}}) {
    WriteSpec(path, kind, "/elsewhere", "{path: /dev/nvidia7, hostPath: /elsewhere/dev/nvidia7}");
    Prepare();
    EXPECT_THAT(files, ElementsAre(Key("/dev/nvidia-uvm"), Key("/dev/nvidia-uvm-tools"),
                                   Pair("/dev/nvidia0", "/elsewhere/dev/nvidia0"), Key("/dev/nvidiactl"),
                                   Key("/usr/lib64/libcuda.so.550.107.02")));
    EXPECT_THAT(hooks, ElementsAre("nvidia-cdi-hook update-ldcache"));
    EXPECT_THAT(variables, AllOf(Contains("NVIDIA_VISIBLE_DEVICES=void"), Not(Contains(HasSubstr("GPU-")))));
    machine.Remove(path);
  }
}

TEST_F(NvidiaLayouts, AStaleOrDamagedSpecificationIsReportedAndPassedOver) {
  MakeNodes();
  InstallLibraries("/usr/lib64");
  const auto expect_warning = [this](const std::string& reason) {
    Prepare();
    EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("/etc/cdi/nvidia.yaml"), HasSubstr(reason))));
    EXPECT_THAT(files, Contains(Pair("/usr/lib/libcuda.so.1", "/usr/lib64/libcuda.so.550.107.02")));
    EXPECT_THAT(hooks, IsEmpty());
  };
  machine.AddLibrary("/opt/driver", "libcuda", "535.1.2");
  WriteSpec("etc/cdi/nvidia.yaml", "nvidia.com/gpu", "", "", "535.1.2");
  expect_warning("lacks libcuda.so.550.107.02");
  WriteSpec("etc/cdi/nvidia.yaml", "nvidia.com/gpu", "", "");
  expect_warning("is gone");
  machine.Write("etc/cdi/nvidia.yaml",
                "{kind: nvidia.com/gpu, containerEdits: {hooks: [{hookName: later, path: /a}]}}");
  expect_warning("hookName");
  machine.Write("etc/cdi/nvidia.yaml", std::string(2 * kMiB, ' '));
  expect_warning("limit");
}

TEST_F(NvidiaLayouts, AMigDeviceHasDrmNodesOnlyWithGraphics) {
  const std::string mig = fmt::format("{}-mig-1-0", kGpu);
  MakeNodes();
  InstallLibraries("/usr/lib64");
  AddMig("");
  Prepare(mig);
  EXPECT_THAT(files, AllOf(Contains(Key("/dev/nvidia-caps/nvidia-cap13")), Not(Contains(Key(HasSubstr("/dri/"))))));
  EXPECT_THAT(variables, Contains("NVIDIA_VISIBLE_DEVICES=MIG-1"));
  AddMig("+gfx");
  Prepare(mig);
  EXPECT_THAT(files, AllOf(Contains(Key("/dev/dri/renderD128")), Not(Contains(Key("/dev/dri/card1")))));
}

TEST_F(NvidiaLayouts, AMigDevicesEntryMayListDrmNodesAndOnlyItsOwnGpusCount) {
  MakeNodes();
  AddMig("");
  machine.Write("dev/dri/renderD129", "");
  machine.AddLibrary("/opt/driver", "libcuda");
  WriteSpec("etc/cdi/nvidia.yaml", "nvidia.com/gpu", "",
            "{path: /dev/nvidia0}, {path: /dev/nvidia-caps/nvidia-cap12}, {path: /dev/nvidia-caps/nvidia-cap13}, "
            "{path: /dev/dri/card1}, {path: /dev/dri/renderD128}, {path: /dev/dri/renderD129}");
  Prepare(fmt::format("{}-mig-1-0", kGpu));
  EXPECT_THAT(files, AllOf(Contains(Key("/dev/dri/card1")), Contains(Key("/dev/dri/renderD128")),
                           Not(Contains(Key("/dev/dri/renderD129")))));
}

}  // namespace
}  // namespace assay::test
