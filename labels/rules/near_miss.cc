#include "labels/rules/near_miss.h"

#include <algorithm>
#include <cctype>

namespace assay {
namespace {

bool HasHexPrefix(std::string_view text) {
  return text.size() > 2 && (text.starts_with("0x") || text.starts_with("0X"));
}

std::string_view WithoutHexPrefix(std::string_view text) { return HasHexPrefix(text) ? text.substr(2) : text; }

// Makes no copy, since a vendor's rule compares hundreds of ids with each device.
bool DiffersOnlyInSpelling(std::string_view a, std::string_view b) {
  const auto same_letter = [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); };
  return std::ranges::equal(WithoutHexPrefix(a), WithoutHexPrefix(b), same_letter);
}

const std::string* NearValue(const Expression& expression, std::string_view value) {
  if (expression.op != Operator::kIn) return nullptr;
  const auto found = std::ranges::find_if(
      expression.values, [value](const std::string& wanted) { return DiffersOnlyInSpelling(wanted, value); });
  return found == expression.values.end() ? nullptr : &*found;
}

}  // namespace

bool IsNearMiss(const Expression& expression, std::string_view value) {
  return NearValue(expression, value) != nullptr;
}

std::string HintForValue(const Expression& expression, std::string_view value) {
  const std::string* wanted = NearValue(expression, value);
  if (wanted == nullptr) return "";
  if (HasHexPrefix(*wanted) == HasHexPrefix(value)) return fmt::format("; write {}, since case matters", Quoted(value));
  return fmt::format("; write {}, {} 0x", Quoted(value), HasHexPrefix(value) ? "with" : "without");
}

std::string HintForElement(std::string_view element, const StringSet* flags, const StringMap* attributes) {
  constexpr std::string_view kKernelOption = "CONFIG_";
  const auto exists = [&](std::string_view name) {
    return (flags && flags->contains(name)) || (attributes && attributes->contains(name));
  };
  if (exists(element)) return "";
  const std::string upper = Upper(element);
  for (const std::string& name : {upper, Lower(element)}) {
    if (exists(name)) return fmt::format("; write {}, since case matters", Quoted(name));
  }
  if (!upper.starts_with(kKernelOption)) return "";
  const std::string option = upper.substr(kKernelOption.size());
  return exists(option) ? fmt::format("; write {}, without {}", Quoted(option), kKernelOption) : "";
}

}  // namespace assay
