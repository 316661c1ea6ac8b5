#include "probes/pci/pci_names.h"

extern "C" {
#include <pci/pci.h>
}

#include <array>
#include <csetjmp>
#include <cstring>

#include "lib/base/flags.h"
#include "lib/base/text.h"

namespace assay {
namespace {

// libpci reports a damaged file to a callback that must not return, and whose default ends the process.
// NOLINTBEGIN(cert-err52-cpp,cert-dcl50-cpp,modernize-avoid-setjmp-longjmp,modernize-avoid-variadic-functions)
thread_local std::jmp_buf pci_load_failed;

__attribute__((noreturn)) void AbandonPciLoad(char* /*format*/, ...) { std::longjmp(pci_load_failed, 1); }

bool LoadPciNames(pci_access* access) {
  access->error = AbandonPciLoad;
  if (setjmp(pci_load_failed) != 0) return false;
  return pci_load_name_list(access) != 0;
}
// NOLINTEND(cert-err52-cpp,cert-dcl50-cpp,modernize-avoid-setjmp-longjmp,modernize-avoid-variadic-functions)

}  // namespace

PciNames::PciNames(const char* path) : access_(pci_alloc(), pci_cleanup) {
  // The default mode reads a cache in $HOME.
  access_->id_lookup_mode = PCI_LOOKUP_NO_HWDB | PCI_LOOKUP_NO_NUMBERS;
  const std::string file = path != nullptr ? path : Environment("ASSAY_PCI_IDS").value_or("");
  if (!file.empty()) pci_set_name_list_path(access_.get(), strdup(file.c_str()), 1);
  if (!LoadPciNames(access_.get())) access_.reset();
}

std::string PciNames::Product(uint16_t vendor_id, uint16_t device_id) const {
  if (!access_) return "";
  std::array<char, 1024> buffer{};
  const char* found =
      pci_lookup_name(access_.get(), buffer.data(), buffer.size(), PCI_LOOKUP_DEVICE, vendor_id, device_id);
  const std::string_view name = Trim(found == nullptr ? "" : found);
  const size_t bracket = name.rfind('[');
  if (!name.ends_with(']') || bracket == std::string_view::npos) return std::string(name);
  return std::string(Trim(name.substr(bracket), "[]"));
}

}  // namespace assay
