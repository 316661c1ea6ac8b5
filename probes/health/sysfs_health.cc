#include "probes/health/sysfs_health.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "probes/pci/pci.h"

namespace assay {
namespace {

// Addresses, from the root port down to the function.
using PciChain = std::vector<std::string>;

std::string FunctionFile(const std::string& address, std::string_view file) { return PciFunction{address}.Path(file); }

uint64_t CounterAt(const HostFs& host, const std::string& address, std::string_view file) {
  return ParseInteger<uint64_t>(host.Attribute(FunctionFile(address, file)).value_or("")).value_or(0);
}

PciChain ChainOf(const HostFs& host, const std::string& address) {
  const std::string path = host.Resolve(FunctionFile(address, "")).value_or("");
  PciChain chain;
  for (const std::string_view step : Split(path, '/')) {
    // Behind VMD a second root bus begins.
    if (IsPciAddress(step)) {
      chain.emplace_back(step);
    } else {
      chain.clear();
    }
  }
  return chain.empty() ? PciChain{address} : chain;
}

// Beyond the first 64 bytes, configuration space is only for a process with CAP_SYS_ADMIN.
std::optional<uint32_t> ReadRegister(const HostFs& host, const std::string& address, uint32_t offset) {
  const auto file = host.OpenFile(FunctionFile(address, "config"));
  std::array<uint8_t, 4> bytes{};
  if (!file || pread(file->get(), bytes.data(), bytes.size(), offset) != std::ssize(bytes)) return std::nullopt;
  return uint32_t{bytes[3]} << 24U | uint32_t{bytes[2]} << 16U | uint32_t{bytes[1]} << 8U | bytes[0];
}

// Reading its registers would wake it, and its link may be down or narrow on purpose.
bool IsAsleep(const HostFs& host, const std::string& address) {
  const std::string status = host.Attribute(FunctionFile(address, "power/runtime_status")).value_or("");
  return status.starts_with("suspend") || status == "resuming";
}

// By its class, since the ids of a virtual function always read as ones.
bool IsOffTheBus(const HostFs& host, const std::string& address) {
  constexpr uint32_t kClassRegister = 0x08;
  return ReadRegister(host, address, kClassRegister) == UINT32_MAX;
}

// The kernel answers a fatal error with a reset, which turns the function off until its driver sets it up again.
bool IsLeftInReset(const HostFs& host, const std::string& address) {
  constexpr uint32_t kCommandRegister = 0x04;
  constexpr uint32_t kIoMemoryAndBusMaster = 0x07;
  const auto command = ReadRegister(host, address, kCommandRegister);
  return command && (*command & kIoMemoryAndBusMaster) == 0 && CounterAt(host, address, "enable") > 0;
}

uint64_t FatalErrorsOf(const HostFs& host, const std::string& address) {
  const std::string text = host.Attribute(FunctionFile(address, "aer_dev_fatal")).value_or("");
  for (const std::string_view line : Lines(text)) {
    const std::vector<std::string_view> words = Words(line);
    if (words.size() == 2 && words[0] == "TOTAL_ERR_FATAL") return ParseInteger<uint64_t>(words[1]).value_or(0);
  }
  return 0;
}

// The sender of the last uncorrectable error, from the root port's AER capability.
std::optional<std::string> LastErrorSource(const HostFs& host, const std::string& root_port) {
  constexpr uint32_t kFirstCapability = 0x100;
  constexpr uint32_t kAerId = 1;
  constexpr uint32_t kErrorSourceRegister = 0x34;
  constexpr int kMaxCapabilities = 64;
  uint32_t offset = kFirstCapability;
  for (int step = 0; step < kMaxCapabilities && offset >= kFirstCapability; ++step) {
    const auto header = ReadRegister(host, root_port, offset);
    if (!header) break;
    if ((*header & 0xFFFFU) == kAerId) {
      const auto sources = ReadRegister(host, root_port, offset + kErrorSourceRegister);
      if (!sources) break;
      const uint32_t id = *sources >> 16U;
      return fmt::format("{}:{:02x}:{:02x}.{:x}", root_port.substr(0, root_port.find(':')), id >> 8U, id >> 3U & 0x1FU,
                         id & 0x07U);
    }
    offset = *header >> 20U & 0xFFCU;
  }
  return std::nullopt;
}

// Before Linux 6.16, a fatal error that a card itself reports is counted only at its root port. Behind a switch, that
// count includes the card's neighbours.
bool RootErrorHit(const HostFs& host, const PciChain& chain) {
  if (chain.size() <= 2) return true;
  const std::optional<std::string> source = LastErrorSource(host, chain.front());
  const auto bus = [](const std::string& address) { return address.substr(0, address.rfind(':')); };
  return source && (std::ranges::count(chain, *source) > 0 || bus(*source) == bus(chain.back()));
}

// amdgpu narrows the link of an idle GPU, and lists its levels as in "0: 2.5GT/s, x1 *" and "1: 16.0GT/s, x16".
bool DriverCanWiden(const HostFs& host, const std::string& address, uint64_t width) {
  const std::string levels = host.Attribute(FunctionFile(address, "pp_dpm_pcie")).value_or("");
  return std::ranges::any_of(Words(levels), [width](std::string_view word) {
    return word.starts_with('x') && ParseInteger<uint64_t>(word.substr(1)).value_or(0) > width;
  });
}

// By width alone: most GPUs lower the speed when idle. A slot may be narrower than its card, so both ends count.
std::optional<DeviceFault> NarrowLink(const HostFs& host, const PciChain& chain) {
  constexpr uint64_t kWidestLink = 32;
  // Every second step is inside a switch, and no link.
  for (size_t lower = 1; lower < chain.size(); lower += 2) {
    const uint64_t width = CounterAt(host, chain[lower], "current_link_width");
    if (width == 0) continue;
    const uint64_t possible =
        std::min(CounterAt(host, chain[lower - 1], "max_link_width"), CounterAt(host, chain[lower], "max_link_width"));
    if (width >= possible || possible > kWidestLink || DriverCanWiden(host, chain.back(), width)) continue;
    return DeviceFault{FaultReason::kNarrowLink,
                       fmt::format("the PCIe link between {} and {} runs at x{}, and both can do x{}; reseat the card "
                                   "or its riser",
                                   chain[lower - 1], chain[lower], width, possible)};
  }
  return std::nullopt;
}

struct RdmaPort {
  // "mlx5_0/1"
  std::string name;
  // "DOWN", "INIT", "ARMED", "ACTIVE" or "ACTIVE_DEFER"
  std::string state;
  bool ethernet = false;

  bool down() const { return state == "DOWN"; }
};

std::vector<RdmaPort> RdmaPortsOf(const HostFs& host, const std::string& address) {
  const auto entries = [&host](const std::string& path) {
    return host.List(path).value_or(std::vector<std::string>());
  };
  std::vector<RdmaPort> ports;
  for (const std::string& device : entries(FunctionFile(address, "infiniband"))) {
    const std::string directory = FunctionFile(address, fmt::format("infiniband/{}/ports", device));
    for (const std::string& number : entries(directory)) {
      const auto attribute = [&](std::string_view name) {
        return host.Attribute(fmt::format("{}/{}/{}", directory, number, name)).value_or("");
      };
      // "4: ACTIVE"
      const std::string state = attribute("state");
      const std::vector<std::string_view> words = Words(state);
      ports.push_back({Printable(fmt::format("{}/{}", device, number)), words.size() == 2 ? std::string(words[1]) : "",
                       attribute("link_layer") == "Ethernet"});
    }
  }
  return ports;
}

void CheckPorts(const HostFs& host, const std::string& address, const std::string& card, SysfsSignals& signals) {
  std::vector<RdmaPort> ports = RdmaPortsOf(host, address);
  // On Ethernet, a virtual function's port is down until its interface is brought up in a pod.
  if (card != address && std::ranges::any_of(ports, &RdmaPort::ethernet)) ports = RdmaPortsOf(host, card);
  if (!ports.empty() && std::ranges::all_of(ports, &RdmaPort::down)) {
    signals.faults.emplace(address, DeviceFault{FaultReason::kPortDown,
                                                fmt::format("RDMA port {} is down; check its cable, its switch, and "
                                                            "that its interface is up",
                                                            ports.front().name)});
    return;
  }
  // Such a port must stay on offer, since the subnet manager itself may be the pod that wants it.
  for (const RdmaPort& port : ports) {
    if (port.state != "INIT" && port.state != "ARMED") continue;
    signals.warnings.emplace(
        card,
        DeviceFault{FaultReason::kPortInactive,
                    fmt::format("RDMA port {} has a link but is not active; check the subnet manager", port.name)});
  }
}

}  // namespace

SysfsHealth::Card SysfsHealth::ReadCard(const HostFs& host, const std::string& address, Milliseconds quiet_time,
                                        SteadyClock::time_point now) const {
  const PciChain chain = ChainOf(host, address);
  Card card{.root_errors = CounterAt(host, chain.front(), "aer_rootport_total_err_fatal")};
  for (const std::string& function : chain) card.own_errors += FatalErrorsOf(host, function);
  if (const auto found = cards_.find(address); found != cards_.end()) {
    const Card& before = found->second;
    const bool hit =
        card.own_errors > before.own_errors || (card.root_errors > before.root_errors && RootErrorHit(host, chain));
    card.last_error = hit ? now : before.last_error;
  }
  const bool awake = !IsAsleep(host, address);
  const bool has_errors = card.own_errors > 0 || card.root_errors > 0;
  if (awake && IsOffTheBus(host, address)) {
    card.fault = {FaultReason::kLost, fmt::format("{} does not answer on the PCI bus; reset it or reboot", address)};
  } else if ((card.last_error && now < *card.last_error + quiet_time) ||
             (awake && has_errors && IsLeftInReset(host, address))) {
    card.fault = {FaultReason::kPcieError,
                  fmt::format("{} has had a fatal PCIe error; see the kernel's log, and rebind its driver if it does "
                              "not return",
                              address)};
  } else if (awake) {
    card.warning = NarrowLink(host, chain);
  }
  return card;
}

SysfsSignals SysfsHealth::Read(const HostFs& host, const HealthTargets& targets, Milliseconds quiet_time,
                               SteadyClock::time_point now) {
  SysfsSignals signals;
  std::map<std::string, Card, std::less<>> cards;
  for (const auto& [address, target] : targets) {
    const auto parent = host.ReadLink(FunctionFile(address, "physfn"));
    const std::string card_address = parent ? std::string(BaseName(*parent)) : address;
    if (!cards.contains(card_address)) cards[card_address] = ReadCard(host, card_address, quiet_time, now);
    const Card& card = cards.at(card_address);
    if (card.warning) signals.warnings.emplace(card_address, *card.warning);
    if (card.fault) {
      signals.faults.emplace(address, *card.fault);
    } else if (target.rdma) {
      CheckPorts(host, address, card_address, signals);
    }
  }
  cards_ = std::move(cards);
  return signals;
}

}  // namespace assay
