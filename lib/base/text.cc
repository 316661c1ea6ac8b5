#include "lib/base/text.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "lib/base/terminal_controls.h"

namespace assay {
namespace {

std::optional<double> NanosecondsPer(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, double>, 7> kUnits = {
      {{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}}};
  for (const auto& [name, nanoseconds] : kUnits) {
    if (name == unit) return nanoseconds;
  }
  return std::nullopt;
}

}  // namespace

std::string_view Trim(std::string_view text, std::string_view characters) {
  const size_t first = text.find_first_not_of(characters);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(characters) - first + 1);
}

std::string_view WithoutBom(std::string_view text) { return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text; }

std::string Lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string Upper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return upper;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (const auto parts = Cut(text, separator)) {
    pieces.push_back(parts->first);
    text = parts->second;
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> Words(std::string_view text) {
  std::vector<std::string_view> words;
  size_t start = text.find_first_not_of(kWhitespace);
  while (start != std::string_view::npos) {
    const size_t end = text.find_first_of(kWhitespace, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(kWhitespace, end);
  }
  return words;
}

std::vector<std::string_view> Lines(std::string_view text) {
  std::vector<std::string_view> lines = Split(WithoutBom(text), '\n');
  if (lines.back().empty()) lines.pop_back();
  for (std::string_view& line : lines) {
    if (line.ends_with('\r')) line.remove_suffix(1);
  }
  return lines;
}

std::optional<std::pair<std::string_view, std::string_view>> Cut(std::string_view text, char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return std::nullopt;
  return std::pair(text.substr(0, at), text.substr(at + 1));
}

std::optional<std::chrono::nanoseconds> ParseDuration(std::string_view text) {
  constexpr std::string_view kNumber = "0123456789.";
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return std::chrono::nanoseconds(0);
  if (text.empty()) return std::nullopt;
  double total = 0;
  while (!text.empty()) {
    const size_t unit_start = text.find_first_not_of(kNumber);
    if (unit_start == std::string_view::npos) return std::nullopt;
    const size_t unit_end = std::min(text.find_first_of(kNumber, unit_start), text.size());
    double count = 0;
    const std::string_view digits = text.substr(0, unit_start);
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
    const auto unit = NanosecondsPer(text.substr(unit_start, unit_end - unit_start));
    if (error != std::errc() || end != digits.data() + digits.size() || !unit) return std::nullopt;
    total += count * *unit;
    text.remove_prefix(unit_end);
  }
  if (total > 9e18) return std::nullopt;
  return std::chrono::nanoseconds(static_cast<int64_t>(negative ? -total : total));
}

bool MatchesWildcard(std::string_view pattern, std::string_view text) {
  const std::vector<std::string_view> pieces = Split(pattern, '*');
  if (pieces.size() == 1) return pattern == text;
  if (!text.starts_with(pieces.front())) return false;
  text.remove_prefix(pieces.front().size());
  for (size_t i = 1; i + 1 < pieces.size(); ++i) {
    const size_t at = text.find(pieces[i]);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + pieces[i].size());
  }
  return text.ends_with(pieces.back());
}

std::string_view Truncate(std::string_view text, size_t size) {
  if (text.size() <= size) return text;
  while (size > 0 && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80U) --size;
  return text.substr(0, size);
}

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const auto control = byte >= 0x7F ? LeadingTerminalControl(text) : std::nullopt;
    if (byte == '\n') {
      printable += "\\n";
    } else if (byte < 0x20 || byte == 0x7F) {
      printable += fmt::format("\\x{:02x}", byte);
    } else if (control) {
      printable += fmt::format("\\u{:04x}", control->code_point);
    } else {
      printable += text.front();
    }
    text.remove_prefix(control ? control->bytes : 1);
  }
  return printable;
}

std::string Quoted(std::string_view text) {
  const std::string_view shown = Truncate(text, 120);
  return fmt::format("\"{}{}\"", Printable(shown), shown.size() < text.size() ? "..." : "");
}

std::string FormatTable(const std::vector<std::vector<std::string>>& rows) {
  // A wider cell juts out of its column, or one long text would be paid for in every row.
  constexpr size_t kMaxColumnWidth = 160;
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t width = Printable(row[i]).size();
      if (width <= kMaxColumnWidth) widths[i] = std::max(widths[i], width);
    }
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Printable(row[i]);
      line.append(cell).append(widths[i] - std::min(widths[i], cell.size()) + 2, ' ');
    }
    table.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return table;
}

std::string EncodeBase64(std::string_view bytes) {
  std::string text(EVP_ENCODE_LENGTH(bytes.size()), '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<uint8_t*>(text.data()), reinterpret_cast<const uint8_t*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::optional<std::string> DecodeBase64(std::string_view text) {
  std::string digits = Join(Words(text), "");
  digits.erase(digits.find_last_not_of('=') + 1);
  // OpenSSL would pass over these.
  if (digits.size() % 4 == 1 || digits.find_first_of("=-") != std::string::npos) return std::nullopt;
  const size_t size = digits.size() * 3 / 4;
  digits.append((4 - digits.size() % 4) % 4, '=');
  std::string bytes(digits.size(), '\0');
  if (EVP_DecodeBlock(reinterpret_cast<uint8_t*>(bytes.data()), reinterpret_cast<const uint8_t*>(digits.data()),
                      static_cast<int>(digits.size())) < 0) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace assay
