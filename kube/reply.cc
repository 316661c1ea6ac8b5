#include "kube/reply.h"

#include "base/json.h"

namespace assay::kube {
namespace {

std::string WithoutDeepValues(std::string_view json) {
  std::string kept;
  size_t depth = 0;
  bool quoted = false;
  bool escaped = false;
  for (const char c : json) {
    const bool opens = !quoted && (c == '{' || c == '[');
    if (opens && depth == kReplyLimits.depth) kept += "null";
    if (opens) ++depth;
    if (depth <= kReplyLimits.depth) kept += c;
    if (!quoted && (c == '}' || c == ']') && depth > 0) --depth;
    if (c == '"' && !escaped) quoted = !quoted;
    escaped = c == '\\' && !escaped;
  }
  return kept;
}

}  // namespace

Result<Value> ParseReply(std::string_view text, std::string_view origin) {
  Result<Value> whole = ParseJson(text, origin, kReplyLimits);
  if (whole) return whole;
  const std::string shallow = WithoutDeepValues(text);
  if (shallow == text) return whole;
  return ParseJson(shallow, origin, kReplyLimits);
}

Error StatusError(int code, std::string_view message) {
  Error::Kind kind = Error::Kind::kUnavailable;
  if (code >= 400 && code < 500 && code != 408 && code != 429) kind = Error::Kind::kInvalid;
  if (code == 404) kind = Error::Kind::kNotFound;
  if (code == 409 || code == 410) kind = Error::Kind::kConflict;
  return {kind, fmt::format("{} (HTTP {})", Truncate(message, 1000), code)};
}

}  // namespace assay::kube
