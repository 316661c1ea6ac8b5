#include "tests/demo/machines.h"

#include "tests/support/fake_machine.h"
#include "tests/support/run.h"

namespace assay::demo {
namespace {

using test::FakeMachine;

struct ServerModel {
  std::string_view instance_type;
  int numa_nodes = 0;
  int cores_per_node = 0;
  int threads = 0;
  int gib_per_node = 0;
  std::string_view arch;
  std::string_view cpuinfo;
};

constexpr ServerModel kGpuServer = {"gpu-8x", 2, 16, 2, 256, "x86_64", R"(processor : 0
vendor_id : GenuineIntel
cpu family : 6
model : 106
model name : Intel(R) Xeon(R) Gold 6326 CPU @ 2.90GHz
)"};
constexpr ServerModel kNetworkServer = {"net-4x100g", 2, 12, 2, 64, "x86_64", R"(processor : 0
vendor_id : AuthenticAMD
cpu family : 25
model : 1
model name : AMD EPYC 7313 Processor
)"};
constexpr ServerModel kArmServer = {"arm-16", 1, 16, 1, 64, "aarch64", R"(processor : 0
Features : fp asimd aes atomics
CPU implementer : 0x41
CPU architecture : 8
CPU part : 0xd0c
)"};

void InstallHandlers(const FakeMachine& machine, const std::vector<std::string>& wasm_shims) {
  std::string config = "version = 3\n";
  std::vector<std::string> programs = {"runc", "containerd-shim-runc-v2"};
  for (const std::string& name : wasm_shims) {
    config += fmt::format(
        "[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.{0}]\nruntime_type = 'io.containerd.{0}.v2'\n",
        name);
    programs.push_back(fmt::format("containerd-shim-{}-v2", name));
  }
  machine.Write("/etc/containerd/config.toml", config);
  for (const std::string& program : programs) machine.Write("/usr/bin/" + program, "#!/bin/sh\n", 0755);
}

std::unique_ptr<FakeMachine> MakeServer(const ServerModel& model) {
  auto machine = std::make_unique<FakeMachine>(model.numa_nodes, model.cores_per_node, model.threads);
  // The kernel keeps about a hundredth for itself.
  const int64_t kib = int64_t{model.gib_per_node} * 1'036'000;
  for (int node = 0; node < model.numa_nodes; ++node) {
    machine->Write(fmt::format("/sys/devices/system/node/node{}/meminfo", node),
                   fmt::format("Node {} MemTotal: {} kB\n", node, kib));
  }
  for (int cpu = 0; cpu < model.numa_nodes * model.cores_per_node * model.threads; ++cpu) {
    machine->Write(fmt::format("/sys/devices/system/cpu/cpu{}/cache/index2/size", cpu), "32768K\n");
  }
  machine->Write("/proc/meminfo", fmt::format("MemTotal: {} kB\n", model.numa_nodes * kib));
  machine->Write("/proc/cpuinfo", model.cpuinfo);
  machine->Write("/proc/sys/kernel/arch", model.arch);
  machine->Write("/proc/sys/kernel/osrelease", "6.8.0-52-generic\n");
  machine->Write("/proc/modules", "");
  machine->Write("/etc/os-release", "PRETTY_NAME=\"Ubuntu 24.04.1 LTS\"\nID=ubuntu\nVERSION_ID=\"24.04\"\n");
  machine->Write("/sys/devices/virtual/dmi/id/sys_vendor", "Example\n");
  machine->Write("/sys/devices/virtual/dmi/id/product_name", model.instance_type);
  machine->Write("/sys/block/nvme0n1/queue/rotational", "0\n");
  InstallHandlers(*machine, {});
  return machine;
}

// The buses of the second NUMA node begin at 0x80.
std::string AddressOn(int numa_node, int bus, int function = 0) {
  return fmt::format("0000:{:02x}:{:02x}.{}", 0x80 * numa_node + bus, function / 8, function % 8);
}

std::string PciFile(const std::string& address, std::string_view name) {
  return fmt::format("/sys/bus/pci/devices/{}/{}", address, name);
}

std::string GpuAddress(int index) { return AddressOn(index / 4, 0x10 + index % 4); }

void AddRdmaAdapter(const FakeMachine& machine, int numa_node) {
  const std::string directory =
      machine.AddFunction({AddressOn(numa_node, 0x20), 0x0207, 0x15B3, 0x101B, "mlx5_core", numa_node});
  const std::string port = fmt::format("{}/infiniband/mlx5_{}/ports/1", directory, numa_node);
  machine.Write(port + "/state", "4: ACTIVE\n");
  machine.Write(port + "/link_layer", "InfiniBand\n");
  machine.MakeDirectory(fmt::format("{}/infiniband_verbs/uverbs{}", directory, numa_node));
  machine.Write(fmt::format("/dev/infiniband/uverbs{}", numa_node), "");
  machine.AddInterface(fmt::format("ib{}", numa_node), directory);
}

void InstallNvidiaDriver(const test::Tree& files, std::string_view version) {
  files.Write("/sys/module/nvidia/version", fmt::format("{}\n", version));
  files.Link("/usr/lib64/libcuda.so.1", fmt::format("libcuda.so.{}", version));
}

// A snapshot asks no container runtime. NVML is left out since it may load modules and make device nodes.
Machine ThisMachine() {
  const test::Tree scratch;
  const std::string archive = scratch.Path("snapshot.tar.gz");
  const ProcessResult taken = test::RunAssay(
      {"snapshot", "--file", archive, "--config", scratch.Write("assay.yaml", "nvml: {enabled: false}")});
  if (taken.exit_code != 0) throw std::runtime_error(taken.errors);
  auto files = std::make_unique<test::Tree>();
  test::MustRun({"tar", "--directory", files->root(), "--extract", "--gzip", "--file", archive});
  return {"this-machine", std::move(files)};
}

}  // namespace

Machine GpuServer(int number, std::string_view driver) {
  auto machine = MakeServer(kGpuServer);
  for (int index = 0; index < 8; ++index) {
    machine->AddNvidiaGpu(GpuAddress(index), index);
    machine->Write(PciFile(GpuAddress(index), "numa_node"), fmt::format("{}\n", index / 4));
  }
  for (const int numa_node : {0, 1}) AddRdmaAdapter(*machine, numa_node);
  machine->Write("/proc/modules", "nvidia 1 0\nmlx5_core 1 0\nib_uverbs 1 0\nrdma_ucm 1 0\n");
  for (const std::string_view version : {kOldDriver, kNewDriver}) machine->AddLibrary("/usr/lib64", "libcuda", version);
  InstallNvidiaDriver(*machine, driver);
  return {fmt::format("gpu-{}", number), std::move(machine), std::string(kGpuServer.instance_type)};
}

Machine NetworkServer() {
  constexpr int kVirtualFunctions = 8;
  auto machine = MakeServer(kNetworkServer);
  for (int index = 0; index < 4; ++index) {
    const int numa_node = index / 2;
    const int bus = 0x30 + index;
    const std::string address = AddressOn(numa_node, bus);
    const std::string directory = machine->AddFunction({address, 0x0200, 0x8086, 0x1592, "ice", numa_node});
    machine->Write(directory + "/sriov_totalvfs", "64\n");
    machine->Write(directory + "/sriov_numvfs", fmt::format("{}\n", kVirtualFunctions));
    machine->AddInterface(fmt::format("ens{}", index + 1), directory);
    for (int function = 0; function < kVirtualFunctions; ++function) {
      machine->AddVirtualFunction({AddressOn(numa_node, bus, 8 + function), 0x0200, 0x8086, 0x1889, "iavf", numa_node},
                                  address);
    }
  }
  return {"net-1", std::move(machine), std::string(kNetworkServer.instance_type)};
}

Machine ArmServer(int number) {
  auto machine = MakeServer(kArmServer);
  machine->AddInterface("eth0", machine->AddFunction({AddressOn(0, 1), 0x0200, 0x8086, 0x1533, "igb", 0}));
  InstallHandlers(*machine, {"spin"});
  return {fmt::format("arm-{}", number), std::move(machine), std::string(kArmServer.instance_type)};
}

std::vector<Machine> MakeMachines() {
  std::vector<Machine> machines;
  machines.push_back(ThisMachine());
  machines.push_back(GpuServer(1, kNewDriver));
  machines.push_back(GpuServer(2, kNewDriver));
  // A card that has fallen off the bus reads as all ones.
  machines.back().files->Write(PciFile(GpuAddress(7), "config"), std::string(64, '\xFF'));
  machines.push_back(GpuServer(3, kOldDriver));
  machines.push_back(GpuServer(4, kOldDriver));
  machines.push_back(NetworkServer());
  machines.push_back(ArmServer(1));
  machines.push_back(ArmServer(2));
  return machines;
}

void UpgradeNvidiaDriver(const Machine& machine) { InstallNvidiaDriver(*machine.files, kNewDriver); }

}  // namespace assay::demo
