#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace assay {

struct TerminalControl {
  uint32_t code_point = 0;
  // In UTF-8.
  size_t bytes = 0;
};

// The character that `text` starts with, if it is one beyond ASCII's first 32 that a terminal obeys and does not show:
// DEL, the C1 controls such as CSI, and those that separate lines or turn the direction of text.
inline std::optional<TerminalControl> LeadingTerminalControl(std::string_view text) {
  const auto byte = [text](size_t i) { return i < text.size() ? uint32_t{static_cast<unsigned char>(text[i])} : 0U; };
  if (byte(0) == 0x7F) return TerminalControl{0x7F, 1};
  if (byte(0) == 0xC2 && byte(1) >= 0x80 && byte(1) <= 0x9F) return TerminalControl{byte(1), 2};
  if (byte(0) != 0xE2 || (byte(1) & 0xC0U) != 0x80 || (byte(2) & 0xC0U) != 0x80) return std::nullopt;
  const uint32_t code = 0x2000U | (byte(1) & 0x3FU) << 6U | (byte(2) & 0x3FU);
  if ((code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069)) return TerminalControl{code, 3};
  return std::nullopt;
}

}  // namespace assay
