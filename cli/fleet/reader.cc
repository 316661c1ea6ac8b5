#include "cli/fleet/reader.h"

#include <algorithm>
#include <future>

#include "agent/plan/health_record.h"
#include "cli/cluster.h"
#include "cli/fleet/holders.h"
#include "cli/object_names.h"
#include "lib/base/log.h"
#include "lib/base/names.h"

namespace assay::cli {
namespace {

// Up to so many nodes are read one by one, and more by listing all objects.
constexpr size_t kFewNodes = 16;
constexpr size_t kNodesUnpackedAtOnce = 8;

std::string InventoryProblem(const StoredInventory& stored) {
  switch (stored.state) {
    case InventoryState::kPresent:
      return "";
    case InventoryState::kMissing:
      return "its inventory is missing; see whether a daemon of this release runs there, with assay doctor";
    case InventoryState::kCorrupt:
      return fmt::format("its inventory is corrupt ({}); a daemon that runs there writes it again", stored.problem);
    case InventoryState::kNewer:
      return fmt::format("its inventory is newer ({}); use the assay command of the daemon's release", stored.problem);
  }
  return "";
}

void AddCoreReport(FleetNode& node) {
  const std::string& annotation = kube::ValueOf(node.node.annotations, kCoresAnnotation);
  if (annotation.empty()) return;
  auto report = ParseCoreReport(annotation);
  if (!report) node.cores_problem = Truncate(report.error().message, kKiB);
  if (report && !report->unavailable) node.cores = *std::move(report);
}

// One run of ReadFleet. The lists are read side by side, so that the API server works on one while another is parsed.
// The inventories are held packed.
class FleetReader {
 public:
  FleetReader(kube::Client& client, const FleetQuery& query) : client_(client), query_(query), holders_(client) {}

  Status Run(const std::function<Status(FleetNode&)>& visit) {
    // Inventories and slices do not have their Node's labels, so a selection is resolved first.
    const bool selects = !query_.nodes.names.empty() || !query_.nodes.label_selector.empty();
    if (selects) ASSAY_TRY(ReadSelectedNodes());
    std::future<Status> inventories = std::async(std::launch::async, [this] { return ReadInventories(); });
    std::future<Status> nodes_and_pods = std::async(std::launch::async, [this, selects]() -> Status {
      if (!selects) ASSAY_TRY(ListNodes());
      if (query_.holders) pods_ = ReadHoldingPods(client_, nodes_, query_.pod_names);
      return {};
    });
    if (query_.holders || query_.slices) {
      const Status read = holders_.ReadSlices(names_, is_few(), query_.slices);
      if (query_.slices) ASSAY_TRY(read);
      if (query_.holders) holders_.ReadClaims(read);
    }
    ASSAY_TRY(inventories.get());
    ASSAY_TRY(nodes_and_pods.get());
    return VisitAll(visit);
  }

 private:
  bool is_few() const { return names_ && names_->size() <= kFewNodes; }

  void KeepNode(kube::Node node) {
    if (query_.detail < RecordDetail::kHardware) {
      std::erase_if(node.annotations,
                    [](const auto& it) { return it.first != kCoresAnnotation && it.first != kHealthAnnotation; });
    }
    nodes_.push_back(std::move(node));
  }

  Status ListNodes() {
    const NodeSelection& selection = query_.nodes;
    const auto keep = [&](const Value& object) {
      if (selection.names.empty() || selection.names.contains(kube::KeyOf(object))) KeepNode(kube::ParseNode(object));
    };
    return client_.ListRestarting(kube::Nodes().WithLabels(selection.label_selector), [this] { nodes_.clear(); }, keep);
  }

  Status GetNodes() {
    for (const std::string& name : query_.nodes.names) {
      auto node = client_.Get(kube::Nodes(), name, kube::ParseNode);
      if (!node && !node.error().not_found()) return Failure(node.error());
      if (node) KeepNode(*std::move(node));
    }
    return {};
  }

  Status ReadSelectedNodes() {
    const NodeSelection& selection = query_.nodes;
    ASSAY_TRY(!selection.names.empty() && selection.names.size() <= kFewNodes ? GetNodes() : ListNodes());
    StringSet& names = names_.emplace();
    for (const kube::Node& node : nodes_) names.insert(node.name);
    for (const std::string& name : selection.names) {
      if (!names.contains(name)) return Invalid("there is no Node {}; see kubectl get nodes", name);
    }
    if (names.empty()) return Invalid("no Node matches {}", Quoted(selection.label_selector));
    return {};
  }

  Status ReadInventories() {
    const auto keep = [this](const Value& object) {
      std::string name = kube::KeyOf(object);
      if (names_ && !names_->contains(name)) return;
      StoredInventory stored = ParseNodeInventory(object);
      std::erase_if(stored.content.sections,
                    [this](const auto& it) { return !IsSectionNeeded(it.first, query_.detail); });
      inventories_[std::move(name)] = std::move(stored);
    };
    Status listed;
    if (is_few()) {
      // Unlike a get, a list tells a missing object from a missing CRD.
      for (const std::string& name : *names_) {
        if (listed) listed = client_.ListRestarting(NodeInventories().Named(name), [] {}, keep);
      }
    } else {
      listed = client_.ListRestarting(NodeInventories(), [] {}, keep);
    }
    if (listed) return {};
    const Error error = listed.error().not_found()
                            ? Invalid("the cluster has no NodeInventory; {}", kHowToInstallInventories).value()
                            : listed.error();
    if (!query_.inventories_optional || error.kind == Error::Kind::kUnavailable) return Failure(error);
    LogWarning("{}", WithRoleHint(error).message);
    has_inventories_ = false;
    return {};
  }

  // Another thread unpacks the next nodes meanwhile.
  Status VisitAll(const std::function<Status(FleetNode&)>& visit) {
    const auto unpack_from = [this](size_t first) {
      std::vector<FleetNode> batch;
      const size_t end = std::min(first + kNodesUnpackedAtOnce, nodes_.size());
      for (size_t i = first; i < end; ++i) batch.push_back(Unpack(std::move(nodes_[i])));
      return batch;
    };
    std::vector<FleetNode> batch = unpack_from(0);
    for (size_t next = kNodesUnpackedAtOnce; !batch.empty(); next += kNodesUnpackedAtOnce) {
      std::future<std::vector<FleetNode>> following = std::async(std::launch::async, unpack_from, next);
      for (FleetNode& node : batch) ASSAY_TRY(visit(node));
      batch = following.get();
    }
    return {};
  }

  FleetNode Unpack(kube::Node object) {
    FleetNode node{.node = std::move(object)};
    AddInventory(node);
    AddCoreReport(node);
    if (query_.holders) holders_.AddHolders(pods_, node);
    if (query_.slices) node.slices = holders_.TakeSlices(node.node.name);
    return node;
  }

  void AddInventory(FleetNode& node) {
    StoredInventory stored;
    if (auto entry = inventories_.extract(node.node.name)) stored = std::move(entry.mapped());
    if (stored.state == InventoryState::kPresent) {
      if (auto machine = unpacker_.Unpack(stored.content.sections, query_.detail)) {
        node.machine = *std::move(machine);
        node.facts = std::move(stored.content.facts);
        node.incomplete_sources = std::move(stored.content.incomplete_sources);
        node.changes = std::move(stored.content.changes);
      } else {
        stored = {InventoryState::kCorrupt, machine.error().message};
      }
    }
    node.state = stored.state;
    node.problem = has_inventories_ ? InventoryProblem(stored) : "no inventory can be read";
  }

  kube::Client& client_;
  const FleetQuery& query_;
  // Nothing for all.
  std::optional<StringSet> names_;
  std::vector<kube::Node> nodes_;
  std::map<std::string, StoredInventory> inventories_;
  bool has_inventories_ = true;
  RecordUnpacker unpacker_;
  HolderIndex holders_;
  HoldingPods pods_;
};

}  // namespace

std::vector<Flag> NodeSelectionFlags() {
  return {{"node", "NAME", "read this node from the cluster, as NAME or node/NAME; may be repeated"},
          {"selector", "SELECTOR", "read the nodes with these labels", 'l'},
          {"all", "", "read every node"}};
}

Result<std::optional<NodeSelection>> ReadNodeSelection(const Arguments& arguments) {
  int ways = 0;
  for (const Flag& flag : NodeSelectionFlags()) ways += arguments.Has(flag.name) ? 1 : 0;
  if (ways == 0) return std::nullopt;
  if (ways > 1) return Fail(Error::Kind::kUsage, "give only one of --node, -l and --all");
  for (const char* flag : {"root", "node-name"}) {
    if (arguments.Has(flag)) {
      return Fail(Error::Kind::kUsage, "--{} is for reading a machine's files; leave it out with --node, -l or --all",
                  flag);
    }
  }
  NodeSelection selection;
  for (const std::string& given : arguments.GetAll("node")) {
    const std::string name = WithoutNodeKind(given);
    if (!IsDnsSubdomain(name)) {
      return Fail(Error::Kind::kUsage, "--node {} is not a Node's name; see kubectl get nodes", Quoted(name));
    }
    selection.names.insert(name);
  }
  for (const std::string& selector : arguments.GetAll("selector")) {
    if (Trim(selector).empty()) return Fail(Error::Kind::kUsage, "-l is empty; give a selector, or --all");
    selection.label_selector = kube::BothSelectors(selection.label_selector, selector);
  }
  return selection;
}

Result<std::unique_ptr<kube::Client>> ConnectToFleet(const Invocation& invocation) {
  return Connect(invocation, {.max_page_bytes = 16 * kMiB, .max_values = 600'000, .page_size = 500});
}

Status ReadFleet(kube::Client& client, const FleetQuery& query, const std::function<Status(FleetNode&)>& visit) {
  return FleetReader(client, query).Run(visit).map_error(WithRoleHint);
}

}  // namespace assay::cli
