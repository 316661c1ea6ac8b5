#include "labels/rules/rule_file.h"

#include <algorithm>

#include "labels/rules/matcher_reader.h"
#include "labels/rules/read_rules.h"
#include "lib/base/file.h"
#include "lib/base/yaml.h"

namespace assay {
namespace {

constexpr size_t kMaxDocuments = 2000;

bool IsNfdGroup(std::string_view api_version) {
  return api_version.empty() || api_version.starts_with("nfd.k8s-sigs.io/") ||
         api_version.starts_with("nfd.openshift.io/");
}

// A later object replaces one of the same name, as it would in a cluster.
void AddSet(RuleSet set, const Field& document, RuleFile& file) {
  const auto earlier = std::ranges::find_if(
      file.sets, [&set](const RuleSet& other) { return other.kind == set.kind && other.name == set.name; });
  if (earlier == file.sets.end() || set.name.empty()) {
    file.sets.push_back(std::move(set));
    return;
  }
  file.skipped.push_back(fmt::format("{}: replaces the earlier {}", document.Where(), set.origin().text()));
  *earlier = std::move(set);
}

std::string NextListName(const RuleFile& file, std::string_view path) {
  const auto lists = std::ranges::count(file.sets, RuleSet::Kind::kCustom, &RuleSet::kind);
  return lists == 0 ? std::string(BaseName(path)) : fmt::format("{}#{}", BaseName(path), lists + 1);
}

// The CRD's schema has only strings below `spec`. Null if all are.
const Value* FindUnquotedScalar(const Value& value) {
  if (value.is_scalar()) return value.kind() == Value::Kind::kString ? nullptr : &value;
  for (const Value& item : value.items()) {
    if (const Value* found = FindUnquotedScalar(item)) return found;
  }
  for (const Value::Member& member : value.members()) {
    if (const Value* found = FindUnquotedScalar(member.value)) return found;
  }
  return nullptr;
}

// Items of a NodeFeatureRuleList need not repeat their kind.
void AddDocument(const Field& document, std::string_view path, std::string_view implied_kind, RuleFile& file) {
  if (file.sets.size() + file.skipped.size() > kMaxDocuments || file.Size() > kMaxRuleBytes) return;
  const Value& value = document.value();
  const std::string_view kind = value.Has("kind") ? std::string_view(value["kind"].text()) : implied_kind;
  const bool ours = IsNfdGroup(value["apiVersion"].text());
  if (value.is_list()) {
    AddSet(ReadRuleList(document, NextListName(file, path)), document, file);
  } else if (ours && kind == "NodeFeatureRule") {
    AddSet(ReadRuleObject(document), document, file);
    if (const Value* scalar = FindUnquotedScalar(value["spec"])) {
      file.refused_in_cluster.push_back(
          fmt::format("{}:{}: the API server refuses {} without quotes", path, scalar->line(), Quoted(scalar->text())));
    }
  } else if (ours && kind == "NodeFeature") {
    file.node_features.push_back(ReadNodeFeature(document));
  } else if (kind.ends_with("List") && value.Has("items")) {
    for (const Field& item : document["items"].Items().value_or(std::vector<Field>())) {
      AddDocument(item, path, kind.substr(0, kind.size() - 4), file);
    }
  } else if (kind.empty() &&
             (MemberInAnyCase(document, "sources").present() || MemberInAnyCase(document, "core").present())) {
    AddSet(ReadWorkerRules(document), document, file);
  } else if (kind.empty()) {
    file.skipped.push_back(fmt::format(
        "{}: skipped: expected a NodeFeatureRule, a list of rules or a worker configuration", document.Where()));
  } else {
    file.skipped.push_back(fmt::format("{}: skipped: kind {} of {} is not supported", document.Where(), Quoted(kind),
                                       Quoted(value["apiVersion"].text())));
  }
}

}  // namespace

size_t RuleFile::Size() const {
  size_t bytes = 0;
  for (const RuleSet& set : sets) bytes += set.Size();
  return bytes;
}

Result<RuleFile> ParseRuleFile(std::string_view text, const std::string& path) {
  ASSAY_ASSIGN(const auto documents, ParseYaml11(text, path, kUserFileLimits));
  RuleFile file;
  for (const Value& document : documents) {
    AddDocument(Field(document, path), path, "", file);
  }
  if (file.sets.size() + file.skipped.size() > kMaxDocuments) {
    return Invalid("{}: more than the limit of {} objects", path, kMaxDocuments);
  }
  if (file.Size() > kMaxRuleBytes) {
    return Invalid("{}: its rules would take more than the limit of {} bytes of memory", path, kMaxRuleBytes);
  }
  return file;
}

}  // namespace assay
