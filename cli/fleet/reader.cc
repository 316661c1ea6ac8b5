#include "cli/fleet/reader.h"

#include <future>

#include "cli/cluster.h"
#include "cli/fleet/holders.h"
#include "cli/object_names.h"
#include "lib/base/log.h"
#include "lib/base/names.h"

namespace assay::cli {
namespace {

// Up to so many nodes are read one by one, and more by listing all objects.
constexpr size_t kFewNodes = 16;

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

// One run of ReadFleet. The inventories are read first and held packed, and the Nodes, which are larger, stream by.
class FleetReader {
 public:
  FleetReader(kube::Client& client, const FleetQuery& query, const std::function<Status(FleetNode&)>& visit)
      : client_(client), query_(query), visit_(visit), holders_(client) {}

  Status Run() {
    ASSAY_TRY(ResolveSelection());
    // The API server works on one list while the other is parsed.
    std::future<Status> inventories = std::async(std::launch::async, [this] { return ReadInventories(); });
    if (query_.holders || query_.slices) {
      const Status read = holders_.ReadSlices(names_, is_few(), query_.slices);
      if (query_.slices) ASSAY_TRY(read);
      if (query_.holders) holders_.ReadClaims(read);
    }
    ASSAY_TRY(inventories.get());
    return is_few() ? VisitEachByName() : VisitListed();
  }

 private:
  bool is_few() const { return names_ && names_->size() <= kFewNodes; }

  // Inventories and slices do not have their Node's labels.
  Status ResolveSelection() {
    const NodeSelection& selection = query_.nodes;
    if (!selection.names.empty()) names_ = selection.names;
    if (selection.label_selector.empty()) return {};
    names_.emplace();
    const auto add = [this](const Value& node) { names_->insert(kube::KeyOf(node)); };
    ASSAY_TRY(client_.ListRestarting(kube::Nodes().WithLabels(selection.label_selector), [] {}, add));
    if (names_->empty()) return Invalid("no Node matches {}", Quoted(selection.label_selector));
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

  Status VisitEachByName() {
    std::vector<kube::Node> nodes;
    for (const std::string& name : *names_) {
      auto node = client_.Get(kube::Nodes(), name, kube::ParseNode);
      if (!node && !node.error().not_found()) return Failure(node.error());
      if (node) nodes.push_back(*std::move(node));
    }
    for (const kube::Node& node : nodes) visited_.insert(node.name);
    ASSAY_TRY(CheckAllNamesExist());
    for (kube::Node& node : nodes) ASSAY_TRY(Visit(std::move(node)));
    return {};
  }

  // A list that expires midway starts again.
  Status VisitListed() {
    Status visited;
    const auto visit = [&](const Value& object) {
      const std::string name = kube::KeyOf(object);
      if (!visited || (names_ && !names_->contains(name)) || !visited_.insert(name).second) return;
      visited = Visit(kube::ParseNode(object));
    };
    ASSAY_TRY(client_.ListRestarting(kube::Nodes().WithLabels(query_.nodes.label_selector), [] {}, visit));
    ASSAY_TRY(visited);
    return CheckAllNamesExist();
  }

  Status CheckAllNamesExist() const {
    for (const std::string& name : query_.nodes.names) {
      if (!visited_.contains(name)) return Invalid("there is no Node {}; see kubectl get nodes", name);
    }
    return {};
  }

  Status Visit(kube::Node object) {
    FleetNode node{.node = std::move(object)};
    AddInventory(node);
    auto report = ParseCoreReport(kube::ValueOf(node.node.annotations, kCoresAnnotation));
    if (report && !report->unavailable) node.cores = *std::move(report);
    if (query_.holders) holders_.AddHolders(query_.pod_names, node);
    if (query_.slices) node.slices = holders_.TakeSlices(node.node.name);
    return visit_(node);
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
  const std::function<Status(FleetNode&)>& visit_;
  // Nothing for all.
  std::optional<StringSet> names_;
  StringSet visited_;
  std::map<std::string, StoredInventory> inventories_;
  bool has_inventories_ = true;
  RecordUnpacker unpacker_;
  HolderIndex holders_;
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
  return FleetReader(client, query, visit).Run().map_error(WithRoleHint);
}

}  // namespace assay::cli
