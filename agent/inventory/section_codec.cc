#include "agent/inventory/section_codec.h"

#include "allocator/cores/core_map.h"
#include "lib/base/gzip.h"

namespace assay::stored {

std::optional<std::string> PackJson(std::string_view json) {
  if (json.size() > kSectionLimits.bytes) return std::nullopt;
  const auto packed = Gzip(json).map(EncodeBase64);
  if (!packed || packed->size() > kMaxPackedBytes) return std::nullopt;
  return *packed;
}

Result<Value> UnpackJson(std::string_view packed) {
  const auto bytes = DecodeBase64(packed);
  if (!bytes) return Invalid("is not base64");
  ASSAY_ASSIGN(const std::string json, Gunzip(*bytes, kSectionLimits.bytes));
  return ParseJson(json, "its JSON", kSectionLimits);
}

std::optional<std::string> SectionWriter::Pack() const {
  if (values_ > kSectionLimits.values || longest_list_ > kMaxListLength) return std::nullopt;
  return PackJson(text_);
}

void SectionWriter::Begin(std::string_view text) {
  ++values_;
  text_ += text;
}

void SectionWriter::End(char bracket) {
  if (text_.ends_with(',')) text_.pop_back();
  text_ += bracket;
}

bool SectionReader::Read(const Value& value, bool& truth) {
  truth = value.is_true();
  return value.kind() == Value::Kind::kBool;
}

bool SectionReader::Read(const Value& value, std::string& text) {
  text = value.text();
  return value.is_scalar();
}

// A set takes memory by its highest member.
bool SectionReader::Read(const Value& value, CpuSet& cpus) {
  static const CpuSet kPossibleCpus = *CpuSet::Parse(fmt::format("0-{}", kMaxCores - 1));
  auto parsed = CpuSet::Parse(value.text());
  if (!value.is_scalar() || !parsed || !kPossibleCpus.Contains(*parsed)) return false;
  cpus = *std::move(parsed);
  return true;
}

bool SectionReader::Read(const Value& value, StringSet& texts) {
  for (const Value& item : value.items()) texts.insert(item.text());
  return value.is_list();
}

}  // namespace assay::stored
