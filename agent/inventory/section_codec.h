#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "agent/inventory/stored_fields.h"
#include "lib/base/json.h"

// From a struct of stored_fields.h to a section and back. A section is JSON, compressed with gzip, in base64: that
// makes it a tenth of the size, and the API server handles one text far faster than thousands of fields.
namespace assay::stored {

// Of a section as it is stored, and of its JSON.
constexpr size_t kMaxPackedBytes = 96 * kKiB;
constexpr DocumentLimits kSectionLimits = {.bytes = 2 * kMiB, .depth = 16, .values = 100'000};
constexpr size_t kMaxListLength = 8192;

// Nothing if it is over a limit.
std::optional<std::string> PackJson(std::string_view json);
Result<Value> UnpackJson(std::string_view packed);

// Writes the text directly, since a tree of Values would be the daemon's largest allocation.
class SectionWriter {
 public:
  // Nothing if a reader would find it over a limit.
  std::optional<std::string> Pack() const;

  void Write(bool truth) { Begin(truth ? "true" : "false"); }
  void Write(std::string_view text) { Begin(ToJson(Value(text))); }
  void Write(const std::string& text) { Write(std::string_view(text)); }
  void Write(const CpuSet& cpus) { Write(cpus.ToString()); }

  template <class T>
  void Write(const std::optional<T>& value) {
    Write(*value);
  }

  template <class T>
  void Write(const std::map<std::string, T, std::less<>>& members) {
    Begin("{");
    for (const auto& [key, value] : members) WriteMember(key, value);
    End('}');
  }

  template <class T>
  void Write(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      Write(EnumNames(Tag<T>()).at(static_cast<size_t>(value)));
    } else if constexpr (std::integral<T>) {
      Begin(std::to_string(value));
    } else if constexpr (std::ranges::range<T>) {
      WriteList(value);
    } else {
      WriteStruct(value);
    }
  }

 private:
  void Begin(std::string_view text);
  void End(char bracket);

  template <class T>
  void WriteMember(std::string_view key, const T& value) {
    text_.append(ToJson(Value(key))).append(":");
    Write(value);
    text_ += ',';
  }

  template <class List>
  void WriteList(const List& items) {
    longest_list_ = std::max(longest_list_, items.size());
    Begin("[");
    for (const auto& item : items) {
      Write(item);
      text_ += ',';
    }
    End(']');
  }

  template <class T>
  void WriteStruct(const T& object) {
    const T defaults{};
    Begin("{");
    VisitFields(Tag<T>(), [&](std::string_view key, auto member) {
      if (object.*member != defaults.*member) WriteMember(key, object.*member);
    });
    End('}');
  }

  std::string text_;
  size_t values_ = 0;
  size_t longest_list_ = 0;
};

// Each Read tells whether the value has the target's type and is within the limits. Unknown keys are ignored.
class SectionReader {
 public:
  // The innermost field that could not be read.
  std::string_view bad_field() const { return bad_field_; }

  static bool Read(const Value& value, bool& truth);
  static bool Read(const Value& value, std::string& text);
  static bool Read(const Value& value, CpuSet& cpus);
  static bool Read(const Value& value, StringSet& texts);

  template <class T>
  bool Read(const Value& value, std::optional<T>& target) {
    T read{};
    if (!Read(value, read)) return false;
    target = std::move(read);
    return true;
  }

  template <class T>
  bool Read(const Value& value, std::vector<T>& items) {
    if (!value.is_list() || value.items().size() > kMaxListLength) return false;
    items.resize(value.items().size());
    return ReadItems(value, items);
  }

  template <class T, size_t kSize>
  bool Read(const Value& value, std::array<T, kSize>& items) {
    return value.items().size() == kSize && ReadItems(value, items);
  }

  template <class T>
  bool Read(const Value& value, std::map<std::string, T, std::less<>>& members) {
    const auto read = [&](const Value::Member& member) { return Read(member.value, members[member.key]); };
    return value.is_map() && std::ranges::all_of(value.members(), read);
  }

  template <class T>
  bool Read(const Value& value, T& target) {
    if constexpr (std::is_enum_v<T>) {
      const auto names = EnumNames(Tag<T>());
      const auto index = std::ranges::find(names, value.text()) - names.begin();
      if (index < std::ssize(names)) target = static_cast<T>(index);
      return index < std::ssize(names);
    } else if constexpr (std::integral<T>) {
      const std::optional<T> number = ParseInteger<T>(value.text());
      target = number.value_or(0);
      return number.has_value();
    } else {
      return ReadStruct(value, target);
    }
  }

 private:
  template <class List>
  bool ReadItems(const Value& list, List& items) {
    for (size_t i = 0; i < items.size(); ++i) {
      if (!Read(list.items()[i], items[i])) return false;
    }
    return true;
  }

  template <class T>
  bool ReadStruct(const Value& value, T& object) {
    bool whole = value.is_map();
    VisitFields(Tag<T>(), [&](std::string_view key, auto member) {
      const Value& field = value[key];
      if (!whole || field.is_null() || Read(field, object.*member)) return;
      whole = false;
      if (bad_field_.empty()) bad_field_ = key;
    });
    return whole;
  }

  std::string_view bad_field_;
};

// Nothing if it is too large.
template <class T>
std::optional<std::string> PackSection(const T& content) {
  SectionWriter writer;
  writer.Write(content);
  return writer.Pack();
}

// Nothing if there is no such section.
template <class T>
Result<std::optional<T>> UnpackSection(const StringMap& sections, std::string_view name) {
  const auto packed = sections.find(name);
  if (packed == sections.end()) return std::optional<T>();
  const Result<Value> document = UnpackJson(packed->second);
  if (!document) return Invalid("section {}: {}", name, document.error().message);
  SectionReader reader;
  std::optional<T> content;
  if (reader.Read(*document, content)) return content;
  const std::string_view part = reader.bad_field().empty() ? "its content" : reader.bad_field();
  return Invalid("section {}: {} has the wrong type or is over a limit", name, part);
}

}  // namespace assay::stored
