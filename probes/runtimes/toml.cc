#include "probes/runtimes/toml.h"

#include <toml++/toml.h>

#include <algorithm>

namespace assay::runtimes {
namespace {

constexpr size_t kMaxDepth = DocumentLimits{}.depth;
constexpr int kMaxDotsOnALine = 256;

// Numbers other than integers, and dates, become null: no setting that is read has them.
Result<Value> Convert(const toml::node& node, const std::string& path, size_t depth) {
  const auto line = static_cast<int>(node.source().begin.line);
  if (depth > kMaxDepth) return Invalid("{}:{}: nested more than {} levels deep", path, line, kMaxDepth);
  Value value;
  if (const toml::table* table = node.as_table()) {
    std::vector<Value::Member> members;
    for (const auto& [key, child] : *table) {
      ASSAY_ASSIGN(Value member, Convert(child, path, depth + 1));
      members.push_back({std::string(key.str()), std::move(member)});
    }
    value = Value::Map(std::move(members));
  } else if (const toml::array* array = node.as_array()) {
    value = Value::List();
    for (const toml::node& child : *array) {
      ASSAY_ASSIGN(Value item, Convert(child, path, depth + 1));
      value.Append(std::move(item));
    }
  } else if (const auto* text = node.as_string()) {
    value = text->get();
  } else if (const auto* number = node.as_integer()) {
    value = number->get();
  } else if (const auto* truth = node.as_boolean()) {
    value = truth->get();
  }
  value.set_line(line);
  return value;
}

// toml++ limits the nesting of values, but recurses without a limit over the parts of a dotted key.
Status CheckDots(std::string_view text, const std::string& path) {
  int number = 0;
  for (const std::string_view line : Lines(text)) {
    ++number;
    if (Trim(line).starts_with('#') || std::ranges::count(line, '.') <= kMaxDotsOnALine) continue;
    return Invalid("{}:{}: more than {} dots on one line; break it up", path, number, kMaxDotsOnALine);
  }
  return {};
}

}  // namespace

Result<Value> ReadToml(const HostFs& host, const std::string& path) {
  ASSAY_ASSIGN(const std::string text, host.Read(path));
  ASSAY_TRY(CheckDots(text, path));
  try {
    return Convert(toml::parse(text), path, 0);
  } catch (const toml::parse_error& error) {
    return Invalid("{}:{}: not TOML: {}", path, error.source().begin.line, Printable(error.description()));
  }
}

}  // namespace assay::runtimes
