#include "cli/rule_report.h"

#include <algorithm>
#include <array>

#include "lib/base/short_list.h"
#include "lib/base/yaml.h"

namespace assay::cli {
namespace {

using Outcome = RuleTrace::Outcome;

// A vendor's rule can have a matchAny entry for each of its products.
constexpr size_t kTermsShown = 10;

struct OutcomeNames {
  std::string_view text;
  std::string_view json;
  std::string_view on_nodes;
};

OutcomeNames NamesOf(Outcome outcome) {
  constexpr auto kNames = std::to_array<OutcomeNames>({{"matches", "matched", "matches"},
                                                       {"does not match", "notMatched", "does not match"},
                                                       {"is undecided", "undecided", "is unknown on"},
                                                       {"fails", "failed", "fails on"}});
  return kNames[static_cast<size_t>(outcome)];
}

// Reads what FeaturesWithUnknowns has added, and gives the rest of the document.
Result<Value> TakeUnknowns(const Field& document, Features& features) {
  std::vector<std::string> names;
  ASSAY_TRY(document["unknown"].Read(names));
  features.unknown.insert(names.begin(), names.end());
  ASSAY_ASSIGN(const auto partial, document["knownElements"].Members());
  for (const auto& [feature, elements] : partial) {
    names.clear();
    ASSAY_TRY(elements.Read(names));
    features.known_elements[feature].insert(names.begin(), names.end());
  }
  std::vector<Value::Member> rest = document.value().members();
  std::erase_if(rest, [](const Value::Member& it) { return it.key == "unknown" || it.key == "knownElements"; });
  return Value::Map(std::move(rest));
}

Status AddFeatures(const Field& document, Features& features) {
  const std::string& kind = document["kind"].value().text();
  if (kind == "List" || kind == "NodeFeatureList") {
    ASSAY_ASSIGN(const auto items, document["items"].Items());
    for (const Field& item : items) ASSAY_TRY(AddFeatures(item, features));
    return {};
  }
  if (!kind.empty() && kind != "NodeFeature") {
    return document["kind"].Reject(
        fmt::format("expected a NodeFeature or the output of `assay features -o json`, found {}", Quoted(kind)));
  }
  ASSAY_ASSIGN(Features more, ReadFeatures(document["spec"].present() ? document["spec"]["features"] : document));
  features.Merge(std::move(more));
  return {};
}

// A line for each, indented.
std::string ReasonsText(const RuleTrace& rule) {
  std::string text;
  if (rule.error) text += fmt::format("  {}\n", Printable(rule.error->message));
  const size_t shown = ItemsToShow(rule.terms.size(), kTermsShown);
  for (size_t i = 0; i < shown; ++i) {
    text += fmt::format("  {} ({}): {}\n", rule.terms[i].place, rule.terms[i].feature, Printable(rule.terms[i].reason));
  }
  if (shown < rule.terms.size()) {
    text += fmt::format("  and {} more, which --no-truncate lists\n", rule.terms.size() - shown);
  }
  return text;
}

RuleTaint TaintOf(std::string_view identity, const Entry& entry) {
  const auto [key, effect] = Cut(identity, ':').value_or(std::pair(identity, std::string_view()));
  return {std::string(key), entry.value, std::string(effect)};
}

constexpr auto kOutputSections =
    std::to_array<std::pair<KeyKind, std::string_view>>({{KeyKind::kLabel, "Labels"},
                                                         {KeyKind::kAnnotation, "Annotations"},
                                                         {KeyKind::kTaint, "Taints"},
                                                         {KeyKind::kResource, "Extended resources"}});

std::vector<std::string> OutputLines(const Desired& desired, KeyKind kind) {
  std::vector<std::string> lines;
  for (const auto& [key, entry] : desired.Of(kind)) {
    if (kind == KeyKind::kTaint) {
      const RuleTaint taint = TaintOf(key, entry);
      lines.push_back(Printable(taint.key + (taint.value.empty() ? "" : "=") + taint.value + ":" + taint.effect));
    } else {
      lines.push_back(Printable(key + "=" + entry.value));
    }
  }
  return lines;
}

}  // namespace

std::string RuleTraceText(std::string_view name, const RuleTrace& rule) {
  return fmt::format("{} {}\n{}", name, NamesOf(rule.outcome).text, ReasonsText(rule));
}

Value RuleTraceValue(std::vector<Value::Member> identity, const RuleTrace& rule) {
  Value value = Value::Map(std::move(identity));
  value.At("result") = NamesOf(rule.outcome).json;
  Value& terms = value.At("terms") = Value::List();
  for (const TermTrace& term : rule.terms) {
    terms.Append(Value::Map({{"place", term.place}, {"feature", term.feature}, {"reason", term.reason}}));
  }
  if (rule.error) value.At("error") = rule.error->message;
  return value;
}

Result<Features> ReadFeatureFile(const std::string& path) {
  ASSAY_ASSIGN(const auto documents, ReadYamlFile(path));
  if (documents.empty()) return Invalid("{}: is empty; `assay features -o json` writes such a file", path);
  Features features;
  for (const Value& document : documents) {
    if (!document.Has("unknown") && !document.Has("knownElements")) {
      ASSAY_TRY(AddFeatures(Field(document, path), features));
      continue;
    }
    ASSAY_ASSIGN(const Value rest, TakeUnknowns(Field(document, path), features));
    ASSAY_TRY(AddFeatures(Field(rest, path), features));
  }
  return features;
}

Value FeaturesWithUnknowns(const Features& features) {
  const auto list = [](const StringSet& names) { return std::vector<std::string>(names.begin(), names.end()); };
  std::vector<Value::Member> partial;
  partial.reserve(features.known_elements.size());
  for (const auto& [feature, elements] : features.known_elements) partial.push_back({feature, list(elements)});
  Value document = ToValue(features);
  document.At("unknown") = list(features.unknown);
  document.At("knownElements") = Value::Map(std::move(partial));
  return document;
}

std::string RuleReportText(const Evaluation& evaluation) {
  std::string text = evaluation.trace.empty() ? "There are no rules.\n" : "";
  for (const RuleTrace& rule : evaluation.trace) text += RuleTraceText(rule.origin.text(), rule);
  std::string outputs;
  for (const auto& [kind, title] : kOutputSections) {
    const std::vector<std::string> lines = OutputLines(evaluation.desired, kind);
    if (!lines.empty()) outputs += fmt::format("\n{}:\n  {}\n", title, Join(lines, "\n  "));
  }
  return text + (outputs.empty() ? "\nNothing would be published.\n" : outputs);
}

Value RuleReportValue(const Evaluation& evaluation) {
  const Desired& desired = evaluation.desired;
  Value taints = Value::List();
  for (const auto& [identity, entry] : desired.taints) {
    const RuleTaint taint = TaintOf(identity, entry);
    taints.Append(Value::Map({{"key", taint.key}, {"value", taint.value}, {"effect", taint.effect}}));
  }
  Value rules = Value::List();
  for (const RuleTrace& rule : evaluation.trace) rules.Append(RuleTraceValue({{"origin", rule.origin.text()}}, rule));
  Value problems = Value::List();
  for (const Problem& problem : desired.problems) {
    problems.Append(Value::Map({{"origin", problem.origin}, {"message", problem.message}}));
  }
  return Value::Map({{"labels", ValuesOf(desired.labels)},
                     {"annotations", ValuesOf(desired.annotations)},
                     {"taints", taints},
                     {"extendedResources", ValuesOf(desired.resources)},
                     {"rules", rules},
                     {"problems", problems}});
}

void FleetRuleReport::Add(const std::string& node, const Evaluation& evaluation) {
  for (const RuleTrace& rule : evaluation.trace) {
    const auto [position, is_new] = positions_.try_emplace(rule.origin.text(), rules_.size());
    if (is_new) rules_.push_back({rule.origin.text()});
    rules_[position->second].nodes[rule.outcome].Add(ReasonsText(rule), node);
  }
  for (size_t i = 0; i < kOutputSections.size(); ++i) {
    for (std::string& line : OutputLines(evaluation.desired, kOutputSections[i].first))
      outputs_[i].Add(std::move(line), node);
  }
}

std::string FleetRuleReport::TakeText() {
  std::string text;
  for (RuleOutcomes& rule : rules_) {
    text += rule.origin + "\n";
    for (auto& [outcome, groups] : rule.nodes) {
      for (const auto& [reasons, nodes] : groups.Take()) {
        text += fmt::format("  {} {}\n", NamesOf(outcome).on_nodes, DescribeNodes(nodes));
        for (const std::string_view reason : Lines(reasons)) text += fmt::format("  {}\n", reason);
      }
    }
  }
  for (auto& [section, lines] : outputs_) {
    text += fmt::format("\n{}:\n", kOutputSections.at(section).second);
    for (const auto& [line, nodes] : lines.Take()) text += fmt::format("  {} on {}\n", line, DescribeNodes(nodes));
  }
  return text;
}

}  // namespace assay::cli
