#include <gmock/gmock.h>
#include <unistd.h>

#include "cli/snapshot/scrubber.h"
#include "lib/base/json.h"
#include "probes/accelerators/nvml.h"
#include "tests/support/fake_machine.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string Output(std::vector<std::string> arguments) {
  const ProcessResult result = RunAssay(std::move(arguments));
  EXPECT_EQ(result.exit_code, 0) << result.errors;
  return result.output;
}

// With the real tar.
void Unpack(const std::string& root, const Tree& copy) {
  MustRun({"tar", "-C", copy.root(), "-xz"}, Output({"snapshot", "--root", root}));
}

void ExpectSameMachineInSnapshot(const std::string& root) {
  const Tree copy;
  Unpack(root, copy);
  for (const char* command : {"labels", "topology"}) {
    EXPECT_EQ(Output({command, "-o", "yaml", "--root", copy.root()}), Output({command, "-o", "yaml", "--root", root}))
        << root;
  }
}

TEST(LabelsCommand, SaysTheSameInEachFormat) {
  const FakeMachine machine;
  const Value labels = AssayJson({"labels", "--root", machine.root()});
  EXPECT_EQ(labels["assay.node/cpu.cores"], Value("8"));
  EXPECT_EQ(Yaml(Output({"labels", "--root", machine.root(), "-o", "yaml"})), labels);
  EXPECT_THAT(Output({"labels", "--root", machine.root()}), HasSubstr("assay.node/cpu.cores=8\n"));
}

TEST(LabelsCommand, WarnsOfAGarbledFileAndGoesOn) {
  const FakeMachine machine;
  machine.Write("/sys/devices/system/node/online", "garbage");
  const ProcessResult result = RunAssay({"labels", "--root", machine.root()});
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.errors, HasSubstr("/sys/devices/system/node/online"));
  EXPECT_THAT(result.output, HasSubstr("assay.node/numa.nodes=2\n"));
}

TEST(HardwareCommands, RefuseARootWithoutAMachine) {
  const Tree empty;
  for (const char* command : {"labels", "topology", "snapshot"}) {
    const ProcessResult result = RunAssay({command, "--root", empty.root()});
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_EQ(result.output, "");
    EXPECT_THAT(Lines(result.errors), testing::ElementsAre(HasSubstr(empty.root())));
  }
}

TEST(TopologyCommand, PrintsATreeWithEachDeviceUnderItsNode) {
  const FakeMachine machine;
  machine.AddNvidiaGpu("0000:81:00.0", 0);
  EXPECT_EQ(Output({"topology", "--root", machine.root()}),
            R"(Machine: Made-up CPU, amd64/v1, 8 cores, 16 threads, 16 GiB
├─ Package 0
│  └─ NUMA node 0: 7.72 GiB
│     └─ L3: 864 KiB
│        └─ 4 cores: CPUs 0-3,8-11, 2 threads each, L1 32 KiB, L2 256 KiB
└─ Package 1
   └─ NUMA node 1: 7.72 GiB
      ├─ L3: 864 KiB
      │  └─ 4 cores: CPUs 4-7,12-15, 2 threads each, L1 32 KiB, L2 256 KiB
      └─ GPU 0000:81:00.0: nvidia NVIDIA A100-SXM4-40GB, driver nvidia 550.107.02
)");
}

TEST(TopologyCommand, DrawsAMachinesOwnTextAsText) {
  const FakeMachine machine;
  machine.Write("/proc/cpuinfo", "vendor_id : GenuineIntel\nmodel name : <script>&\x01\xff\n");
  const std::string svg = Output({"topology", "--root", machine.root(), "-o", "svg"});
  EXPECT_THAT(svg, testing::AllOf(testing::StartsWith("<svg "), HasSubstr(" &#60;script&#62;&#38;??,"),
                                  Not(HasSubstr("<script"))));
}

TEST(SnapshotCommand, ReproducesEveryCorpusMachine) {
  REQUIRE_CORPUS();
  const Value machines = Must(ParseJson(Must(ReadFile(CorpusPath("machines/expected.json"), kMiB)), "expected.json"));
  for (const Value::Member& machine : machines.members()) ExpectSameMachineInSnapshot(CorpusMachine(machine.key));
}

TEST(SnapshotCommand, ReproducesThisMachinesHardware) {
  const Tree copy;
  Unpack("/", copy);
  const Value original = AssayJson({"topology"});
  const Value reproduced = AssayJson({"topology", "--root", copy.root()});
  for (const std::string_view part : {"cpu", "pci"}) EXPECT_EQ(ToJson(reproduced[part]), ToJson(original[part]));
  for (const std::string_view part : {"cores", "caches", "packages"}) {
    EXPECT_EQ(ToJson(reproduced["topology"][part]), ToJson(original["topology"][part]));
  }
  EXPECT_EQ(reproduced["memory"]["gib"], original["memory"]["gib"]);
  EXPECT_EQ(reproduced["memory"]["pageKib"].integer(), sysconf(_SC_PAGESIZE) / 1024);
}

TEST(SnapshotCommand, KeepsLongNamesAndAbsoluteLinks) {
  const FakeMachine machine;
  const std::string deep = "/sys/devices/pci0000:00/" + std::string(120, 'x');
  for (const auto& [name, text] : StringMap{{"class", "0x030200"}, {"vendor", "0x10de"}, {"device", "0x1eb8"}}) {
    machine.Write(fmt::format("{}/{}", deep, name), text);
  }
  machine.Link("/sys/bus/pci/devices/0000:01:00.0", deep);
  ASSERT_EQ(AssayJson({"labels", "--root", machine.root()})["assay.node/gpu.count"].text(), "1");
  ExpectSameMachineInSnapshot(machine.root());
}

TEST(SnapshotCommand, KeepsNvmlsAnswersAndNoIdentifier) {
  const FakeMachine machine;
  machine.AddNvidiaGpu("0000:01:00.0", 0);
  machine.Write(kNvmlAnswersPath,
                ToJsonLine({.pci_address = "0000:01:00.0", .uuid = "GPU-5c89852c", .memory_bytes = kMiB}));
  machine.Write("/proc/cpuinfo", machine.Read("/proc/cpuinfo") + "Serial\t\t: 5c89852c\n");
  machine.Write("/proc/hwloc-nofile-info", "HostName: 5c89852c\n");
  const Tree out;
  const Value report = AssayJson({"snapshot", "--root", machine.root(), "-f", out.Path("machine.tar.gz")});
  EXPECT_EQ(report["formatVersion"].integer(), 1);
  EXPECT_THAT(MustRun({"gzip", "-d"}, out.Read("machine.tar.gz")), Not(HasSubstr("5c89852c")));
  MustRun({"tar", "-C", out.root(), "-xzf", out.Path("machine.tar.gz")});
  EXPECT_EQ(AssayJson({"labels", "--root", out.root()})["assay.node/gpu.nvidia.memory-mib"].text(), "1");
}

TEST(SnapshotScrubber, RemovesSecretsAndAddressesButNotVersions) {
  cli::Scrubber scrubber("node7.example.org");
  EXPECT_EQ(scrubber.Content(
                "/etc/containerd/config.toml",
                "[configs.\"reg.example.org\".auth]\n  password = \"hunter2\"\nendpoint = \"https://a.example/v2\"\n"
                "peer = \"10.1.2.3:80\" # node7\nversion = 2\n"),
            "[configs.\"redacted-1\".auth]\nendpoint = \"https://redacted-0/v2\"\npeer = \"redacted-2\" # "
            "redacted-3\nversion = 2\n");
  EXPECT_EQ(scrubber.Content("/sys/module/neuron/version", "2.24.7.0\n"), "2.24.7.0\n");
  EXPECT_EQ(scrubber.Content("/boot/config-6.1", "CONFIG_SERIAL_8250=y\n"), "CONFIG_SERIAL_8250=y\n");
  EXPECT_EQ(scrubber.Content("/proc/cpuinfo", "processor 0: identification = 4729E7,  machine = 2964\n"),
            "processor 0: identification = 000000,  machine = 2964\n");
  EXPECT_EQ(scrubber.Name("/sys/class/net/enx00e04c680001"), "/sys/class/net/enx000000000004");
  EXPECT_EQ(scrubber.Content("/etc/runtime.toml", "a = 1\nb = { c = 2, token = 'x' }\n"), "a = 1\n");
  EXPECT_EQ(scrubber.Content("/proc/cmdline", "ro rd.iscsi.password=x quiet\n"), "ro quiet\n");
  EXPECT_EQ(scrubber.Content("/proc/modules", "usbserial 57344 1\n"), "usbserial 57344 1\n");
  EXPECT_EQ(scrubber.Content("/sys/class/kfd/properties", "unique_id 164\nnum_xcc 1\n"), "num_xcc 1\n");
  EXPECT_TRUE(cli::Scrubber::Withholds("/sys/class/dmi/id/product_serial"));
}

TEST(Readme, HasThePictureOfAMadeUpServer) {
  const FakeMachine machine(2, 16);
  machine.AddNvidiaGpu("0000:af:00.0", 0);
  machine.AddFunction({"0000:3b:00.0", 0x0300, 0x8086, 0x56C0, "i915", 0});
  ExpectGenerated("docs/topology.svg", RunAssay({"topology", "-o", "svg", "--root", machine.root()}).output);
}

}  // namespace
}  // namespace assay::test
