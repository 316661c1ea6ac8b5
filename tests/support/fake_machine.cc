#include "tests/support/fake_machine.h"

#include <fstream>

#include "lib/base/cpu_set.h"

namespace assay::test {
namespace {

std::string Mask(const CpuSet& cpus) {
  std::vector<uint32_t> words(static_cast<size_t>(cpus.Members().back() / 32 + 1));
  for (const int cpu : cpus.Members()) words[words.size() - 1 - static_cast<size_t>(cpu / 32)] |= 1U << (cpu % 32U);
  std::string mask;
  for (const uint32_t word : words) mask += fmt::format("{}{:08x}", mask.empty() ? "" : ",", word);
  return mask + "\n";
}

void WriteSet(const Tree& tree, const std::string& list, const std::string& mask, const CpuSet& cpus) {
  tree.Write(list, cpus.ToString() + "\n");
  tree.Write(mask, Mask(cpus));
}

void WriteCpu(const Tree& tree, int cpu, int node, const CpuSet& core, const CpuSet& package) {
  const std::string directory = fmt::format("/sys/devices/system/cpu/cpu{}/", cpu);
  tree.Write(directory + "topology/core_id", fmt::format("{}\n", core.First()));
  tree.Write(directory + "topology/physical_package_id", fmt::format("{}\n", node));
  WriteSet(tree, directory + "topology/thread_siblings_list", directory + "topology/thread_siblings", core);
  WriteSet(tree, directory + "topology/core_siblings_list", directory + "topology/core_siblings", package);
  for (const int level : {1, 2, 3}) {
    const std::string cache = fmt::format("{}cache/index{}/", directory, level - 1);
    tree.Write(cache + "level", fmt::format("{}\n", level));
    tree.Write(cache + "type", level == 1 ? "Data\n" : "Unified\n");
    tree.Write(cache + "size", fmt::format("{}K\n", 32 * level * level * level));
    WriteSet(tree, cache + "shared_cpu_list", cache + "shared_cpu_map", level == 3 ? package : core);
  }
}

std::string FunctionDirectory(std::string_view address) {
  return fmt::format("/sys/devices/pci{}/{}", address.substr(0, address.size() - 5), address);
}

}  // namespace

FakeMachine::FakeMachine(int nodes, int cores_per_node, int threads) {
  constexpr int kNodeKib = 8'100'000;
  const int cores = nodes * cores_per_node;
  for (int node = 0; node < nodes; ++node) {
    std::vector<CpuSet> node_cores(static_cast<size_t>(cores_per_node));
    CpuSet package;
    for (int core = node * cores_per_node; CpuSet& cpus : node_cores) {
      for (int thread = 0; thread < threads; ++thread) cpus.Add(core + thread * cores);
      package |= cpus;
      ++core;
    }
    for (const CpuSet& core : node_cores) {
      for (const int cpu : core.Members()) WriteCpu(*this, cpu, node, core, package);
    }
    const std::string directory = fmt::format("/sys/devices/system/node/node{}/", node);
    WriteSet(*this, directory + "cpulist", directory + "cpumap", package);
    Link(fmt::format("/sys/bus/node/devices/node{}", node), "../../.." + directory.substr(4));
    Write(directory + "meminfo", fmt::format("Node {} MemTotal:  {} kB\n", node, kNodeKib));
    std::vector<std::string_view> distances(static_cast<size_t>(nodes), "21");
    distances[static_cast<size_t>(node)] = "10";
    Write(directory + "distance", Join(distances, " ") + "\n");
  }
  Write("/sys/devices/system/cpu/online", fmt::format("0-{}\n", cores * threads - 1));
  Write("/sys/devices/system/node/online", fmt::format("0-{}\n", nodes - 1));
  Write("/proc/meminfo", fmt::format("MemTotal:       {} kB\n", nodes * kNodeKib));
  Write("/proc/sys/kernel/osrelease", "6.1.0-1-amd64\n");
  Write("/proc/sys/kernel/arch", "x86_64\n");
  Write("/proc/cpuinfo",
        "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 106\nmodel name\t: Made-up  CPU\n"
        "stepping\t: 6\nflags\t\t: lm sse2\n");
  MakeDirectory("/sys/bus/pci/devices");
  MakeDirectory("/sys/bus/pci/drivers");
}

std::string FakeMachine::AddFunction(const Function& function) const {
  std::string directory = FunctionDirectory(function.address);
  Write(directory + "/class", fmt::format("0x{:04x}00\n", function.class_id));
  Write(directory + "/vendor", fmt::format("0x{:04x}\n", function.vendor));
  Write(directory + "/device", fmt::format("0x{:04x}\n", function.device));
  for (const char* name : {"/subsystem_vendor", "/subsystem_device"}) Write(directory + name, "0x0000\n");
  Write(directory + "/numa_node", fmt::format("{}\n", function.numa_node));
  Link("/sys/bus/pci/devices/" + function.address, "../../.." + directory.substr(4));
  if (!function.driver.empty()) Bind(function.address, function.driver);
  return directory;
}

std::string FakeMachine::AddVirtualFunction(const Function& function, std::string_view parent_address) const {
  std::string directory = AddFunction(function);
  Link(directory + "/physfn", "../../.." + FunctionDirectory(parent_address).substr(4));
  return directory;
}

void FakeMachine::RemoveFunction(const std::string& address) const {
  Remove("/sys/bus/pci/devices/" + address);
  Remove(FunctionDirectory(address));
  Remove("/proc/driver/nvidia/gpus/" + address);
}

void FakeMachine::Bind(std::string_view address, std::string_view driver) const {
  Remove(FunctionDirectory(address) + "/driver");
  Link(FunctionDirectory(address) + "/driver", fmt::format("../../../bus/pci/drivers/{}", driver));
}

void FakeMachine::AddInterface(const std::string& name, const std::string& function_directory) const {
  Write(fmt::format("/sys/class/net/{}/operstate", name), "up\n");
  Link(fmt::format("/sys/class/net/{}/device", name), "../../.." + function_directory.substr(4));
}

void FakeMachine::AddNvidiaGpu(const std::string& address, int minor) const {
  AddFunction({address, 0x0302, 0x10DE, 0x20B0, "nvidia", 1});
  Write("/sys/module/nvidia/version", "550.107.02\n");
  Write(fmt::format("/proc/driver/nvidia/gpus/{}/information", address),
        fmt::format("Model: \t\t NVIDIA A100-SXM4-40GB\nGPU UUID: \t GPU-5c89852c-d268-c3f3-1b07-005d5ae1dc3{0}\n"
                    "Bus Location: \t {1}\nDevice Minor: \t {0}\nGPU Excluded:\t No\n",
                    minor, address));
  Write(fmt::format("/dev/nvidia{}", minor), "");
  for (const char* node : {"/dev/nvidiactl", "/dev/nvidia-uvm"}) Write(node, "");
  AddLibrary("/usr/lib64", "libcuda");
}

void FakeMachine::AddLibrary(std::string_view directory, std::string_view name, std::string_view version) const {
  std::string header(64, '\0');
  std::ifstream("/proc/self/exe").read(header.data(), std::ssize(header));
  const std::string file = fmt::format("{}.so.{}", name, version);
  const std::string link = fmt::format("{}/{}.so.1", directory, name);
  Write(fmt::format("{}/{}", directory, file), header);
  Remove(link);
  Link(link, file);
}

}  // namespace assay::test
