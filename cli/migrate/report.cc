#include "cli/migrate/report.h"

#include <algorithm>
#include <ranges>

#include "cli/cluster.h"
#include "lib/base/yaml.h"

namespace assay::cli::migrate {
namespace {

constexpr size_t kUsualLines = 40;

// Adds lines that may hold anyone's text.
class Page {
 public:
  void Line(std::string_view line) { text_ += Printable(line) + "\n"; }
  void Heading(std::string_view heading) { text_ += fmt::format("\n{}\n", Printable(heading)); }
  // Each entry is one line or several.
  void List(const std::vector<std::vector<std::string>>& entries) {
    const size_t shown = ItemsToShow(entries.size(), kUsualLines);
    for (const std::vector<std::string>& entry : entries | std::views::take(shown)) {
      for (const std::string& line : entry) Line("  " + line);
    }
    if (shown < entries.size()) Line(fmt::format("  and {} more; --no-truncate shows all", entries.size() - shown));
  }
  std::string Take() && { return std::move(text_); }

 private:
  std::string text_;
};

std::string Counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string NameOfKey(const NodeKey& key) { return fmt::format("{} {}", KeyKindName(key.kind), key.name); }

void AddInstallation(const Installation& nfd, Page& page) {
  std::string source = nfd.operand ? "the NFD operator" : nfd.installer.Describe();
  if (nfd.parent_chart)
    source += fmt::format(", as a subchart of {} {}", nfd.parent_chart->name, nfd.parent_chart->version);
  page.Line("Found NFD, installed by " + source + ":");
  for (const Component& component : nfd.components) {
    page.Line(fmt::format("  {}: {} ({})", NameOf(component.program), component.Describe(), component.image()));
  }
}

std::string HeadingOfValues(const ValuesInUse& in_use) {
  switch (in_use.state) {
    case ValuesInUse::State::kNotWritten:
      return fmt::format("The chart's values, which --values {} writes:", in_use.path);
    case ValuesInUse::State::kWritten:
      return fmt::format("Wrote the chart's values to {}.", in_use.path);
    case ValuesInUse::State::kSameAsFile:
      return fmt::format("{} has the chart's values already.", in_use.path);
    case ValuesInUse::State::kFromFile:
      return fmt::format(
          "{} differs from what NFD's settings give. It is left alone, and the comparison is made with it; delete it "
          "to have it written anew.",
          in_use.path);
  }
  return "";
}

void AddValues(const ValuesInUse& in_use, Page& page) {
  page.Heading(HeadingOfValues(in_use));
  if (in_use.state != ValuesInUse::State::kNotWritten) return;
  const std::string yaml =
      in_use.may_be_secret ? "They are not shown, since some come from a Secret." : ToYaml(in_use.values);
  for (const std::string_view line : Lines(yaml)) page.Line(fmt::format("  {}", line));
}

std::string DescribeChange(const KeyChange& change) {
  const auto shown = [](const std::optional<std::string>& value) {
    return std::string(Truncate(value.value_or(""), 100));
  };
  const std::string start = fmt::format("{} {}", NameOf(change.outcome), NameOfKey(change.key));
  if (change.before && change.after)
    return fmt::format("{}: {} -> {}", start, shown(change.before), shown(change.after));
  return fmt::format("{}={}", start, shown(change.before ? change.before : change.after));
}

void AddComparison(const Comparison& comparison, Page& page) {
  page.Heading(fmt::format("Compared {} of NFD's on {}: {}.", Counted(comparison.compared_keys, "key"),
                           Counted(comparison.compared_nodes, "node"),
                           comparison.is_safe() ? "none would be lost or changed" : SummaryOfHarm(comparison)));
  std::vector<std::vector<std::string>> entries;
  for (const auto& [reason, unknown] : comparison.unknown) {
    std::vector<std::string> keys;
    std::ranges::transform(unknown.keys, std::back_inserter(keys), NameOfKey);
    entries.push_back({"unknown " + SomeOf(keys), fmt::format("  on {}: {}", DescribeNodes(unknown.nodes), reason)});
  }
  for (const auto& [change, nodes] : comparison.changes) {
    entries.push_back({DescribeChange(change), fmt::format("  on {}: {}", DescribeNodes(nodes), change.reason)});
  }
  page.List(entries);
  if (!comparison.new_nodes.empty()) {
    page.Line("  With no key of NFD's so far, these would get labels too: " + DescribeNodes(comparison.new_nodes));
  }
  if (!comparison.moved_nodes.empty())
    page.Line("  assay has already taken over " + DescribeNodes(comparison.moved_nodes));

  entries.clear();
  for (const auto& [message, nodes] : comparison.problems) entries.push_back({message, "  on " + DescribeNodes(nodes)});
  if (!entries.empty()) page.Heading("The daemons would report:");
  page.List(entries);
}

Value OrNull(const std::optional<std::string>& text) { return text ? Value(*text) : Value(); }

Value ChartValue(const std::optional<Chart>& chart) {
  return chart ? Value::Map({{"name", chart->name}, {"version", chart->version}}) : Value();
}

Value InstallationValue(const Installation& nfd) {
  Value components = Value::List();
  for (const Component& component : nfd.components) {
    components.Append(Value::Map({{"program", NameOf(component.program)},
                                  {"kind", component.kind},
                                  {"namespace", component.workload.in_namespace},
                                  {"name", component.workload.name},
                                  {"image", component.image()}}));
  }
  const Installer& installer = nfd.installer;
  return Value::Map(
      {{"installer", Value::Map({{"tool", nfd.operand ? "operator" : NameOf(installer.tool)},
                                 {"name", nfd.operand ? nfd.operand->name : installer.name},
                                 {"namespace", nfd.operand ? nfd.in_namespace() : installer.in_namespace}})},
       {"chart", ChartValue(nfd.chart)},
       {"parentChart", ChartValue(nfd.parent_chart)},
       {"components", std::move(components)}});
}

void AddComparisonValues(const Comparison& comparison, Value& document) {
  document.At("compared") = Value::Map({{"nodes", comparison.compared_nodes}, {"keys", comparison.compared_keys}});
  document.At("newNodes") = comparison.new_nodes;
  document.At("movedNodes") = comparison.moved_nodes;
  for (const char* list : {"changes", "unknown", "problems"}) document.At(list) = Value::List();
  for (const auto& [change, nodes] : comparison.changes) {
    document.At("changes").Append(Value::Map({{"outcome", NameOf(change.outcome)},
                                              {"kind", KeyKindName(change.key.kind)},
                                              {"key", change.key.name},
                                              {"before", OrNull(change.before)},
                                              {"after", OrNull(change.after)},
                                              {"reason", change.reason},
                                              {"nodes", nodes}}));
  }
  for (const auto& [reason, unknown] : comparison.unknown) {
    Value keys = Value::List();
    for (const NodeKey& key : unknown.keys)
      keys.Append(Value::Map({{"kind", KeyKindName(key.kind)}, {"key", key.name}}));
    document.At("unknown").Append(
        Value::Map({{"reason", reason}, {"keys", std::move(keys)}, {"nodes", unknown.nodes}}));
  }
  for (const auto& [message, nodes] : comparison.problems) {
    document.At("problems").Append(Value::Map({{"message", message}, {"nodes", nodes}}));
  }
}

}  // namespace

std::string SummaryOfHarm(const Comparison& comparison) {
  std::map<Outcome, std::set<NodeKey>> by_outcome;
  for (const auto& [change, nodes] : comparison.changes) {
    if (change.is_harmful()) by_outcome[change.outcome].insert(change.key);
  }
  std::vector<std::string> parts;
  parts.reserve(by_outcome.size() + 1);
  for (const auto& [outcome, keys] : by_outcome) {
    parts.push_back(fmt::format("{} would be {}", Counted(keys.size(), outcome == Outcome::kAdded ? "taint" : "key"),
                                NameOf(outcome)));
  }
  std::set<NodeKey> unknown_keys;
  for (const auto& [reason, unknown] : comparison.unknown)
    unknown_keys.insert(unknown.keys.begin(), unknown.keys.end());
  if (!unknown_keys.empty()) parts.push_back(Counted(unknown_keys.size(), "key") + " cannot be compared");
  return Join(parts, ", ");
}

std::string ToText(const Report& report) {
  Page page;
  AddInstallation(report.nfd, page);
  AddValues(report.values, page);
  std::vector<std::vector<std::string>> entries;
  for (const std::string& note : report.notes) entries.push_back({note});
  if (!entries.empty()) page.Heading("Notes:");
  page.List(entries);
  AddComparison(report.comparison, page);

  entries.clear();
  for (const Dependent& dependent : report.dependents) entries.push_back({dependent.what + ": " + dependent.note});
  if (!entries.empty()) page.Heading("What else uses NFD:");
  page.List(entries);

  page.Heading("Steps:");
  int number = 0;
  for (const Step& step : report.steps) {
    page.Line(fmt::format("  {}. {}", ++number, step.text));
    for (const std::string& command : step.commands) page.Line("       " + command);
  }
  return std::move(page).Take();
}

Value ToValue(const Report& report) {
  Value document = Value::Map({{"safe", report.comparison.is_safe()},
                               {"nfd", InstallationValue(report.nfd)},
                               {"values", report.values.may_be_secret ? Value() : report.values.values},
                               {"valuesAreFromFile", report.values.state == ValuesInUse::State::kFromFile},
                               {"notes", report.notes}});
  AddComparisonValues(report.comparison, document);
  for (const char* list : {"dependents", "steps"}) document.At(list) = Value::List();
  for (const Dependent& dependent : report.dependents) {
    document.At("dependents").Append(Value::Map({{"what", dependent.what}, {"note", dependent.note}}));
  }
  for (const Step& step : report.steps) {
    document.At("steps").Append(Value::Map({{"text", step.text}, {"commands", step.commands}}));
  }
  return document;
}

}  // namespace assay::cli::migrate
