#include "lib/base/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace assay {
namespace {

using Json = nlohmann::json;

class JsonTreeBuilder final : public Json::json_sax_t {
 public:
  explicit JsonTreeBuilder(const DocumentLimits& limits) : limits_(limits) {}

  Value TakeRoot() { return std::move(root_); }
  const std::string& error() const { return error_; }

  bool null() override { return Add(Value()); }
  bool boolean(bool truth) override { return Add(truth); }
  bool number_integer(number_integer_t number) override { return Add(number); }
  bool number_unsigned(number_unsigned_t number) override { return Add(number); }
  bool number_float(number_float_t /*number*/, const string_t& text) override {
    return Add(Value::Scalar(Value::Kind::kNumber, text, false));
  }
  bool string(string_t& text) override { return Add(text); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(size_t /*size*/) override { return Open(); }
  bool start_array(size_t /*size*/) override { return Open(); }
  bool key(string_t& name) override {
    open_.back().members.push_back({name, Value()});
    return true;
  }
  bool end_object() override { return Close(Value::Map(std::move(open_.back().members))); }
  bool end_array() override { return Close(Value::List(std::move(open_.back().items))); }
  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*cause*/) override {
    // The library's own message quotes the input, which may be a credential.
    error_ = fmt::format("not valid JSON at byte {}", position);
    return false;
  }

 private:
  struct Container {
    std::vector<Value> items;
    std::vector<Value::Member> members;
  };

  bool Open() {
    open_.emplace_back();
    if (open_.size() > limits_.depth) error_ = fmt::format("nested deeper than the limit of {} levels", limits_.depth);
    return error_.empty();
  }

  bool Close(Value container) {
    open_.pop_back();
    return Add(std::move(container));
  }

  bool Add(Value value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.back().members.empty()) {
      open_.back().items.push_back(std::move(value));
    } else {
      open_.back().members.back().value = std::move(value);
    }
    if (++values_ > limits_.values) error_ = fmt::format("more than the limit of {} values", limits_.values);
    return error_.empty();
  }

  DocumentLimits limits_;
  std::vector<Container> open_;
  Value root_;
  size_t values_ = 0;
  std::string error_;
};

void WriteString(const std::string& text, std::string& out) {
  // Most texts need no escapes, and the library sets up a serializer for each.
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
    out.append(1, '"').append(text).append(1, '"');
    return;
  }
  out += Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

// `depth` is nothing for compact output.
void Write(const Value& value, std::optional<size_t> depth, std::string& out) {
  if (value.is_null()) {
    out += "null";
    return;
  }
  if (value.is_scalar()) {
    // YAML has number forms that JSON lacks, such as 0200.
    const bool bare = value.kind() != Value::Kind::kString && (!value.plain() || Json::accept(value.text()));
    if (bare) {
      out += value.text();
    } else {
      WriteString(value.text(), out);
    }
    return;
  }
  const auto inner = depth ? std::optional(*depth + 1) : std::nullopt;
  const auto break_line = [&out](std::optional<size_t> level) {
    if (level) out.append("\n").append(2 * *level, ' ');
  };
  out += value.is_list() ? '[' : '{';
  const size_t count = value.is_list() ? value.items().size() : value.members().size();
  for (size_t i = 0; i < count; ++i) {
    if (i > 0) out += ',';
    break_line(inner);
    if (value.is_map()) {
      WriteString(value.members()[i].key, out);
      out += depth ? ": " : ":";
    }
    Write(value.is_list() ? value.items()[i] : value.members()[i].value, inner, out);
  }
  if (count > 0) break_line(depth);
  out += value.is_list() ? ']' : '}';
}

}  // namespace

Result<Value> ParseJson(std::string_view text, std::string_view origin, const DocumentLimits& limits) {
  if (text.size() > limits.bytes) return Invalid("{}: larger than the limit of {} bytes", origin, limits.bytes);
  JsonTreeBuilder builder(limits);
  if (!Json::sax_parse(text, &builder)) return Invalid("{}: {}", origin, builder.error());
  return builder.TakeRoot();
}

std::string ToJson(const Value& value) {
  std::string out;
  Write(value, std::nullopt, out);
  return out;
}

std::string ToPrettyJson(const Value& value) {
  std::string out;
  Write(value, 0, out);
  return out + '\n';
}

}  // namespace assay
