#pragma once

#include <string>
#include <vector>

#include "probes/inventory.h"
#include "probes/network/network.h"

namespace assay::cli {

// The machine as nested parts, ready to print or draw.
struct OutlinePart {
  // Of parts with the same CPUs, the earlier type holds the later.
  enum class Type : uint8_t { kMachine, kPackage, kNumaNode, kCache, kCores, kDevice };

  Type type = Type::kMachine;
  std::string title;
  std::vector<std::string> details;
  CpuSet cpus;
  // For kCores: like cores that share a parent.
  std::vector<Core> cores;
  std::vector<OutlinePart> children;
  // For a device: what a claim may know it or a part of it by, such as PCI addresses, UUIDs and its name in a slice.
  std::vector<std::string> aliases;

  // The details, separated by commas and fit to print.
  std::string Summary() const;
};

OutlinePart OutlineOf(const Inventory& inventory, const NetworkAdapters& adapters);
std::string NumaNodeTitle(int id);

std::string OutlineAsText(const OutlinePart& machine);
std::string OutlineAsSvg(const OutlinePart& machine);

}  // namespace assay::cli
