#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probes/accelerators/vendor_facts.h"
#include "probes/pci/pci.h"

namespace assay {

// An AMD GPU, or one partition of it, as the compute driver shows it.
struct KfdNode {
  // Its directory in the topology.
  int number = 0;
  int partition = 0;
  uint16_t device_id = 0;
  std::optional<int> render_minor;
  // "gfx942"; empty when unknown.
  std::string architecture;
  AmdComputeNode size;
};

// By the PCI address of their GPU, in order of partition.
using KfdNodes = std::map<std::string, std::vector<KfdNode>, std::less<>>;

struct KfdTopology {
  KfdNodes gpus;
  // By PCI address, the other GPUs that XGMI links one to. A link may be listed at only one of its ends.
  std::map<std::string, StringSet, std::less<>> xgmi_peers;
  // Whether some nodes cannot be read. The kernel hides a GPU from a container that may not use it.
  bool hidden = false;
};

KfdTopology ReadKfdTopology(const SysfsReader& facts, const PciBus& bus);

}  // namespace assay
