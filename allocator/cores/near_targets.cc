#include "allocator/cores/near_targets.h"

#include <algorithm>

#include "lib/base/text.h"

namespace assay {
namespace {

bool IsRunOf(std::string_view characters, std::string_view text, size_t least, size_t most) {
  return text.size() >= least && text.size() <= most && text.find_first_not_of(characters) == std::string_view::npos;
}

// [DOMAIN:]BUS:DEVICE.FUNCTION, in lower case. Behind VMD the domain has five digits.
std::optional<std::string> ToPciAddress(const std::string& text) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string full = std::ranges::count(text, ':') == 1 ? "0000:" + text : text;
  const std::vector<std::string_view> parts = Split(full, ':');
  if (parts.size() != 3 || !IsRunOf(kHexDigits, parts[0], 4, 8) || !IsRunOf(kHexDigits, parts[1], 2, 2)) {
    return std::nullopt;
  }
  const auto slot = Cut(parts[2], '.');
  if (!slot || !IsRunOf(kHexDigits, slot->first, 2, 2) || !IsRunOf("01234567", slot->second, 1, 1)) return std::nullopt;
  return full;
}

// `text` is in lower case. The kernel allows 15 bytes.
bool IsInterfaceName(std::string_view text) {
  return IsRunOf("abcdefghijklmnopqrstuvwxyz0123456789_.-", text, 1, 15) && text[0] >= 'a' && text[0] <= 'z';
}

}  // namespace

std::optional<NearTargets> ParseNearTargets(std::string_view text) {
  constexpr int kMaxTargets = 8;
  if (std::ranges::count(text, ',') >= kMaxTargets) return std::nullopt;
  NearTargets targets;
  for (const std::string_view piece : Split(text, ',')) {
    const std::string_view item = Trim(piece, " ");
    if (IsRunOf("0123456789", item, 1, 4)) {
      targets.numa_nodes.Add(ParseInteger<int>(item).value_or(0));
    } else if (auto address = ToPciAddress(Lower(item))) {
      targets.pci_addresses.push_back(*std::move(address));
    } else if (IsInterfaceName(Lower(item))) {
      targets.interfaces.emplace_back(item);
    } else {
      return std::nullopt;
    }
  }
  return targets;
}

}  // namespace assay
