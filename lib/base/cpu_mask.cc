#include "lib/base/cpu_mask.h"

#include <cstdint>
#include <vector>

#include "lib/base/text.h"

namespace assay {

std::optional<CpuSet> ParseCpuMask(std::string_view text) {
  const std::vector<std::string_view> words = Split(text, ',');
  if (words.size() > CpuSet::kLimit / 32) return std::nullopt;
  CpuSet cpus;
  for (size_t index = 0; index < words.size(); ++index) {
    const auto word = ParseInteger<uint32_t>(words[words.size() - 1 - index], 16);
    if (!word) return std::nullopt;
    for (unsigned bit = 0; bit < 32; ++bit) {
      if ((*word >> bit & 1U) != 0) cpus.Add(static_cast<int>(index * 32 + bit));
    }
  }
  return cpus;
}

std::string FormatCpuMask(const CpuSet& cpus) {
  std::vector<uint32_t> words(1);
  for (const int cpu : cpus.Members()) {
    const auto number = static_cast<size_t>(cpu);
    words.resize(number / 32 + 1);
    words.back() |= uint32_t{1} << (number % 32);
  }
  std::string text = fmt::format("{:x}", words.back());
  for (auto word = words.rbegin() + 1; word != words.rend(); ++word) text += fmt::format(",{:08x}", *word);
  return text;
}

}  // namespace assay
