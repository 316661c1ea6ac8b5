#include "extender/scheduler/name_list.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

namespace assay::extender {
namespace {

constexpr size_t kMaxNameBytes = 253;

// Whether it is ASCII without a backslash or a control character.
bool IsUnescaped(std::string_view text) {
  using Bytes = signed char __attribute__((vector_size(16)));
  using Halves = uint64_t __attribute__((vector_size(16)));
  Halves bad{};
  for (; text.size() >= sizeof(Bytes); text.remove_prefix(sizeof(Bytes))) {
    Bytes bytes;
    std::memcpy(&bytes, text.data(), sizeof bytes);
    bad |= std::bit_cast<Halves>(bytes < ' ') | std::bit_cast<Halves>(bytes == '\\');
  }
  return (bad[0] | bad[1]) == 0 && std::ranges::none_of(text, [](signed char c) { return c < ' ' || c == '\\'; });
}

bool SplitNames(std::string_view list, std::vector<std::string_view>& names) {
  constexpr size_t kShortName = 24;
  names.reserve(std::min(list.size() / kShortName, kMaxNodeNames));
  for (size_t open = 0; open < list.size() && list[open] == '"' && names.size() < kMaxNodeNames;) {
    const size_t close = list.find('"', open + 1);
    if (close == std::string_view::npos || close == open + 1 || close - open - 1 > kMaxNameBytes) return false;
    names.emplace_back(list.data() + open + 1, close - open - 1);
    if (close + 1 == list.size()) return true;
    if (list[close + 1] != ',') return false;
    open = close + 2;
  }
  return false;
}

}  // namespace

bool IsPlainName(std::string_view name) {
  return !name.empty() && name.size() <= kMaxNameBytes && name.find('"') == std::string_view::npos && IsUnescaped(name);
}

std::string_view SplitTrailingNames(std::string_view body, std::vector<std::string_view>& names) {
  if (!body.ends_with("]}")) return {};
  const auto* bracket = static_cast<const char*>(memrchr(body.data(), '[', body.size()));
  if (bracket == nullptr || !body.substr(0, bracket - body.data()).ends_with(R"(,"NodeNames":)")) return {};
  const std::string_view list(bracket + 1, &body[body.size() - 2]);
  if (IsUnescaped(list) && SplitNames(list, names)) return list;
  names.clear();
  return {};
}

}  // namespace assay::extender
