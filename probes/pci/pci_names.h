#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct pci_access;

namespace assay {

// The names in a pci.ids file, through libpci. Loading takes about 6 ms and 2 MiB, so make one only when a name is
// needed, and do not keep it. Opens no bus, and uses neither DNS, udev's hwdb nor a cache file.
class PciNames {
 public:
  // Without a path, $ASSAY_PCI_IDS or libpci's own file: one that is installed with this program, not on the probed
  // host.
  explicit PciNames(const char* path = nullptr);

  // The name that a device is sold under: "Tesla T4" of the entry "TU104GL [Tesla T4]". Empty if the device is not
  // listed, or the file is missing or damaged.
  std::string Product(uint16_t vendor_id, uint16_t device_id) const;

 private:
  // Null if the file could not be loaded.
  std::unique_ptr<pci_access, void (*)(pci_access*)> access_;
};

}  // namespace assay
