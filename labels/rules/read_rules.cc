#include "labels/rules/read_rules.h"

#include <algorithm>

#include "labels/rules/matcher_reader.h"

namespace assay {
namespace {

// What the parts of a rule take in memory, rounded up.
constexpr size_t kBytesPerRule = 512;
constexpr size_t kBytesPerValue = 128;
constexpr size_t kBytesPerTemplateWord = 200;
constexpr size_t kBytesPerPatternInstruction = 24;

constexpr size_t kMaxWarningsInSet = 100;

size_t SizeOfValues(const Value& value) {
  size_t bytes = kBytesPerValue + value.text().size();
  for (const Value& item : value.items()) bytes += SizeOfValues(item);
  for (const auto& [key, member] : value.members()) bytes += key.size() + SizeOfValues(member);
  return bytes;
}

// Without its patterns, whose size shows only once they are compiled.
size_t SizeBeforeReading(const Field& rule) {
  const auto starts_word = [](char c) { return std::string_view(" \t\n{(|.").find(c) != std::string_view::npos; };
  size_t bytes = kBytesPerRule + kBytesPerValue;
  // A key without a value takes nothing, and the API server drops it.
  for (const auto& [key, member] : rule.value().members()) {
    if (!member.is_null()) bytes += key.size() + SizeOfValues(member);
  }
  for (const std::string_view key : {"labelsTemplate", "varsTemplate"}) {
    const auto words = std::ranges::count_if(MemberInAnyCase(rule, key).value().text(), starts_word);
    bytes += kBytesPerTemplateWord * static_cast<size_t>(words);
  }
  return bytes;
}

Status ReadTemplate(const Field& field, std::optional<templates::Template>& target) {
  std::string source;
  ASSAY_TRY(field.Read(source));
  if (source.empty()) return {};
  auto parsed = templates::Template::Parse(source);
  if (!parsed) return field.Reject(parsed.error().message);
  target = std::move(*parsed);
  return {};
}

Status ReadTaints(const Field& list, std::vector<RuleTaint>& taints) {
  ASSAY_ASSIGN(const auto items, list.Items());
  for (const Field& item : items) {
    ASSAY_TRY(item.AllowKeys({"key", "value", "effect", "timeAdded"}));
    ASSAY_TRY(item["key"].Require());
    ASSAY_TRY(item["effect"].Require());
    RuleTaint& taint = taints.emplace_back();
    ASSAY_TRY(item["key"].Read(taint.key));
    ASSAY_TRY(item["value"].Read(taint.value));
    ASSAY_TRY(item["effect"].Read(taint.effect));
  }
  return {};
}

Status CheckRuleKeys(const Field& field, MatcherReader& reader) {
  switch (reader.dialect()) {
    case RuleDialect::kObject:
      return reader.CheckKeys(field, {"name", "labels", "labelsTemplate", "vars", "varsTemplate", "matchFeatures",
                                      "matchAny", "annotations", "extendedResources", "taints"});
    case RuleDialect::kGroup:
      return reader.CheckKeys(field, {"name", "vars", "varsTemplate", "matchFeatures", "matchAny"});
    case RuleDialect::kList:
      return reader.CheckKeys(field, {"name", "labels", "labelsTemplate", "vars", "varsTemplate", "matchFeatures",
                                      "matchAny", "matchOn", "value", "annotations", "extendedResources", "taints"});
    default:
      return reader.CheckKeys(field, {"name", "labels", "labelsTemplate", "vars", "varsTemplate", "matchFeatures",
                                      "matchAny", "matchOn", "value"});
  }
}

// A rule of the old form has one label, which is named after it.
Status ReadLegacyLabel(const Field& field, Rule& rule) {
  if (!MemberInAnyCase(field, "matchOn").present()) return {};
  ASSAY_TRY(MemberInAnyCase(field, "name").Require());
  std::string value = "true";
  ASSAY_TRY(MemberInAnyCase(field, "value").Read(value));
  rule.labels.emplace(Cut(rule.name, '/') ? rule.name : "custom-" + rule.name, value);
  return {};
}

Status ReadConditions(const Field& field, MatcherReader& reader, Rule& rule) {
  const Field match_any = MemberInAnyCase(field, "matchAny");
  const Field match_on = MemberInAnyCase(field, "matchOn");
  if (match_any.present() && match_on.present()) return match_on.Reject("cannot be used together with matchAny");
  ASSAY_ASSIGN(rule.match_any, match_on.present() ? reader.ReadMatchOn(match_on) : reader.ReadMatchAny(match_any));
  ASSAY_ASSIGN(rule.match_features, reader.ReadTerms(MemberInAnyCase(field, "matchFeatures")));
  return {};
}

// Fills in as much as it can before an error, since even an invalid rule's name and keys are of use.
Status FillRule(const Field& field, MatcherReader& reader, Rule& rule) {
  const auto member = [&field](std::string_view key) { return MemberInAnyCase(field, key); };
  rule.outputs_known = false;
  ASSAY_TRY(member("name").Read(rule.name));
  ASSAY_TRY(CheckRuleKeys(field, reader));
  if (reader.is_strict()) ASSAY_TRY(member("name").Require());
  ASSAY_TRY(member("labels").Read(rule.labels));
  ASSAY_TRY(ReadLegacyLabel(field, rule));
  ASSAY_TRY(member("vars").Read(rule.vars));
  ASSAY_TRY(ReadTemplate(member("labelsTemplate"), rule.labels_template));
  ASSAY_TRY(ReadTemplate(member("varsTemplate"), rule.vars_template));
  rule.outputs_known = true;
  if (reader.dialect() != RuleDialect::kWorker) {
    ASSAY_TRY(member("annotations").Read(rule.annotations));
    ASSAY_TRY(member("extendedResources").Read(rule.resources));
    ASSAY_TRY(ReadTaints(member("taints"), rule.taints));
  }
  return ReadConditions(field, reader, rule);
}

Status FillSet(const Field& list, RuleDialect dialect, RuleSet& set) {
  if (list.value().items().size() > kMaxRulesInSet) {
    return list.Reject(fmt::format("more than the limit of {} rules; split them up", kMaxRulesInSet));
  }
  ASSAY_ASSIGN(const auto items, list.Items());
  MatcherReader reader(dialect);
  std::set<Origin> origins;
  size_t total = 0;
  set.rules.reserve(items.size());
  for (const Field& item : items) {
    Rule& rule = set.rules.emplace_back();
    rule.size = SizeBeforeReading(item);
    if (total + rule.size > kMaxRuleBytes) {
      set = {.kind = set.kind, .name = set.name};
      return list.Reject(
          fmt::format("these rules would take more than the limit of {} bytes of memory; shorten them", kMaxRuleBytes));
    }
    const size_t pattern_budget = reader.pattern_budget();
    const Status filled = FillRule(item, reader, rule);
    rule.size += kBytesPerPatternInstruction * (pattern_budget - reader.pattern_budget());
    total += rule.size;
    rule.error = reader.TakeFault();
    if (rule.error) rule.state = Rule::State::kFlawed;
    if (!filled) {
      rule.state = Rule::State::kInvalid;
      rule.error = filled.error();
    }
    const std::string named = set.origin().Child(OriginPart(rule.name)).text();
    rule.origin = rule.name.empty() ? fmt::format("{}#{}", named, set.rules.size()) : named;
    for (int n = 2; origins.contains(rule.origin); ++n) rule.origin = fmt::format("{}#{}", named, n);
    origins.insert(rule.origin);
    for (std::string& warning : reader.TakeWarnings()) {
      if (set.warnings.size() < kMaxWarningsInSet) set.warnings.push_back({rule.origin.text(), std::move(warning)});
    }
  }
  return {};
}

Status FillObject(const Field& object, RuleSet& set) {
  ASSAY_TRY(object["metadata"]["name"].Require());
  ASSAY_TRY(object["metadata"]["name"].Read(set.name));
  ASSAY_TRY(object["spec"].AllowKeys({"rules"}));
  // The key with nothing after it is an empty list.
  if (!object["spec"].value().Has("rules")) ASSAY_TRY(object["spec"]["rules"].Require());
  return FillSet(object["spec"]["rules"], RuleDialect::kObject, set);
}

RuleSet ReadCustom(const Field& list, std::string_view name, RuleDialect dialect) {
  RuleSet set{.kind = RuleSet::Kind::kCustom, .name = std::string(name)};
  if (const Status filled = FillSet(list, dialect, set); !filled) set.error = filled.error();
  return set;
}

}  // namespace

RuleSet ReadRuleObject(const Field& object) {
  RuleSet set;
  if (const Status filled = FillObject(object, set); !filled) set.error = filled.error();
  return set;
}

RuleSet ReadGroupRules(const Field& list, std::string_view name) {
  RuleSet set{.name = std::string(name)};
  if (const Status filled = FillSet(list, RuleDialect::kGroup, set); !filled) set.error = filled.error();
  return set;
}

RuleSet ReadRuleList(const Field& list, std::string_view name) { return ReadCustom(list, name, RuleDialect::kList); }

RuleSet ReadWorkerRules(const Field& worker_config) {
  return ReadCustom(MemberInAnyCase(MemberInAnyCase(worker_config, "sources"), "custom"), "config",
                    RuleDialect::kWorker);
}

}  // namespace assay
