#include "cli/compat/report.h"

#include <algorithm>

#include "cli/rule_report.h"
#include "lib/base/json.h"

namespace assay::cli {
namespace {

constexpr size_t kMaxArtifactTextBytes = 200;

std::string_view NameOfResult(Compatibility result) {
  if (result == Compatibility::kUnknown) return "unknown";
  return result == Compatibility::kCompatible ? "compatible" : "incompatible";
}

// `set 1 "GPU servers" (tag preferred, weight 10)`
std::string TitleOfSet(const CompatibilitySet& set) {
  std::string title = fmt::format("set {}", set.number);
  if (!set.description.empty()) title += " " + Quoted(set.description);
  std::vector<std::string> notes;
  if (!set.tag.empty()) notes.push_back("tag " + Printable(Truncate(set.tag, kMaxArtifactTextBytes)));
  if (set.weight != 0) notes.push_back(fmt::format("weight {}", set.weight));
  return notes.empty() ? title : fmt::format("{} ({})", title, Join(notes, ", "));
}

std::string SetCheckText(const SetCheck& check) {
  std::string text = fmt::format("{}: {}\n", TitleOfSet(*check.set), NameOfResult(check.result));
  if (const auto& error = check.set->rules.error) text += fmt::format("  {}\n", Printable(error->message));
  for (const RuleCheck& rule : check.rules) {
    const std::string name = fmt::format("rule {}{}", Quoted(rule.name), rule.required ? "" : " (only sets vars)");
    const std::string outcome = RuleTraceText(name, rule.trace);
    for (const std::string_view line : Lines(outcome)) text += fmt::format("  {}\n", line);
  }
  return text;
}

std::string MachineCheckText(const MachineCheck& check) {
  std::string text = fmt::format("platform: {}\n", check.build ? check.build->ToString() : check.platform_problem);
  for (const SetCheck& set : check.sets) text += SetCheckText(set);
  return text;
}

Value SetCheckValue(const SetCheck& check) {
  Value rules = Value::List();
  for (const RuleCheck& rule : check.rules) {
    rules.Append(RuleTraceValue({{"name", rule.name}, {"required", rule.required}}, rule.trace));
  }
  const CompatibilitySet& set = *check.set;
  Value value = Value::Map({{"description", set.description},
                            {"tag", set.tag},
                            {"weight", set.weight},
                            {"result", NameOfResult(check.result)},
                            {"rules", rules}});
  if (set.rules.error) value.At("error") = set.rules.error->message;
  return value;
}

Value MachineCheckValue(const MachineCheck& check, const std::vector<std::string>& nodes) {
  Value value = Value::Map({{"nodes", nodes}, {"result", NameOfResult(check.result)}});
  value.At("platform") = check.build ? Value(check.build->ToString()) : Value();
  if (!check.build) value.At("platformProblem") = check.platform_problem;
  Value& artifact = value.At("artifact");
  if (check.requirements != nullptr) {
    artifact = Value::Map({{"digest", check.requirements->digest}, {"subject", check.requirements->subject}});
  }
  Value& sets = value.At("sets") = Value::List();
  for (const SetCheck& set : check.sets) sets.Append(SetCheckValue(set));
  return value;
}

}  // namespace

void CompatibilityReport::Add(const std::string& node, const MachineCheck& check) {
  Group& group = groups_[ToJson(MachineCheckValue(check, {}))];
  if (group.nodes.empty()) group.check = check;
  group.nodes.push_back(node);
}

void CompatibilityReport::AddFailures(NodeGroups failures) { failures_ = failures.Take(); }

size_t CompatibilityReport::Count(Compatibility wanted) const {
  size_t count = 0;
  for (const auto& [key, group] : groups_) {
    if (group.check.result == wanted) count += group.nodes.size();
  }
  for (const NodeGroups::Group& failure : failures_) {
    if (wanted == Compatibility::kUnknown) count += failure.nodes.size();
  }
  return count;
}

size_t CompatibilityReport::Total() const {
  using enum Compatibility;
  return Count(kCompatible) + Count(kUnknown) + Count(kIncompatible);
}

Compatibility CompatibilityReport::result() const {
  using enum Compatibility;
  const Compatibility deciding = every_node_ ? kIncompatible : kCompatible;
  if (Count(deciding) > 0) return deciding;
  if (Count(kUnknown) > 0 || Total() == 0) return kUnknown;
  return every_node_ ? kCompatible : kIncompatible;
}

std::string CompatibilityReport::Summary() const {
  using enum Compatibility;
  if (Total() == 0) return "there is no node to check";
  if (Total() == 1) {
    const std::string& node = groups_.empty() ? failures_.front().nodes.front() : groups_.begin()->second.nodes.front();
    if (result() == kUnknown) return "it is unknown whether the image can run on " + node;
    return fmt::format("the image {} run on {}", result() == kCompatible ? "can" : "cannot", node);
  }
  const std::string unknown = Count(kUnknown) == 0 ? "" : fmt::format("; for {} it is unknown", Count(kUnknown));
  return fmt::format("the image can run on {} of {} nodes{}", Count(kCompatible), Total(), unknown);
}

std::vector<const CompatibilityReport::Group*> CompatibilityReport::SortedGroups() const {
  std::vector<const Group*> sorted;
  sorted.reserve(groups_.size());
  for (const auto& [key, group] : groups_) sorted.push_back(&group);
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const Group* group) { return std::pair(group->check.result, group->nodes.size()); });
  return sorted;
}

std::string CompatibilityReport::ToText() const {
  std::string text = image_.ToString() + "\n";
  for (const Group* group : SortedGroups()) {
    text += fmt::format("\n== {}: {}\n{}", DescribeNodes(group->nodes), NameOfResult(group->check.result),
                        MachineCheckText(group->check));
  }
  for (const auto& [message, nodes] : failures_) {
    text += fmt::format("\n== {}: unknown\n{}\n", DescribeNodes(nodes), Printable(message));
  }
  return text;
}

Value CompatibilityReport::ToValue() const {
  Value groups = Value::List();
  for (const Group* group : SortedGroups()) groups.Append(MachineCheckValue(group->check, group->nodes));
  oci::Reference name = image_;
  if (!name.tag.empty()) name.digest.clear();
  return Value::Map({{"image", name.ToString()},
                     {"digest", image_.digest},
                     {"result", NameOfResult(result())},
                     {"groups", groups},
                     {"errors", TextsByNode(failures_)}});
}

}  // namespace assay::cli
