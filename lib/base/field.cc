#include "lib/base/field.h"

#include <algorithm>

namespace assay {

Field Field::Child(const Value& value, std::string path) const {
  Field child(value, origin_);
  child.path_ = std::move(path);
  child.line_ = value_->line() > 0 ? value_->line() : line_;
  return child;
}

Field Field::operator[](std::string_view key) const {
  return Child((*value_)[key], path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key));
}

std::string Field::Where() const {
  const int line = value_->line() > 0 ? value_->line() : line_;
  const std::string place = line > 0 ? fmt::format("{}:{}", origin_, line) : origin_;
  return path_.empty() ? place : fmt::format("{}: {}", place, Truncate(path_, 400));
}

Failure Field::Reject(std::string_view why) const { return Invalid("{}: {}", Where(), why); }

Failure Field::Expected(std::string_view what) const {
  std::string found = Quoted(value_->text());
  if (value_->is_list()) found = "a list";
  if (value_->is_map()) found = "a map";
  return Reject(fmt::format("expected {}, found {}", what, found));
}

Status Field::Require() const {
  if (!present()) return Reject("is required");
  return {};
}

Status Field::AllowKeys(std::initializer_list<std::string_view> keys) const {
  if (present() && !value_->is_map()) return Expected("a map");
  for (const Value::Member& member : value_->members()) {
    if (std::ranges::find(keys, member.key) != keys.end()) continue;
    return (*this)[member.key].Reject("unknown key; the keys here are " + Join(keys, ", "));
  }
  return {};
}

Result<std::vector<Field>> Field::Items() const {
  if (present() && !value_->is_list()) return Expected("a list");
  std::vector<Field> items;
  for (const Value& item : value_->items()) items.push_back(Child(item, fmt::format("{}[{}]", path_, items.size())));
  return items;
}

Result<std::vector<std::pair<std::string, Field>>> Field::Members() const {
  if (present() && !value_->is_map()) return Expected("a map");
  std::vector<std::pair<std::string, Field>> members;
  for (const auto& [key, value] : value_->members()) {
    members.emplace_back(key, Child(value, path_.empty() ? key : fmt::format("{}.{}", path_, key)));
  }
  return members;
}

Status Field::Read(bool& target) const {
  if (!present()) return {};
  // The YAML 1.1 words too, which Kubernetes' own tools accept.
  const std::string word = Lower(value_->text());
  const bool truth = word == "true" || word == "yes" || word == "on";
  if (!truth && word != "false" && word != "no" && word != "off") return Expected("true or false");
  target = truth;
  return {};
}

Status Field::Read(std::string& target) const {
  if (!present()) return {};
  if (!value_->is_scalar()) return Expected("text");
  target = value_->text();
  return {};
}

Status Field::Read(std::vector<std::string>& target) const {
  if (!present()) return {};
  ASSAY_ASSIGN(const auto items, Items());
  target.clear();
  for (const Field& item : items) ASSAY_TRY(item.Read(target.emplace_back()));
  return {};
}

Status Field::Read(StringMap& target) const {
  if (!present()) return {};
  if (!value_->is_map()) return Expected("a map");
  target.clear();
  // Not by Members(), which spells out a path for each: a kernel's configuration has thousands.
  for (const auto& [key, member] : value_->members()) {
    if (member.is_list() || member.is_map()) return (*this)[key].Expected("text");
    target[key] = member.text();
  }
  return {};
}

Status Field::Read(CpuSet& target) const {
  if (!present()) return {};
  if (!value_->is_scalar()) return Expected("a CPU list such as 0-3,8");
  const auto cpus = CpuSet::Parse(value_->text());
  if (!cpus) return Reject(cpus.error().message);
  target = *cpus;
  return {};
}

Status Field::Read(int& target, int min, int max) const {
  if (!present()) return {};
  const auto number = ParseInteger<int>(value_->text());
  if (!number || *number < min || *number > max) return Expected(fmt::format("a whole number from {} to {}", min, max));
  target = *number;
  return {};
}

Status Field::Read(Milliseconds& target) const {
  if (!present()) return {};
  const auto duration = ParseDuration(value_->text());
  if (!duration || duration->count() < 0 || *duration > std::chrono::years(1)) {
    return Expected("a duration such as 500ms, 30s or 10m");
  }
  target = std::chrono::ceil<Milliseconds>(*duration);
  return {};
}

}  // namespace assay
