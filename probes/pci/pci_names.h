#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace assay {

// The name that a device is sold under: "Tesla T4" of the entry "TU104GL [Tesla T4]". Empty if it is not listed.
std::string FindPciProduct(std::string_view pci_ids, uint16_t vendor_id, uint16_t device_id);

// The same, in the pci.ids that is installed beside this program.
std::string LookUpPciProduct(uint16_t vendor_id, uint16_t device_id);

}  // namespace assay
