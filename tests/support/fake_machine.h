#pragma once

#include <string>

#include "tests/support/tree.h"

namespace assay::test {

// The sysfs and procfs of a made-up machine, laid out as the kernel does it.
class FakeMachine : public Tree {
 public:
  struct Function {
    std::string address;
    unsigned class_id = 0;
    unsigned vendor = 0;
    unsigned device = 0;
    std::string driver;
    int numa_node = -1;
  };

  // Each node is a package with one L3 and 8 GiB. Core k has the CPUs k, k + all cores, and so on.
  explicit FakeMachine(int nodes = 2, int cores_per_node = 4, int threads = 2);

  // Both give the function's directory.
  std::string AddFunction(const Function& function) const;
  std::string AddVirtualFunction(const Function& function, std::string_view parent_address) const;
  void RemoveFunction(const std::string& address) const;
  void Bind(std::string_view address, std::string_view driver) const;
  // A network interface of the function in that directory.
  void AddInterface(const std::string& name, const std::string& function_directory) const;
  // An A100 under the nvidia driver, with its entry in procfs, its nodes in /dev and its libraries in /usr/lib64.
  void AddNvidiaGpu(const std::string& address, int minor) const;
  // DIRECTORY/NAME.so.VERSION, and the link NAME.so.1. It has only an ELF header, for this machine.
  void AddLibrary(std::string_view directory, std::string_view name, std::string_view version = "550.107.02") const;
};

}  // namespace assay::test
