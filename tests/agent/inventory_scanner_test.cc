#include "agent/inventory_scanner.h"

#include <gmock/gmock.h>

#include "tests/support/fake_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

// Were it known first, a declared GPU would be offered as a device that no vendor's plugin can have.
TEST(InventoryScanner, NeverShowsADeclaredDeviceBeforeTheAcceleratorThatItIs) {
  const FakeMachine machine;
  metrics::Registry registry;
  const Wakeup changed;
  agent::InventoryScanner scanner(machine.Host(), registry, changed);
  scanner.Configure({.declared = {{.name = "gpu", .match = PciMatch{.vendors = {"10de"}}}}}, Milliseconds(0));
  for (size_t gpus = 0; gpus < 4; ++gpus) {
    size_t declared = gpus + 1;
    while (declared != gpus) {
      ASSERT_TRUE(changed.Wait(std::chrono::minutes(1)));
      changed.Take();
      const std::shared_ptr<const Inventory> inventory = scanner.Latest().inventory;
      if (!inventory->attached.value) continue;
      declared = inventory->attached.value->size();
      ASSERT_TRUE(inventory->accelerators.value);
      ASSERT_GE(inventory->accelerators.value->size(), declared);
    }
    machine.AddNvidiaGpu(fmt::format("0000:0{}:00.0", gpus + 1), static_cast<int>(gpus));
    scanner.RescanNow();
  }
}

}  // namespace
}  // namespace assay::test
