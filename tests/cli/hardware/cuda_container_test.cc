// Runs a CUDA program in a root that has only a C library and what a claim would give.
#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "probes/devices/cdi.h"
#include "tests/support/fake_machine.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

// Its arguments are the root, then pairs of a file and its place there, "--" and the command.
constexpr std::string_view kEnterRoot = R"(
root=$1; shift
while [ "$1" != -- ]; do
  if [ -d "$1" ]; then mkdir -p "$root$2"; else mkdir -p "$root${2%/*}"; touch "$root$2"; fi
  mount --rbind "$1" "$root$2"
  shift 2
done
shift
unset LD_LIBRARY_PATH
PATH=$PATH:/usr/sbin:/sbin exec chroot "$root" "$@"
)";

ProcessResult RunUnshared(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"unshare", "--user", "--map-root-user", "--mount"});
  return RunProcess({.arguments = std::move(arguments), .deadline = std::chrono::minutes(2)})
      .value_or(ProcessResult{.exit_code = 127});
}

// The libraries that the program, NVIDIA's libraries and their stand-in link to. The root has no ld.so.cache.
StringSet ImageFilesOf(const std::string& program) {
  StringSet files;
  const std::string listing = MustRun({"ldd", program, BuildPath("tests/libnvml_stand_in.so")});
  for (const std::string_view word : Words(listing)) {
    if (!word.starts_with('/') || word.ends_with(':')) continue;
    files.emplace(word);
    if (BaseName(word) != "libc.so.6") continue;
    for (const char* name : {"libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0"}) {
      files.insert(fmt::format("{}/{}", DirName(word), name));
    }
  }
  return files;
}

// `host` is the directory that the edits' paths on the host are in.
ProcessResult RunCudaProgram(const ContainerEdits& edits, const std::string& host, bool with_kernel) {
  const Tree root;
  const std::string program = BuildPath("tests/cuda_program");
  std::vector<std::string> arguments = {"sh", "-ec", std::string(kEnterRoot), "sh", root.root(), program, "/program"};
  for (const std::string& file : ImageFilesOf(program)) arguments.insert(arguments.end(), {file, file});
  for (const char* directory : {"/proc", "/sys"}) arguments.insert(arguments.end(), {directory, directory});
  for (const CdiNode& node : edits.nodes)
    arguments.insert(arguments.end(), {host + node.host_path, node.container_path});
  for (const CdiMount& mount : edits.mounts) {
    arguments.insert(arguments.end(), {host + mount.host_path, mount.container_path});
  }
  arguments.insert(arguments.end(), {"--", "/program"});
  if (with_kernel) arguments.emplace_back("kernel");
  return RunUnshared(std::move(arguments));
}

ContainerEdits EditsOnMachine(const std::string& root, const std::string& device) {
  const Value printed = AssayJson({"slices", "--root", root, "--node-name", "n", "--edits", device});
  ContainerEdits edits;
  Must(ReadContainerEdits(Field(printed, "the edits")["containerEdits"], edits));
  return edits;
}

TEST(CudaContainer, FindsTheDriverWithNoCacheAndNoVariable) {
  if (RunUnshared({"true"}).exit_code != 0) GTEST_SKIP() << "needs unshare, and user namespaces";
  const FakeMachine machine(1, 1, 1);
  machine.AddNvidiaGpu("0000:01:00.0", 0);
  machine.Remove("usr");
  machine.AddLibrary("/run/nvidia/driver/usr/local/lib", "libcuda");
  machine.Write("/run/nvidia/driver/usr/local/lib/libcuda.so.550.107.02",
                Must(ReadFile(BuildPath("tests/libnvml_stand_in.so"), 16 * kMiB)));
  const ProcessResult result =
      RunCudaProgram(EditsOnMachine(machine.root(), "gpu-0000-01-00-0"), machine.root(), false);
  EXPECT_EQ(result.output, "122502 MiB\n") << result.errors;
  EXPECT_THAT(RunCudaProgram({}, "", false).errors, HasSubstr("libcuda.so.1: cannot open"));
}

// This machine's own GPUs.
class RealNvidiaGpu : public testing::Test {
 protected:
  struct Gpu {
    std::string address, name, memory_mib, driver, capability, uuid, mig_mode;
  };

  void SetUp() override {
    const auto answer = RunProcess(
        {.arguments = {"nvidia-smi", "--format=csv,noheader,nounits",
                       "--query-gpu=pci.bus_id,name,memory.total,driver_version,compute_cap,uuid,mig.mode.current"}});
    if (!answer || answer->exit_code != 0) GTEST_SKIP() << "needs an NVIDIA GPU and nvidia-smi";
    for (const std::string_view line : Lines(answer->output)) {
      const std::vector<std::string_view> columns = Split(line, ',');
      const auto column = [&columns](size_t index) { return std::string(Trim(columns.at(index))); };
      // Its domain has eight digits.
      gpus.push_back({Lower(column(0).substr(4)), column(1), column(2), column(3), column(4), column(5), column(6)});
    }
    std::erase_if(gpus, [](const Gpu& gpu) { return gpu.mig_mode == "Enabled"; });
    if (gpus.empty()) GTEST_SKIP() << "needs a GPU that is not in MIG mode";
  }

  // The entry of its slice.
  static Value OfferOf(const Gpu& gpu) {
    const Value slices = AssayJson({"slices", "--root", "/", "--node-name", "n"});
    for (const Value& slice : slices["items"].items()) {
      for (const Value& device : slice["spec"]["devices"].items()) {
        if (device["attributes"]["resource.kubernetes.io/pciBusID"]["string"].text() == gpu.address) return device;
      }
    }
    throw std::runtime_error(RunAssay({"slices", "--root", "/"}).output);
  }

  std::vector<Gpu> gpus;
};

TEST_F(RealNvidiaGpu, HasTheLabelsThatNvidiaSmiImplies) {
  const Tree files;
  const Value labels =
      AssayJson({"labels", "--root", "/", "--config", files.Write("config.yaml", "vendorLabels: true")});
  const Gpu& gpu = gpus.front();
  EXPECT_EQ(labels["nvidia.com/gpu.product"].text(), Join(Words(gpu.name), "-"));
  EXPECT_EQ(labels["nvidia.com/gpu.memory"].text(), gpu.memory_mib);
  EXPECT_EQ(labels["nvidia.com/gpu.compute.major"].text() + "." + labels["nvidia.com/gpu.compute.minor"].text(),
            gpu.capability);
  EXPECT_EQ(labels["nvidia.com/cuda.driver-version.full"].text(), gpu.driver);
  EXPECT_EQ(labels["assay.node/gpu.nvidia.driver-version"].text(), gpu.driver);
  EXPECT_THAT(MustRun({"nvidia-smi"}), HasSubstr("Version: " + labels["nvidia.com/cuda.runtime-version.full"].text()));
}

TEST_F(RealNvidiaGpu, IsOfferedAndPreparedAsNvidiaSmiDescribesIt) {
  for (const Gpu& gpu : gpus) {
    const Value device = OfferOf(gpu);
    EXPECT_EQ(device["attributes"]["product"]["string"].text(), gpu.name);
    EXPECT_EQ(device["attributes"]["computeCapability"]["version"].text(), gpu.capability + ".0");
    EXPECT_EQ(device["capacity"]["memory"]["value"].text(), gpu.memory_mib + "Mi");
    EXPECT_FALSE(device.Has("taints"));

    const std::string report = MustRun({"nvidia-smi", "--query", "--id=" + gpu.uuid});
    const std::string_view minor = Words(std::string_view(report).substr(report.find("Minor Number"), 80)).at(3);
    EXPECT_THAT(ToJson(ToValue(EditsOnMachine("/", device["name"].text()))),
                testing::AllOf(HasSubstr(fmt::format("\"/dev/nvidia{}\"", minor)), HasSubstr("\"/dev/nvidia-uvm\""),
                               HasSubstr("libcuda.so." + gpu.driver)));
  }
}

TEST_F(RealNvidiaGpu, RunsAKernelWithOnlyWhatAClaimGives) {
  if (RunUnshared({"true"}).exit_code != 0) GTEST_SKIP() << "needs unshare, and user namespaces";
  const ContainerEdits edits = EditsOnMachine("/", OfferOf(gpus.front())["name"].text());
  if (!edits.hooks.empty()) GTEST_SKIP() << "the hooks of NVIDIA's CDI specification need a container runtime";
  const ProcessResult result = RunCudaProgram(edits, "", true);
  EXPECT_EQ(result.exit_code, 0) << result.errors;
}

}  // namespace
}  // namespace assay::test
