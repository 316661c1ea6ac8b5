#include <algorithm>

#include "cli/fleet/node_groups.h"
#include "cli/fleet/on_nodes.h"
#include "lib/base/log.h"

namespace assay::cli {
namespace {

struct ChangeOfNode {
  std::string node;
  FactChange change;
};

// As RFC 3339 in UTC, which compares as its time does. Empty for no bound.
Result<std::string> ReadSince(const Arguments& arguments) {
  constexpr int kMaxDays = 3650;
  const auto text = arguments.Get("since");
  if (!text) return "";
  if (const auto time = ParseTimestamp(*text)) return FormatTimestamp(*time);
  std::optional<std::chrono::nanoseconds> age = ParseDuration(*text);
  if (text->ends_with('d')) {
    const auto days = ParseInteger<int>(text->substr(0, text->size() - 1));
    if (days && *days >= 0 && *days <= kMaxDays) age = std::chrono::days(*days);
  }
  if (!age || age->count() <= 0 || *age > std::chrono::days(kMaxDays)) {
    return Fail(Error::Kind::kUsage,
                "--since is {}; give an age such as 24h or 7d, or a time such as 2025-01-02T03:04:05Z", Quoted(*text));
  }
  return FormatTimestamp(WallClock::now() - std::chrono::duration_cast<WallClock::duration>(*age));
}

std::string ChangeTable(const std::vector<ChangeOfNode>& changes) {
  if (changes.empty()) return "no changes\n";
  const auto or_dash = [](const std::string& value) { return value.empty() ? "-" : value; };
  std::vector<std::vector<std::string>> rows = {{"TIME", "NODE", "KIND", "FACT", "BEFORE", "AFTER"}};
  for (const auto& [node, change] : changes) {
    rows.push_back({change.time, node, change.kind, change.fact, or_dash(change.before), or_dash(change.after)});
  }
  return FormatTable(rows);
}

Value ChangeList(const std::vector<ChangeOfNode>& changes) {
  const auto or_null = [](const std::string& value) { return value.empty() ? Value() : Value(value); };
  Value list = Value::List();
  for (const auto& [node, change] : changes) {
    list.Append(Value::Map({{"time", change.time},
                            {"node", node},
                            {"kind", change.kind},
                            {"fact", change.fact},
                            {"before", or_null(change.before)},
                            {"after", or_null(change.after)}}));
  }
  return list;
}

Result<std::string> ShowChanges(const Invocation& invocation) {
  ASSAY_ASSIGN(const std::string since, ReadSince(invocation.arguments));
  ASSAY_ASSIGN(const auto selection, ReadNodeSelection(invocation.arguments));
  ASSAY_ASSIGN(const auto client, ConnectToFleet(invocation));
  std::vector<ChangeOfNode> changes;
  StringMap errors;
  NodeGroups warnings;
  ASSAY_TRY(ReadFleet(*client, {.nodes = selection.value_or(NodeSelection())}, [&](FleetNode& node) -> Status {
    const std::string& name = node.node.name;
    if (node.state != InventoryState::kPresent) {
      errors[name] = node.problem;
      warnings.Add("changes are unknown, since " + node.problem, name);
    }
    if (node.changes.size() >= kMaxChanges && node.changes.front().time >= since) {
      warnings.Add(fmt::format("only the last {} changes are kept, so earlier ones may be missing", kMaxChanges), name);
    }
    for (FactChange& change : node.changes) {
      if (change.time >= since) changes.push_back({name, std::move(change)});
    }
    return {};
  }));
  for (const auto& [message, nodes] : warnings.Take()) LogWarning("{}: {}", DescribeNodes(nodes), message);
  std::ranges::stable_sort(changes, {}, [](const ChangeOfNode& it) -> const std::string& { return it.change.time; });
  if (invocation.format == Format::kText) return ChangeTable(changes);
  Value document = Value::Map();
  document.At("changes") = ChangeList(changes);
  document.At("errors") = errors;
  return Serialize(document, invocation.format);
}

}  // namespace

Command ChangesCommand() {
  return {.name = "changes",
          .summary = "show how the nodes' hardware, drivers, kernels and handlers have changed",
          .run = ShowChanges,
          .flags = WithNodeFlags({{"since", "AGE", "only those of the last 24h or 7d, or after a time in RFC 3339"}}),
          .uses = {.cluster = true, .long_lists = true},
          .examples = {{"What changed on any node in the last day", "assay changes --since 24h"},
                       {"The history of one node", "assay changes node/gpu-1"}}};
}

}  // namespace assay::cli
