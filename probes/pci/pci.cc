#include "probes/pci/pci.h"

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

#include "probes/cpu/cpu_files.h"

extern "C" {
#include <pci/pci.h>
}

namespace assay {
namespace {

// What the bus reads from a function that does not respond.
constexpr uint16_t kNoAnswer = 0xFFFF;

constexpr std::string_view kDevices = "/sys/bus/pci/devices";

struct Location {
  uint32_t domain;
  uint8_t bus;
  uint8_t device;
  uint8_t function;
};

std::optional<Location> ParseAddress(std::string_view address) {
  constexpr size_t kAfterDomain = std::string_view(":00:00.0").size();
  if (address.size() <= kAfterDomain) return std::nullopt;
  const size_t end = address.size() - kAfterDomain;
  const auto part = [address](size_t start, size_t size) {
    return ParseInteger<uint32_t>(address.substr(start, size), 16).value_or(0);
  };
  const Location at{part(0, end), static_cast<uint8_t>(part(end + 1, 2)), static_cast<uint8_t>(part(end + 4, 2)),
                    static_cast<uint8_t>(part(end + 7, 1))};
  if (fmt::format("{:04x}:{:02x}:{:02x}.{:x}", at.domain, at.bus, at.device, at.function) != address) {
    return std::nullopt;
  }
  return at;
}

// libpci's own handler exits when a device vanishes, and a replacement must not return.
// NOLINTBEGIN(cert-dcl50-cpp,modernize-avoid-variadic-functions,readability-non-const-parameter): libpci's types.
[[gnu::noreturn]] void ThrowLibpciError(char* format, ...) { throw std::runtime_error(format); }
void IgnoreLibpciMessage(char* /*format*/, ...) {}
// NOLINTEND(cert-dcl50-cpp,modernize-avoid-variadic-functions,readability-non-const-parameter)

class Libpci {
 public:
  explicit Libpci(const HostFs& host) : access_(pci_alloc(), pci_cleanup) {
    access_->error = ThrowLibpciError;
    access_->warning = IgnoreLibpciMessage;
    access_->debug = IgnoreLibpciMessage;
    // Left to choose, libpci falls back on this machine's own bus.
    access_->method = PCI_ACCESS_SYS_BUS_PCI;
    std::string key = "sysfs.path";
    std::string path = host.root() + "/sys/bus/pci";
    pci_set_param(access_.get(), key.data(), path.data());
    pci_init(access_.get());
  }

  // False if a file is missing or garbled. libpci reads a garbled one as zero.
  bool Identify(const Location& at, PciFunction& function) const {
    const std::unique_ptr<pci_dev, decltype(&pci_free_dev)> device(
        pci_get_dev(access_.get(), static_cast<int>(at.domain), at.bus, at.device, at.function), pci_free_dev);
    try {
      pci_fill_info(device.get(), PCI_FILL_IDENT | PCI_FILL_CLASS);
    } catch (const std::runtime_error&) {
      return false;
    }
    if (device->vendor_id == kNoAnswer) return false;
    if (device->vendor_id == 0 || device->device_id == 0 || device->device_class == 0) return false;
    function.class_id = device->device_class;
    function.vendor_id = device->vendor_id;
    function.device_id = device->device_id;
    return true;
  }

 private:
  std::unique_ptr<pci_access, decltype(&pci_cleanup)> access_;
};

// "pci:v000010DEd000015F8sv000010DEsd0000118Fbc03sc02i00" repeats what the single files say.
void FillFromModalias(std::string_view modalias, PciFunction& function) {
  if (!MatchesWildcard("pci:v0000*d0000*sv*sd*bc*sc*i*", modalias) || modalias.size() != 53) return;
  if (!function.vendor_id) function.vendor_id = ParseInteger<uint16_t>(modalias.substr(9, 4), 16);
  if (!function.device_id) function.device_id = ParseInteger<uint16_t>(modalias.substr(18, 4), 16);
  if (!function.class_id) {
    function.class_id = ParseInteger<uint16_t>(fmt::format("{}{}", modalias.substr(44, 2), modalias.substr(48, 2)), 16);
  }
}

// Where libpci gives all or nothing, this keeps what is readable and names what is not.
void IdentifyFileByFile(const FactReader& facts, PciFunction& function) {
  function.vendor_id = facts.Number<uint16_t>(function.Path("vendor"), 16);
  if (function.vendor_id == kNoAnswer) {
    facts.Garbled(function.Path("vendor"), "0xffff", "a vendor's id");
    function.vendor_id.reset();
  }
  function.device_id = facts.Number<uint16_t>(function.Path("device"), 16);
  if (const auto code = facts.Number<uint32_t>(function.Path("class"), 16)) {
    function.class_id = static_cast<uint16_t>(*code >> 8U);
  }
  if (!function.vendor_id || !function.device_id || !function.class_id) {
    function.pieced_together = true;
    FillFromModalias(facts.Line(function.Path("modalias")), function);
    if (function.vendor_id == kNoAnswer) function.vendor_id.reset();
  }
}

}  // namespace

std::string PciFunction::Path(std::string_view attribute) const {
  return fmt::format("{}/{}{}{}", kDevices, address, attribute.empty() ? "" : "/", attribute);
}

const PciFunction* PciBus::Find(std::string_view address) const {
  const auto found = std::ranges::lower_bound(functions, address, std::less<>(), &PciFunction::address);
  return found != functions.end() && found->address == address ? &*found : nullptr;
}

bool IsPciAddress(std::string_view text) { return ParseAddress(text).has_value(); }

Result<PciBus> ProbePci(const HostFs& host, Gaps& gaps) {
  const FactReader facts(host, gaps);
  ASSAY_ASSIGN(std::vector<std::string> addresses, host.List(kDevices));
  const Libpci libpci(host);
  PciBus bus;
  for (std::string& address : addresses) {
    const auto location = ParseAddress(address);
    if (!location) continue;
    PciFunction function{std::move(address)};
    if (!host.SafeForLibraries(function.Path()) || !libpci.Identify(*location, function)) {
      IdentifyFileByFile(facts, function);
      const bool vanished = !function.class_id && !function.vendor_id && !host.Exists(function.Path());
      if (vanished) continue;
    }
    bus.functions.push_back(std::move(function));
  }
  return bus;
}

PciAttachment ReadPciAttachment(const FactReader& facts, const PciFunction& function) {
  PciAttachment attachment{.driver = facts.LinkName(function.Path("driver")),
                           .parent = facts.LinkName(function.Path("physfn"))};
  if (const auto node = facts.Number<int>(function.Path("numa_node")); node >= 0) attachment.numa_node = node;
  const std::string path = facts.host().Resolve(function.Path()).value_or("");
  if (path.starts_with("/sys/devices/pci")) attachment.root = Split(path, '/')[3];
  return attachment;
}

std::optional<int> OnlyNumaNode(const FactReader& facts) {
  const std::vector<int> nodes = facts.Numbered(kNodeDirectory, "node");
  if (nodes.size() == 1) return nodes[0];
  const bool without_numa = nodes.empty() && facts.host().Exists(kCpuDirectory);
  return without_numa ? std::optional(0) : std::nullopt;
}

bool RecordsDrivers(const HostFs& host, const PciBus& bus) {
  return host.live() || host.Exists("/sys/bus/pci/drivers") ||
         std::ranges::any_of(bus.functions, [&host](const PciFunction& function) {
           return host.ReadLink(function.Path("driver")).has_value();
         });
}

std::string PciAddressAsLabel(std::string address) {
  std::ranges::replace_if(address, [](char c) { return c == ':' || c == '.'; }, '-');
  return address;
}

std::vector<std::string> FilesReadByLibpci(const PciBus& bus) {
  std::vector<std::string> files;
  for (const PciFunction& function : bus.functions) {
    for (const std::string_view name : {"vendor", "device", "class", "revision"}) files.push_back(function.Path(name));
  }
  return files;
}

}  // namespace assay
