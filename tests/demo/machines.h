#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/tree.h"

namespace assay::demo {

constexpr std::string_view kOldDriver = "535.183.01";
constexpr std::string_view kNewDriver = "550.107.02";

// Its NVIDIA driver is old at first, and is upgraded while its daemon runs.
constexpr std::string_view kUpgradedMachine = "gpu-4";

struct Machine {
  std::string name;
  // The root that its daemon reads and writes.
  std::shared_ptr<const test::Tree> files;
  // Empty for the machine that the demo runs on.
  std::string instance_type;

  bool made_up() const { return !instance_type.empty(); }
};

// "gpu-NUMBER", with 32 cores, eight A100 and two RDMA adapters.
Machine GpuServer(int number, std::string_view driver);
// "net-1", with 24 cores and four adapters of eight virtual functions.
Machine NetworkServer();
// "arm-NUMBER", with 16 cores.
Machine ArmServer(int number);

// A snapshot of this machine, so that no daemon touches the machine itself, and the made-up servers.
std::vector<Machine> MakeMachines();

void UpgradeNvidiaDriver(const Machine& machine);

}  // namespace assay::demo
