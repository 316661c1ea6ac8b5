#include <algorithm>
#include <future>
#include <tuple>

#include "agent/inventory/facts.h"
#include "cli/cluster.h"
#include "cli/fleet/on_nodes.h"
#include "cli/fleet/twins.h"
#include "lib/base/log.h"
#include "lib/base/names.h"
#include "lib/kube/api/pod.h"
#include "names/keys.h"
#include "publisher/ownership.h"

namespace assay::cli {
namespace {

// A node can have any number of labels, and a column is as wide as its widest cell.
constexpr size_t kMaxLabelsOfGroup = 500;
constexpr size_t kMaxCellBytes = 120;
constexpr size_t kMaxDifferencesShown = 8;

// What is free on one node, or on several.
struct Vacancy {
  // Nothing where none are offered.
  std::optional<int> cores;
  // Nothing if it is unknown who holds them.
  std::optional<DeviceCounts> devices = DeviceCounts();

  void Add(const Vacancy& more) {
    if (more.cores) cores = cores.value_or(0) + *more.cores;
    if (!more.devices) devices.reset();
    if (!devices) return;
    for (const auto& [kind, count] : *more.devices) {
      (*devices)[kind].free += count.free;
      (*devices)[kind].total += count.total;
    }
  }
};

// What the nodes of a group have in common.
struct GroupKey {
  // Those of assay's.
  StringMap labels;
  // The status of AssayReady, or "NoDaemon" where nothing keeps it true; empty without one.
  std::string ready;
  InventoryState state = InventoryState::kMissing;
  std::string problem;
  std::string cores_problem;
  // In the TwinIndex.
  size_t variant = 0;

  bool operator<(const GroupKey& other) const {
    return std::tie(variant, ready, state, problem, cores_problem, labels) <
           std::tie(other.variant, other.ready, other.state, other.problem, other.cores_problem, other.labels);
  }

  // The value of assay.node/NAME, or "-".
  std::string Label(std::string_view name) const {
    const auto found = labels.find(fmt::format("{}/{}", kDomain, name));
    return found == labels.end() ? "-" : found->second;
  }
};

struct GroupMembers {
  std::vector<std::string> nodes;
  std::vector<Vacancy> vacancies;
};

struct NodeGroup {
  const GroupKey* key;
  const GroupMembers* members;
  const StringMap* facts;
  const std::vector<Difference>* differences;
};

// The condition has no heartbeat, so it outlives its daemon. Nothing if the pods cannot be read.
std::optional<StringSet> NodesWithADaemon(kube::Client& client, const NodeSelection& selection) {
  StringSet nodes;
  const auto add_node = [&nodes](const kube::Pod& pod) {
    for (const kube::ContainerStatus& container : pod.status.container_statuses) {
      if (container.name == "assayd" && container.running) nodes.insert(pod.spec.node_name);
    }
  };
  kube::Collection daemons = kube::Pods().WithLabels(AssayComponents("daemon"));
  if (selection.names.size() == 1) daemons = daemons.OnNode(*selection.names.begin());
  const Status listed = client.ForEach(daemons, kube::ParsePod, add_node);
  if (listed) return nodes;
  LogWarning("READY is what each daemon last reported, and it may have stopped since: {}",
             WithRoleHint(listed.error()).message);
  return std::nullopt;
}

GroupKey GroupKeyOf(FleetNode& node, std::string_view instance, const std::optional<StringSet>& with_daemon) {
  GroupKey key{.state = node.state, .problem = node.problem, .cores_problem = node.cores_problem};
  for (auto& [name, value] : node.node.labels) {
    if (InDomain(KeyPrefix(name), kDomain) && key.labels.size() < kMaxLabelsOfGroup)
      key.labels[name] = std::move(value);
  }
  const kube::Condition* condition = kube::FindCondition(node.node.status.conditions, ConditionType(instance));
  if (condition != nullptr) key.ready = Truncate(condition->status, kMaxCellBytes);
  if (!key.ready.empty() && with_daemon && !with_daemon->contains(node.node.name)) key.ready = "NoDaemon";
  return key;
}

std::string TableCell(std::string_view text) {
  if (text.empty()) return "-";
  const std::string printable = Printable(Truncate(text, kMaxCellBytes + 1));
  return printable.size() <= kMaxCellBytes ? printable : fmt::format("{}...", Truncate(printable, kMaxCellBytes - 3));
}

std::string DevicesColumn(const GroupKey& group) {
  std::vector<std::string> devices;
  for (const auto& [key, count] : group.labels) {
    const std::vector<std::string_view> parts = Split(BaseName(key), '.');
    if (KeyPrefix(key) != kDomain || parts.size() != 3 || parts[2] != "count") continue;
    const std::string product = group.Label(fmt::format("{}.{}.product", parts[0], parts[1]));
    devices.push_back(fmt::format("{}x{}", count, product != "-" ? product : fmt::format("{}-{}", parts[1], parts[0])));
  }
  return Join(devices, ",");
}

std::string HandlersColumn(const GroupKey& group) {
  std::vector<std::string> handlers;
  for (const auto& [key, value] : group.labels) {
    if (key.starts_with(kHandlerLabelPrefix)) handlers.emplace_back(BaseName(key));
  }
  return Join(handlers, ",");
}

std::string FreeCoresColumn(const GroupKey& group, const Vacancy& vacancy) {
  if (!group.cores_problem.empty()) return "unknown";
  return vacancy.cores ? std::to_string(*vacancy.cores) : "";
}

std::string FreeDevicesColumn(const Vacancy& vacancy) {
  if (!vacancy.devices) return "unknown";
  std::vector<std::string> kinds;
  for (const auto& [kind, count] : *vacancy.devices)
    kinds.push_back(fmt::format("{}:{}/{}", kind, count.free, count.total));
  return Join(kinds, ",");
}

// Between the first column and the last.
void AddCommonCells(const NodeGroup& group, const Vacancy& vacancy, std::vector<std::string>& row) {
  const GroupKey& key = *group.key;
  const std::vector<std::string> cells = {key.ready,
                                          kube::ValueOf(*group.facts, "pool"),
                                          key.Label("cpu.arch"),
                                          key.Label("cpu.microarch"),
                                          key.Label("cpu.cores"),
                                          FreeCoresColumn(key, vacancy),
                                          key.Label("numa.nodes"),
                                          key.Label("memory.gib"),
                                          DevicesColumn(key),
                                          FreeDevicesColumn(vacancy),
                                          DriverSummary(*group.facts),
                                          kube::ValueOf(*group.facts, "kernel"),
                                          HandlersColumn(key)};
  std::ranges::transform(cells, std::back_inserter(row), TableCell);
}

std::vector<std::string> NodesHeading(const char* first, std::initializer_list<const char*> last) {
  std::vector<std::string> heading = {first,  "READY", "POOL",    "ARCH",         "CPU",     "CORES",  "FREE",
                                      "NUMA", "GIB",   "DEVICES", "FREE-DEVICES", "DRIVERS", "KERNEL", "HANDLERS"};
  heading.insert(heading.end(), last.begin(), last.end());
  return heading;
}

std::string GroupTable(const std::vector<NodeGroup>& groups) {
  std::vector<std::vector<std::string>> rows = {NodesHeading("COUNT", {"NODES"})};
  for (const NodeGroup& group : groups) {
    Vacancy total;
    for (const Vacancy& vacancy : group.members->vacancies) total.Add(vacancy);
    std::vector<std::string>& row = rows.emplace_back(1, std::to_string(group.members->nodes.size()));
    AddCommonCells(group, total, row);
    row.push_back(SomeOf(group.members->nodes));
  }
  return FormatTable(rows);
}

std::string WideTable(const std::vector<NodeGroup>& groups) {
  std::vector<std::vector<std::string>> rows = {
      NodesHeading("NAME", {"RUNTIME", "OS", "MACHINE", "BIOS", "CONFIG", "INVENTORY"})};
  for (const NodeGroup& group : groups) {
    for (size_t i = 0; i < group.members->nodes.size(); ++i) {
      std::vector<std::string>& row = rows.emplace_back(1, group.members->nodes[i]);
      AddCommonCells(group, group.members->vacancies[i], row);
      for (const char* fact : {"runtime", "os", "machine", "bios", "config"}) {
        row.push_back(TableCell(kube::ValueOf(*group.facts, fact)));
      }
      row.emplace_back(ToString(group.key->state));
    }
  }
  std::sort(rows.begin() + 1, rows.end());
  return FormatTable(rows);
}

// Nothing if there are no nodes.
std::string ProblemParagraph(std::string_view heading, NodeGroups problems) {
  std::string text = problems.empty() ? "" : fmt::format("\n{}:\n", heading);
  for (const auto& [problem, nodes] : problems.Take()) {
    text += fmt::format("  {}: {}\n", DescribeNodes(nodes), Printable(problem));
  }
  return text;
}

// Groups that differ only in labels or readiness share a line.
std::string NotesOnGroups(const std::vector<NodeGroup>& groups) {
  NodeGroups apart;
  NodeGroups unknown;
  NodeGroups unknown_cores;
  for (const NodeGroup& group : groups) {
    const std::vector<Difference>& differences = *group.differences;
    std::string lines;
    const size_t shown = ItemsToShow(differences.size(), kMaxDifferencesShown);
    for (size_t i = 0; i < shown; ++i) {
      lines += fmt::format("    {}\n", Printable(Describe(differences[i])));
    }
    if (shown < differences.size()) {
      lines += fmt::format("    and {} more, which --no-truncate lists\n", differences.size() - shown);
    }
    for (const std::string& node : group.members->nodes) {
      if (!lines.empty()) apart.Add(lines, node);
      if (!group.key->problem.empty()) unknown.Add(group.key->problem, node);
      if (!group.key->cores_problem.empty()) unknown_cores.Add(group.key->cores_problem, node);
    }
  }
  std::string text = apart.empty() ? "" : "\nNodes that differ from similar nodes:\n";
  for (const auto& [lines, nodes] : apart.Take()) text += fmt::format("  {}\n{}", DescribeNodes(nodes), lines);
  return text + ProblemParagraph("Shown from their labels alone", std::move(unknown)) +
         ProblemParagraph("Their free cores are unknown", std::move(unknown_cores));
}

Value NodeGroupValue(const NodeGroup& group) {
  std::vector<Value::Member> free_cores;
  std::vector<Value::Member> devices;
  for (size_t i = 0; i < group.members->nodes.size(); ++i) {
    const std::string& node = group.members->nodes[i];
    const Vacancy& vacancy = group.members->vacancies[i];
    if (vacancy.cores) free_cores.push_back({node, *vacancy.cores});
    if (vacancy.devices && vacancy.devices->empty()) continue;
    std::vector<Value::Member> kinds;
    for (const auto& [kind, count] : vacancy.devices.value_or(DeviceCounts())) {
      kinds.push_back({kind, Value::Map({{"free", count.free}, {"total", count.total}})});
    }
    devices.push_back({node, vacancy.devices ? Value::Map(std::move(kinds)) : Value()});
  }
  Value differences = Value::List();
  for (const Difference& it : *group.differences) {
    differences.Append(Value::Map({{"fact", it.fact}, {"value", it.value}, {"usual", it.usual}, {"twins", it.twins}}));
  }
  const GroupKey& key = *group.key;
  Value value = Value::Map({{"nodes", group.members->nodes},
                            {"ready", key.ready == "True"},
                            {"status", key.ready},
                            {"labels", key.labels},
                            {"freeCores", Value::Map(std::move(free_cores))},
                            {"devices", Value::Map(std::move(devices))},
                            {"inventory", ToString(key.state)},
                            {"facts", *group.facts},
                            {"differences", differences}});
  if (!key.problem.empty()) value.At("problem") = key.problem;
  if (!key.cores_problem.empty()) value.At("coresProblem") = key.cores_problem;
  return value;
}

Result<std::string> ShowNodes(const Invocation& invocation) {
  ASSAY_ASSIGN(const auto selection, ReadNodeSelection(invocation.arguments));
  const FleetQuery query{.nodes = selection.value_or(NodeSelection()), .inventories_optional = true, .holders = true};
  ASSAY_ASSIGN(const auto client, ConnectToFleet(invocation));
  const std::shared_future<std::optional<StringSet>> with_daemon =
      std::async(std::launch::async, [&] { return NodesWithADaemon(*client, query.nodes); });
  TwinIndex twins;
  std::map<GroupKey, GroupMembers> by_key;
  ASSAY_TRY(ReadFleet(*client, query, [&](FleetNode& node) -> Status {
    const size_t variant = twins.Add(node);
    GroupKey key = GroupKeyOf(node, invocation.config.instance, with_daemon.get());
    key.variant = variant;
    GroupMembers& members = by_key[std::move(key)];
    members.nodes.push_back(node.node.name);
    members.vacancies.push_back(
        {node.FreeCores(), node.holders_known ? std::optional(node.CountDevices()) : std::nullopt});
    return {};
  }));

  const std::vector<std::vector<Difference>> differences = twins.FindDifferences();
  std::vector<NodeGroup> groups;
  groups.reserve(by_key.size());
  for (const auto& [key, members] : by_key) {
    groups.push_back({&key, &members, &twins.variants()[key.variant].facts, &differences[key.variant]});
  }
  std::ranges::stable_sort(groups, std::greater(), [](const NodeGroup& group) { return group.members->nodes.size(); });
  if (invocation.format == Format::kText) return GroupTable(groups) + NotesOnGroups(groups);
  if (invocation.format == Format::kWide) return WideTable(groups) + NotesOnGroups(groups);
  Value document = Value::Map({{"groups", Value::List()}});
  for (const NodeGroup& group : groups) document.At("groups").Append(NodeGroupValue(group));
  return Serialize(document, invocation.format);
}

}  // namespace

Command NodesCommand() {
  return {.name = "nodes",
          .summary = "show the cluster's hardware, drivers and free cores and devices, with similar nodes grouped",
          .run = ShowNodes,
          .flags = WithNodeFlags(),
          .has_wide_form = true,
          .uses = {.config = true, .cluster = true, .long_lists = true},
          .examples = {{"The whole cluster", "assay nodes"},
                       {"A row for each arm64 node", "assay nodes -l kubernetes.io/arch=arm64 -o wide"}}};
}

}  // namespace assay::cli
