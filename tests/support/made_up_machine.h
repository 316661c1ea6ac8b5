#pragma once

#include <string>

#include "tests/support/tree.h"

namespace assay::test {

// An x86-64 machine of two threads a core, with one package and one L3 for each NUMA node.
struct MachineShape {
  int numa_nodes = 2;
  int cores_per_node = 4;
};

void WriteMadeUpMachine(const Tree& tree, MachineShape shape = {});

// Gives the device's folder. With no driver it is unbound.
std::string AddPciFunction(const Tree& tree, const std::string& address, std::string_view vendor,
                           std::string_view device, std::string_view class_code, std::string_view driver = "");
// A Tesla T4 with its driver.
void AddMadeUpGpu(const Tree& tree, const std::string& address, int minor);
void RemovePciFunction(const Tree& tree, const std::string& address);

}  // namespace assay::test
