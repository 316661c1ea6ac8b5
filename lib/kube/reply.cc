#include "lib/kube/reply.h"

#include "lib/base/json.h"

namespace assay::kube {
namespace {

constexpr size_t kMaxValuesInPart = 4000;

// Tells a JSON text's own punctuation from that inside its strings.
class StringTracker {
 public:
  bool IsStructure(char c) {
    const bool outside = !quoted_;
    if (c == '"' && !escaped_) quoted_ = !quoted_;
    escaped_ = c == '\\' && !escaped_;
    return outside;
  }

 private:
  bool quoted_ = false;
  bool escaped_ = false;
};

std::string WithoutDeepValues(std::string_view json) {
  std::string kept;
  size_t depth = 0;
  StringTracker strings;
  for (const char c : json) {
    const bool structure = strings.IsStructure(c);
    const bool opens = structure && (c == '{' || c == '[');
    if (opens && depth == kReplyLimits.depth) kept += "null";
    if (opens) ++depth;
    if (depth <= kReplyLimits.depth) kept += c;
    if (structure && (c == '}' || c == ']') && depth > 0) --depth;
  }
  return kept;
}

// The innermost go first. The outermost `whole_levels` always stay.
std::string WithoutLargeValues(std::string_view json, size_t whole_levels) {
  struct Part {
    size_t start;
    size_t values;
  };
  std::string kept;
  std::vector<Part> open;
  StringTracker strings;
  for (const char c : json) {
    kept += c;
    if (!strings.IsStructure(c)) continue;
    if (c == '{' || c == '[') open.push_back({kept.size() - 1, 1});
    if (c == ',' && !open.empty()) ++open.back().values;
    if ((c != '}' && c != ']') || open.size() < 2) continue;
    const Part closed = open.back();
    open.pop_back();
    if (closed.values > kMaxValuesInPart && open.size() >= whole_levels) {
      kept.resize(closed.start);
      kept += R"("a part of an object that is over the limit of size")";
    } else {
      open.back().values += closed.values;
    }
  }
  return kept;
}

}  // namespace

Result<Value> ParseReply(std::string_view text, std::string_view origin, size_t max_values) {
  DocumentLimits limits = kReplyLimits;
  limits.values = max_values;
  Result<Value> whole = ParseJson(text, origin, limits);
  if (whole) return whole;
  const std::string shallow = WithoutDeepValues(text);
  if (shallow == text) return whole;
  return ParseJson(shallow, origin, limits);
}

Result<Value> ParseObjectReply(std::string_view text, std::string_view origin, size_t max_values, size_t envelope) {
  Result<Value> whole = ParseReply(text, origin, max_values);
  if (whole) return whole;
  // The object, and its metadata, spec and status. Their schemas give them few members, so what is left is small.
  const std::string trimmed = WithoutLargeValues(WithoutDeepValues(text), envelope + 2);
  return ParseReply(trimmed, origin, 2 * max_values);
}

Error StatusError(int code, std::string_view message) {
  Error::Kind kind = Error::Kind::kUnavailable;
  if (code >= 400 && code < 500 && code != 408 && code != 429) kind = Error::Kind::kInvalid;
  if (code == 404) kind = Error::Kind::kNotFound;
  if (code == 409 || code == 410) kind = Error::Kind::kConflict;
  return {kind, fmt::format("{} (HTTP {})", Truncate(message, 1000), code)};
}

bool IsForbidden(const Error& error) { return error.message.ends_with("(HTTP 403)"); }

}  // namespace assay::kube
