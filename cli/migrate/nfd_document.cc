#include "cli/migrate/nfd_document.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "labels/rules/rule_file.h"
#include "lib/base/yaml.h"

namespace assay::cli::migrate {
namespace {

// Go's reader takes plain text for a number where YAML 1.1 does, and spells it anew for a field that wants text.
std::string RespellAsGo(const std::string& text) {
  const bool is_negative = text.starts_with('-');
  std::string digits = text.substr(is_negative || text.starts_with('+') ? 1 : 0);
  if (digits.empty() || digits.find_first_of("0123456789.") != 0) return text;
  std::erase(digits, '_');
  const std::string sign = is_negative ? "-" : "";
  std::optional<uint64_t> whole = ParseInteger<uint64_t>(digits, digits.starts_with('0') ? 8 : 10);
  for (const auto& [prefix, base] : {std::pair("0x", 16), std::pair("0o", 8), std::pair("0b", 2)}) {
    if (Lower(digits).starts_with(prefix)) whole = ParseInteger<uint64_t>(std::string_view(digits).substr(2), base);
  }
  if (whole) return sign + std::to_string(*whole);
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size() || !std::isfinite(number)) return text;
  return fmt::format("{}{}", sign, number);
}

Value AsNfdReadsIt(const Value& value, const std::string& source, Notes& notes) {
  Value read = value;
  if (value.is_list()) {
    read = Value::List();
    for (const Value& item : value.items()) read.Append(AsNfdReadsIt(item, source, notes));
  } else if (value.is_map()) {
    std::vector<Value::Member> members;
    members.reserve(value.members().size());
    for (const auto& [key, member] : value.members()) members.push_back({key, AsNfdReadsIt(member, source, notes)});
    read = Value::Map(std::move(members));
  } else if (value.kind() == Value::Kind::kNumber || value.kind() == Value::Kind::kString) {
    read = value.plain() ? RespellAsGo(value.text()) : value.text();
    if (read.text() != value.text()) {
      notes.push_back(
          fmt::format("{0}:{1}: {2} has no quotes, so NFD reads it as {3}, and the values keep that. Write "
                      "\"{2}\" there if that was meant.",
                      source, value.line(), value.text(), read.text()));
    }
  }
  read.set_line(value.line());
  return read;
}

Result<MountedFile> FindConfigFile(const Component& component, ContainerView& view, const StandInFile& stand_in) {
  if (stand_in.path) {
    ASSAY_ASSIGN(std::string text, ReadFile(*stand_in.path, kUserFileLimits.bytes));
    return MountedFile{*stand_in.path, std::move(text)};
  }
  const std::string usual = fmt::format("{}/{}.conf", kNfdFolder, NameOf(component.program));
  const std::string path = component.flags.Text("config").value_or(usual);
  if (path.empty()) return MountedFile();
  ASSAY_ASSIGN(PathContent content, view.Look(path));
  std::string place;
  if (!content.host_paths.empty()) place = "on each host, as " + content.host_paths.begin()->second;
  if (!content.hidden_volumes.empty()) place = "in the volume " + *content.hidden_volumes.begin();
  // NFD's image has only comments at the usual path.
  if (!content.is_mounted && path != usual) place = "in the image";
  if (place.empty()) return std::move(content.files[""]);
  const std::string fix =
      stand_in.flag.empty()
          ? "mount it from a ConfigMap"
          : fmt::format("copy it here and give it with --{}, as an empty file if there is none", stand_in.flag);
  return Invalid("{} is {}, where it cannot be read from here; {}", path, place, fix);
}

}  // namespace

Result<NfdDocument> ParseNfdDocument(const MountedFile& file, Notes& notes) {
  ASSAY_ASSIGN(const std::vector<Value> documents, ParseYaml11(file.text, file.source, kUserFileLimits));
  if (documents.empty()) return NfdDocument{file.source};
  if (documents.size() > 1)
    notes.push_back(file.source + ": NFD reads only the first of its documents, and so do the values.");
  if (file.is_secret) notes.push_back(file.source + " goes into the values, and from there into a ConfigMap.");
  return NfdDocument{file.source, AsNfdReadsIt(documents.front(), file.source, notes)};
}

Result<ConfigDocuments> ReadConfigDocuments(const Component& component, ContainerView& view,
                                            const StandInFile& stand_in, Notes& notes) {
  ConfigDocuments documents;
  ASSAY_ASSIGN(const MountedFile file, FindConfigFile(component, view, stand_in));
  ASSAY_ASSIGN(documents.file, ParseNfdDocument(file, notes));
  ASSAY_ASSIGN(documents.options, ParseNfdDocument({"-options", component.flags.Text("options").value_or("")}, notes));
  return documents;
}

}  // namespace assay::cli::migrate
