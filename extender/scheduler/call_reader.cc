#include "extender/scheduler/call_reader.h"

#include <simdjson.h>

#include <algorithm>
#include <set>

#include "extender/scheduler/name_list.h"

namespace assay::extender {
namespace {

namespace dom = simdjson::dom;

// Nothing if it is missing or null.
std::optional<dom::element> MemberOf(std::optional<dom::element> parent, std::string_view key) {
  dom::object object;
  if (!parent || parent->get(object) != simdjson::SUCCESS) return std::nullopt;
  for (const auto [name, value] : object) {
    if (name.size() == key.size() && Lower(name) == Lower(key) && !value.is_null()) {
      return value;
    }
  }
  return std::nullopt;
}

template <class T>
std::optional<T> As(std::optional<dom::element> element) {
  T value;
  return element && element->get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
}

// Stops adding once the budget is spent.
Value ToValue(dom::element element, int64_t& budget) {
  if (--budget < 0) return {};
  if (const auto text = As<std::string_view>(element)) return *text;
  if (const auto object = As<dom::object>(element)) {
    std::vector<Value::Member> members;
    members.reserve(std::min<size_t>(object->size(), budget));
    for (const auto [key, value] : *object) {
      if (budget >= 0 && key != "managedFields" && key != "env") {
        members.push_back({std::string(key), ToValue(value, budget)});
      }
    }
    return Value::Map(std::move(members));
  }
  if (const auto array = As<dom::array>(element)) {
    std::vector<Value> items;
    for (const dom::element item : *array) {
      if (budget >= 0) items.push_back(ToValue(item, budget));
    }
    return Value::List(std::move(items));
  }
  if (const auto number = As<int64_t>(element)) return *number;
  if (const auto truth = As<bool>(element)) return *truth;
  if (const auto number = As<double>(element)) return *number;
  return {};
}

Status AddNode(std::optional<std::string_view> name, std::string_view field, SchedulerCall& call) {
  if (!name || !IsPlainName(*name)) return Invalid("{}: item {} is not a node's name", field, call.nodes.size());
  if (call.nodes.size() == kMaxNodeNames) return Invalid("{}: has more than {} nodes", field, kMaxNodeNames);
  call.nodes.push_back(*name);
  return {};
}

Status ReadNodes(dom::element root, SchedulerCall& call) {
  if (const auto names = As<dom::array>(MemberOf(root, "NodeNames"))) {
    for (const dom::element name : *names) ASSAY_TRY(AddNode(As<std::string_view>(name), "NodeNames", call));
    return {};
  }
  const auto nodes = As<dom::array>(MemberOf(MemberOf(root, "Nodes"), "items"));
  if (!nodes) return Invalid("NodeNames: expected a list of names");
  call.node_objects.emplace();
  for (const dom::element node : *nodes) {
    ASSAY_TRY(AddNode(As<std::string_view>(MemberOf(MemberOf(node, "metadata"), "name")), "Nodes.items", call));
    call.node_objects->push_back(simdjson::minify(node));
  }
  return {};
}

Status ReadVictims(dom::element root, SchedulerCall& call) {
  // The scheduler offers a tenth of the nodes at most, and each costs a search.
  constexpr size_t kMaxCandidates = 10'000;
  constexpr size_t kMaxVictims = 1024;
  auto nodes = As<dom::object>(MemberOf(root, "NodeNameToMetaVictims"));
  if (!nodes) nodes = As<dom::object>(MemberOf(root, "NodeNameToVictims"));
  if (!nodes || nodes->size() > kMaxCandidates) {
    return Invalid("NodeNameToMetaVictims: expected a map of at most {} nodes", kMaxCandidates);
  }
  std::set<std::string_view> seen;
  for (const auto [name, victims] : *nodes) {
    ASSAY_TRY(AddNode(name, "NodeNameToMetaVictims", call));
    if (!seen.insert(name).second) return Invalid("NodeNameToMetaVictims: {} is given twice", name);
    Eviction& eviction = call.evictions.emplace_back();
    eviction.budget_violations =
        std::clamp<int64_t>(As<int64_t>(MemberOf(victims, "NumPDBViolations")).value_or(0), 0, kMaxVictims);
    const auto pods = As<dom::array>(MemberOf(victims, "Pods"));
    if (!pods) continue;
    for (const dom::element pod : *pods) {
      const auto uid = As<std::string_view>(MemberOf(MemberOf(pod, "metadata").value_or(pod), "UID"));
      if (!uid || eviction.victims.size() == kMaxVictims) {
        return Invalid("the victims on {}: expected at most {} pods, each with a UID", name, kMaxVictims);
      }
      eviction.victims.emplace_back(*uid);
    }
  }
  return {};
}

// The parser's memory grows with the number of values, so a large body's are estimated first.
bool HasTooManyValues(std::string_view body) {
  const auto parts_values = [](char c) { return c == ',' || c == '[' || c == '{' || c == ':'; };
  return body.size() > kCallLimits.values &&
         std::cmp_greater(std::ranges::count_if(body, parts_values), kCallLimits.values);
}

}  // namespace

struct CallReader::Parser {
  Result<SchedulerCall> Read(const std::string& body, Status (*read_nodes)(dom::element, SchedulerCall&)) {
    if (body.size() > kCallLimits.bytes || HasTooManyValues(body)) {
      return Invalid("the body has more than {} values or {} bytes; set nodeCacheCapable", kCallLimits.values,
                     kCallLimits.bytes);
    }
    dom::element root;
    simdjson::error_code error = simdjson::SUCCESS;
    if (json.max_depth() != kCallLimits.depth) error = json.allocate(body.size(), kCallLimits.depth);
    if (error == simdjson::SUCCESS) error = json.parse(body).get(root);
    if (error == simdjson::DEPTH_ERROR) return Invalid("the body is nested deeper than {} levels", kCallLimits.depth);
    if (error != simdjson::SUCCESS) return Invalid("the body is not JSON: {}", simdjson::error_message(error));

    const auto pod = MemberOf(root, "Pod");
    if (!As<dom::object>(pod)) return Invalid("Pod: expected an object");
    int64_t budget = kMaxPodValues;
    SchedulerCall call{.pod = ToValue(*pod, budget)};
    if (budget < 0) return Invalid("Pod: has more than {} values", kMaxPodValues);
    const Value& spec = call.pod["spec"];
    if (spec["containers"].items().size() + spec["initContainers"].items().size() > kMaxPodContainers) {
      return Invalid("Pod: has more than {} containers", kMaxPodContainers);
    }
    ASSAY_TRY(read_nodes(root, call));
    return call;
  }

  dom::parser json;
};

CallReader::CallReader() : parser_(std::make_unique<Parser>()) {}

CallReader::~CallReader() = default;

Result<SchedulerCall> CallReader::ReadNodeCall(const std::string& body) {
  std::vector<std::string_view> names;
  const std::string_view list = SplitTrailingNames(body, names);
  if (list.empty()) return parser_->Read(body, ReadNodes);
  const std::string without_names = body.substr(0, list.data() - body.data()) + "]}";
  ASSAY_ASSIGN(SchedulerCall call, parser_->Read(without_names, ReadNodes));
  if (!call.nodes.empty() || call.node_objects) return Invalid("NodeNames: is given twice");
  call.nodes = std::move(names);
  call.name_list = list;
  return call;
}

Result<SchedulerCall> CallReader::ReadPreemptCall(const std::string& body) { return parser_->Read(body, ReadVictims); }

}  // namespace assay::extender
