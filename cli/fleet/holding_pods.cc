#include "cli/fleet/holding_pods.h"

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <future>

#include "cli/cluster.h"
#include "cli/explain/resource_fit.h"
#include "cli/fleet/device_aliases.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/wildcard_list.h"
#include "lib/kube/api/pod.h"
#include "names/keys.h"

namespace assay::cli {
namespace {

// For more nodes, one list of all pods takes less time than a list for each.
constexpr size_t kMaxPodLists = 500;
constexpr size_t kPodListsAtOnce = 8;
constexpr size_t kMaxPluginResources = 32;
constexpr int64_t kMaxPluginDevices = 1'000'000;

bool IsPluginResource(std::string_view name) {
  if (name.find('/') == std::string_view::npos || name.starts_with(kDomain)) return false;
  // Plugins that share a device also offer its memory and its computing time.
  constexpr std::array kAmounts = {"*/*mem*", "*/*cores", "*/*vcore", "*/*percent*"};
  return !PluginFamily(name).empty() && !MatchesAnyWildcard(kAmounts, name);
}

std::vector<PluginResource> PluginResourcesOf(const kube::Node& node) {
  std::vector<PluginResource> resources;
  for (const auto& [name, quantity] : node.status.allocatable) {
    if (resources.size() == kMaxPluginResources || !IsPluginResource(name)) continue;
    const int64_t amount = ParseWholeQuantity(quantity).value_or(0);
    if (amount > 0 && amount <= kMaxPluginDevices) resources.push_back({name, amount});
  }
  return resources;
}

kube::Collection UnfinishedPods() { return kube::Pods().WithFields("status.phase!=Succeeded,status.phase!=Failed"); }

// The API server's cache has an index by node, where etcd would be searched through. The cache gives no pages, so a
// reply that is too large is asked for again.
template <class T>
Result<std::vector<T>> ListPodsOfNode(kube::Client& client, const kube::Collection& pods, T (*parse)(const Value&)) {
  auto cached =
      client.ListPage({.verb = kube::Verb::kList, .collection = pods, .query = {{"resourceVersion", "0"}}}, parse);
  if (cached || cached.error().kind != Error::Kind::kInvalid) return cached;
  return client.ListAll(pods, parse);
}

// May also visit pods of other nodes, and a pod twice.
template <class T, class Visit>
Status ForEachPodOn(kube::Client& client, const kube::Collection& pods, const StringSet& nodes,
                    T (*parse)(const Value&), const Visit& visit) {
  if (nodes.size() > kMaxPodLists) {
    return client.ListRestarting(
        pods.WithFields("spec.nodeName!="), [] {}, [&](const Value& pod) { visit(parse(pod)); });
  }
  std::deque<std::future<Result<std::vector<T>>>> lists;
  for (auto next = nodes.begin(); next != nodes.end() || !lists.empty(); lists.pop_front()) {
    for (; next != nodes.end() && lists.size() < kPodListsAtOnce; ++next) {
      lists.push_back(std::async(std::launch::async, ListPodsOfNode<T>, std::ref(client), pods.OnNode(*next), parse));
    }
    ASSAY_ASSIGN(const std::vector<T> listed, lists.front().get());
    for (const T& pod : listed) visit(pod);
  }
  return {};
}

// One run of ReadHoldingPods.
class HoldingPodReader {
 public:
  explicit HoldingPodReader(kube::Client& client) : client_(client) {}

  void AddNode(const kube::Node& node, bool with_names) {
    std::vector<PluginResource> resources = PluginResourcesOf(node);
    if (!resources.empty()) {
      found_.plugin_resources[node.name] = std::move(resources);
      plugin_nodes_.insert(node.name);
    }
    if (!with_names) return;
    const auto report = ParseCoreReport(kube::ValueOf(node.annotations, kCoresAnnotation));
    if (!report) return;
    for (const auto& [uid, cores] : report->pods) {
      if (Total(cores.required) + Total(cores.best_effort) == 0) continue;
      found_.names.try_emplace(uid);
      if (!plugin_nodes_.contains(node.name)) other_holders_.emplace_back(node.name, uid);
    }
  }

  HoldingPods Read() && {
    Status read = ForEachPodOn(client_, UnfinishedPods(), plugin_nodes_, kube::ParsePod,
                               [this](const kube::Pod& pod) { AddPod(pod); });
    found_.has_plugin_holders = read.has_value();
    if (read) read = ReadOtherNames();
    if (!read) LogWarning("what pods hold is unknown: {}", WithRoleHint(read.error()).message);
    return std::move(found_);
  }

 private:
  void AddName(const kube::ObjectMeta& pod) {
    if (const auto wanted = found_.names.find(pod.uid); wanted != found_.names.end()) wanted->second = pod.key();
  }

  void AddPod(const kube::Pod& pod) {
    AddName(pod);
    const auto resources = found_.plugin_resources.find(pod.spec.node_name);
    if (resources == found_.plugin_resources.end()) return;
    for (const auto& [name, thousandths] : PodRequests(pod)) {
      const auto resource = std::ranges::find(resources->second, name, &PluginResource::name);
      if (thousandths > 0 && resource != resources->second.end()) resource->holders[pod.key()] = thousandths / 1000;
    }
  }

  StringSet NodesWithUnnamedHolders() const {
    StringSet nodes;
    for (const auto& [node, uid] : other_holders_) {
      if (found_.names.at(uid).empty()) nodes.insert(node);
    }
    return nodes;
  }

  Status ReadOtherNames() {
    const kube::Collection pods = UnfinishedPods().MetadataOnly();
    if (NodesWithUnnamedHolders().size() > kMaxPodLists) {
      // Where the webhook runs, most holders have this label.
      const auto add = [this](const Value& pod) { AddName(kube::ParseObjectMeta(pod)); };
      ASSAY_TRY(client_.ListRestarting(pods.WithLabels(std::string(kLatchedLabel)), [] {}, add));
    }
    return ForEachPodOn(client_, pods, NodesWithUnnamedHolders(), kube::ParseObjectMeta,
                        [this](const kube::ObjectMeta& pod) { AddName(pod); });
  }

  kube::Client& client_;
  HoldingPods found_;
  StringSet plugin_nodes_;
  // The node and UID of each pod that holds cores elsewhere than on those nodes.
  std::vector<std::pair<std::string, std::string>> other_holders_;
};

}  // namespace

HoldingPods ReadHoldingPods(kube::Client& client, const std::vector<kube::Node>& nodes, bool with_names) {
  HoldingPodReader reader(client);
  for (const kube::Node& node : nodes) reader.AddNode(node, with_names);
  return std::move(reader).Read();
}

}  // namespace assay::cli
