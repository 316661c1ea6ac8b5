#include "lib/oci/address_guard.h"

#include <arpa/inet.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/http/url.h"

namespace assay::oci {
namespace {

constexpr size_t kIpv4Offset = 12;
constexpr IpAddress kIpv4Mapped = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

struct RefusedRange {
  std::string_view range;
  std::string_view kind;
};

constexpr auto kRefusedRanges = std::to_array<RefusedRange>({
    {"127.0.0.0/8", "a loopback"},
    {"::1", "a loopback"},
    // Linux takes these for the machine itself.
    {"0.0.0.0/8", "a loopback"},
    {"::", "a loopback"},
    {"169.254.0.0/16", "a link-local"},
    {"fe80::/10", "a link-local"},
    {"224.0.0.0/3", "a multicast or reserved"},
    {"ff00::/8", "a multicast or reserved"},
    {"100.100.100.200", "a cloud metadata"},  // Alibaba
    {"168.63.129.16", "a cloud metadata"},    // Azure
    {"192.0.0.192", "a cloud metadata"},      // Oracle
    {"fd00:c1::a9fe:a9fe", "a cloud metadata"},
    {"fd00:ec2::/32", "a cloud metadata"},      // AWS
    {"fd20:ce::254", "a cloud metadata"},       // Google
    {"fd00:42::42", "a cloud metadata"},        // Scaleway
    {"fd00:a9fe:a9fe::1", "a cloud metadata"},  // Akamai
});

// The IPv4 address to which a NAT64 or 6to4 gateway would pass a connection; otherwise the address itself.
IpAddress BehindGateway(const IpAddress& address) {
  const auto within = [&address](std::string_view range) { return ParseAddressRange(range)->Holds(address, 0); };
  const bool six_to_four = within("2002::/16");
  if (!six_to_four && !within("64:ff9b::/96") && !within("64:ff9b:1::/48")) return address;
  IpAddress inner = kIpv4Mapped;
  std::copy_n(address.begin() + (six_to_four ? 2 : kIpv4Offset), 4, inner.begin() + kIpv4Offset);
  return inner;
}

}  // namespace

std::optional<IpAddress> ParseAddress(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  const std::string bare(text.substr(0, text.find('%')));
  IpAddress address = kIpv4Mapped;
  if (inet_pton(AF_INET, bare.c_str(), &address[kIpv4Offset]) == 1) return address;
  if (inet_pton(AF_INET6, bare.c_str(), address.data()) == 1) return address;
  return std::nullopt;
}

bool AddressRange::Holds(const IpAddress& address, int at_port) const {
  for (size_t bit = 0; bit < prefix_bits; ++bit) {
    if (((first[bit / 8] ^ address[bit / 8]) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return port == 0 || port == at_port;
}

std::optional<AddressRange> ParseAddressRange(std::string_view text) {
  if (const auto whole = ParseAddress(text)) return AddressRange{*whole};
  if (const auto parts = Cut(text, '/')) {
    const auto first = ParseAddress(parts->first);
    const size_t skipped = parts->first.find(':') == std::string_view::npos ? 8 * kIpv4Offset : 0;
    const auto bits = ParseInteger<uint8_t>(parts->second);
    if (!first || !bits || skipped + *bits > 128) return std::nullopt;
    return AddressRange{*first, skipped + *bits};
  }
  const auto [host, port_text] = http::SplitPort(text);
  const auto address = ParseAddress(host);
  const int port = ParseInteger<uint16_t>(port_text).value_or(0);
  if (!address || port == 0) return std::nullopt;
  return AddressRange{.first = *address, .port = port};
}

Status CheckAddress(std::string_view address, int port, const std::vector<AddressRange>& allowed) {
  const auto parsed = ParseAddress(address);
  if (!parsed) return Invalid("{} is not an IP address", Quoted(address));
  if (std::ranges::any_of(allowed, [&](const AddressRange& range) { return range.Holds(*parsed, port); })) return {};
  const IpAddress reached = BehindGateway(*parsed);
  for (const auto& [range, kind] : kRefusedRanges) {
    if (!ParseAddressRange(range)->Holds(reached, port)) continue;
    return Invalid("{} is {} address; an admin can allow it in lookup.allowAddresses", address, kind);
  }
  return {};
}

}  // namespace assay::oci
