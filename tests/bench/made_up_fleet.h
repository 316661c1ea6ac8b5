#pragma once

#include <memory>
#include <vector>

#include "agent/inventory/recorder.h"
#include "lib/kube/client.h"
#include "tests/lab/control_plane.h"
#include "tests/support/fake_machine.h"

namespace assay::bench {

// Two sockets of 32 cores, 200 PCI functions of the chipset, four network adapters, eight disks and 450 modules.
// The adapters have `virtual_functions` between them.
std::unique_ptr<test::FakeMachine> MadeUpServer(int gpus, int virtual_functions = 0);

// Fills a real API server with what the daemons of many nodes would have written.
class MadeUpFleet {
 public:
  explicit MadeUpFleet(const test::ControlPlane& cluster);

  // Each node has its labels, cores, inventory and daemon's pod. Every second one has eight GPUs, two of which are
  // claimed, and a few have an old kernel.
  void GrowTo(int nodes);

 private:
  struct Model {
    DesiredState state;
    NodeInventory inventory;
  };

  void AddNode(int index);

  kube::Client client_;
  std::vector<Model> models_;
  int size_ = 0;
};

}  // namespace assay::bench
