#include "tests/support/made_up_machine.h"

#include "base/cpu_set.h"

namespace assay::test {
namespace {

// The kernel's mask form: groups of 32 bits, the highest first.
std::string Mask(const CpuSet& cpus) {
  std::vector<uint32_t> words(static_cast<size_t>(cpus.Members().back() / 32 + 1));
  for (const int cpu : cpus.Members()) words[static_cast<size_t>(cpu / 32)] |= 1U << static_cast<unsigned>(cpu % 32);
  std::string mask;
  for (const uint32_t word : words) mask = fmt::format("{:08x}{}{}", word, mask.empty() ? "" : ",", mask);
  return mask + "\n";
}

void WriteCpu(const Tree& tree, int cpu, int core, int node, const CpuSet& siblings, const CpuSet& package) {
  const std::string folder = fmt::format("sys/devices/system/cpu/cpu{}/", cpu);
  const StringMap files = {{"topology/core_id", std::to_string(core)},
                           {"topology/physical_package_id", std::to_string(node)},
                           {"topology/thread_siblings", Mask(siblings)},
                           {"topology/thread_siblings_list", siblings.ToString()},
                           {"topology/core_siblings", Mask(package)},
                           {"cache/index0/level", "3"},
                           {"cache/index0/type", "Unified"},
                           {"cache/index0/size", "32768K"},
                           {"cache/index0/shared_cpu_map", Mask(package)}};
  for (const auto& [name, content] : files) tree.Write(folder + name, std::string(Trim(content)) + "\n");
  tree.Link(fmt::format("sys/bus/cpu/devices/cpu{}", cpu), fmt::format("../../../devices/system/cpu/cpu{}", cpu));
}

}  // namespace

void WriteMadeUpMachine(const Tree& tree, MachineShape shape) {
  const int cores = shape.numa_nodes * shape.cores_per_node;
  for (int node = 0; node < shape.numa_nodes; ++node) {
    const int first = node * shape.cores_per_node;
    CpuSet package;
    for (int core = first; core < first + shape.cores_per_node; ++core) package |= {core, core + cores};
    for (const int cpu : package.Members()) {
      WriteCpu(tree, cpu, cpu % cores - first, node, {cpu % cores, cpu % cores + cores}, package);
    }
    const std::string folder = fmt::format("sys/devices/system/node/node{}/", node);
    tree.Write(folder + "cpumap", Mask(package));
    tree.Write(folder + "cpulist", package.ToString() + "\n");
    tree.Write(folder + "meminfo", fmt::format("Node {} MemTotal: 16400000 kB\n", node));
    tree.Link(fmt::format("sys/bus/node/devices/node{}", node),
              fmt::format("../../../devices/system/node/node{}", node));
  }
  std::string cpuinfo;
  for (int cpu = 0; cpu < 2 * cores; ++cpu) {
    cpuinfo += fmt::format(
        "processor\t: {}\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 106\n"
        "model name\t: Made-up CPU\nflags\t\t: fpu cx8 cmov mmx fxsr sse sse2 syscall lm\n\n",
        cpu);
  }
  tree.Write("proc/cpuinfo", cpuinfo);
  tree.Write("proc/meminfo", fmt::format("MemTotal: {} kB\n", 16400000 * shape.numa_nodes));
  tree.Write("proc/sys/kernel/osrelease", "6.1.0-1-amd64\n");
  tree.Write("sys/devices/system/cpu/online", fmt::format("0-{}\n", 2 * cores - 1));
  tree.Write("sys/devices/system/node/online", fmt::format("0-{}\n", shape.numa_nodes - 1));
  tree.MakeDirectory("sys/bus/pci/devices");
  tree.MakeDirectory("sys/bus/pci/drivers");
}

std::string AddPciFunction(const Tree& tree, const std::string& address, std::string_view vendor,
                           std::string_view device, std::string_view class_code, std::string_view driver) {
  const std::string folder = "sys/devices/pci0000:00/" + address;
  for (const auto& [name, id] : {std::pair("vendor", vendor),
                                 {"device", device},
                                 {"class", class_code},
                                 {"subsystem_vendor", vendor},
                                 {"subsystem_device", device}}) {
    tree.Write(fmt::format("{}/{}", folder, name), fmt::format("0x{}\n", id));
  }
  tree.Write(folder + "/numa_node", "0\n");
  if (!driver.empty()) tree.Link(folder + "/driver", fmt::format("../../../bus/pci/drivers/{}", driver));
  tree.Link("sys/bus/pci/devices/" + address, "../../../devices/pci0000:00/" + address);
  return folder;
}

void AddMadeUpGpu(const Tree& tree, const std::string& address, int minor) {
  tree.Write("sys/module/nvidia/version", "550.107.02\n");
  tree.Write(fmt::format("proc/driver/nvidia/gpus/{}/information", address),
             fmt::format("Model: \t\t Tesla T4\nDevice Minor: \t {}\nGPU Excluded:\t No\n", minor));
  AddPciFunction(tree, address, "10de", "1eb8", "030200", "nvidia");
}

void RemovePciFunction(const Tree& tree, const std::string& address) {
  tree.Remove("sys/bus/pci/devices/" + address);
  tree.Remove("sys/devices/pci0000:00/" + address);
  tree.Remove("proc/driver/nvidia/gpus/" + address);
}

}  // namespace assay::test
