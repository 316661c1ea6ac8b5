#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What only the labels of vendors' own labellers need.
namespace assay {

// The far end of a link to any of a machine's NVSwitches, which are all joined.
constexpr std::string_view kNvSwitch = "switch";

struct NvidiaFacts {
  // As NVML spells it.
  std::string name;
  // The machine's product name.
  std::string machine;
  // The highest that the driver supports: 12040 is 12.4. Zero when unknown.
  int cuda_version = 0;
  bool mig_capable = false;
  // It is a virtual machine's part of a GPU.
  bool vgpu = false;
  // "CLUSTER_UUID.CLIQUE_ID", where NVLink joins several machines.
  std::string clique;

  bool operator==(const NvidiaFacts&) const = default;
};

constexpr auto kMigEngineNames = std::to_array<std::string_view>({"copy", "decoder", "encoder", "jpeg", "ofa"});

struct MigFacts {
  int gpu_slices = 0;
  int compute_slices = 0;
  int multiprocessors = 0;
  std::array<int, kMigEngineNames.size()> engines{};

  bool operator==(const MigFacts&) const = default;
};

// An AMD GPU, or one partition of it. Zero is unknown.
struct AmdComputeNode {
  uint64_t simds = 0;
  uint64_t simds_per_unit = 0;
  std::optional<uint64_t> memory_bytes;

  bool operator==(const AmdComputeNode&) const = default;
};

struct AmdFacts {
  // From the board itself; most consumer cards have none.
  std::string product_name;
  std::string driver_source_version;
  // "spx_nps1"
  std::string partition_mode;
  // Whether it can be partitioned so.
  bool partitions_compute = false;
  bool partitions_memory = false;
  std::vector<AmdComputeNode> nodes;

  bool operator==(const AmdFacts&) const = default;
};

}  // namespace assay
