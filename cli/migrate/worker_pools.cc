#include "cli/migrate/worker_pools.h"

#include <algorithm>
#include <tuple>

#include "agent/config/config_file.h"

namespace assay::cli::migrate {
namespace {

const kube::PodSpec& PodOf(const WorkerConfig& worker) { return worker.component->workload.pod; }

bool AreAlike(const WorkerConfig& a, const WorkerConfig& b) {
  return std::tie(a.document, a.features_directory, a.rules_directory) ==
         std::tie(b.document, b.features_directory, b.rules_directory);
}

// Each of `selectors` with each value that the requirement allows.
std::vector<StringMap> Narrowed(const std::vector<StringMap>& selectors, const kube::Requirement& requirement) {
  std::vector<StringMap> narrowed;
  for (const StringMap& selector : selectors) {
    for (const std::string& value : requirement.values) {
      StringMap with_value = selector;
      if (with_value.emplace(requirement.key, value).first->second == value) narrowed.push_back(std::move(with_value));
    }
  }
  return narrowed;
}

Failure CannotTellApart(const WorkerConfig& a, const WorkerConfig& b, std::string_view why) {
  return Invalid("{} and {} have different settings, and {}; give each a nodeSelector that only its own nodes match",
                 a.component->Describe(), b.component->Describe(), why);
}

}  // namespace

std::vector<StringMap> PlainSelectorsOf(const kube::PodSpec& pod) {
  std::vector<kube::NodeSelectorTerm> terms = pod.affinity.node_affinity.required;
  if (terms.empty()) terms.emplace_back();
  std::vector<StringMap> all;
  for (const kube::NodeSelectorTerm& term : terms) {
    std::vector<StringMap> selectors = {pod.node_selector};
    for (const kube::Requirement& requirement : term.match_expressions) {
      if (requirement.op != kube::Operator::kIn || selectors.size() * requirement.values.size() > kMaxPools) return {};
      selectors = Narrowed(selectors, requirement);
    }
    if (!term.match_fields.empty() || std::ranges::any_of(selectors, &StringMap::empty)) return {};
    all.insert(all.end(), selectors.begin(), selectors.end());
  }
  return all;
}

bool Selects(const kube::PodSpec& pod, const kube::Node& node) {
  const std::vector<kube::NodeSelectorTerm>& terms = pod.affinity.node_affinity.required;
  const auto matches = [&node](const kube::NodeSelectorTerm& term) { return term.Matches(node); };
  return std::ranges::includes(node.labels, pod.node_selector) &&
         (terms.empty() || std::ranges::any_of(terms, matches));
}

bool RunsOn(const kube::PodSpec& pod, const kube::Node& node) {
  const auto is_tolerated = [&pod](const kube::Taint& taint) {
    return taint.effect == kube::kPreferNoSchedule || taint.key.starts_with("node.kubernetes.io/") ||
           std::ranges::any_of(pod.tolerations, [&taint](const kube::Toleration& it) { return it.Tolerates(taint); });
  };
  return Selects(pod, node) && std::ranges::all_of(node.spec.taints, is_tolerated);
}

Result<WorkerPools> MakeWorkerPools(const std::vector<WorkerConfig>& workers) {
  if (workers.empty()) return WorkerPools();
  // The common settings need no selector, so they are those of the workers that select most widely.
  const auto narrowness = [](const WorkerConfig& worker) {
    const std::vector<StringMap> selectors = PlainSelectorsOf(PodOf(worker));
    return selectors.empty() ? size_t{0} : selectors.front().size();
  };
  WorkerPools made{.common = &*std::ranges::min_element(workers, {}, narrowness)};
  for (const WorkerConfig& worker : workers) {
    if (AreAlike(worker, *made.common)) continue;
    const std::vector<StringMap> selectors = PlainSelectorsOf(PodOf(worker));
    if (selectors.empty()) return CannotTellApart(*made.common, worker, "neither selects its nodes as a pool can");
    for (size_t i = 0; i < selectors.size(); ++i) {
      const std::string& name = worker.component->workload.name;
      made.pools.push_back({i == 0 ? name : fmt::format("{}-{}", name, i + 1), selectors[i], &worker});
    }
  }
  std::ranges::stable_sort(made.pools, std::greater(), [](const auto& pool) { return pool.node_selector.size(); });
  return made;
}

Status CheckPoolOfNode(const WorkerPools& pools, const std::vector<WorkerConfig>& workers, const kube::Node& node) {
  if (pools.pools.empty()) return {};
  const auto pool = std::ranges::find_if(pools.pools, [&node](const WorkerPools::Entry& entry) {
    return std::ranges::includes(node.labels, entry.node_selector);
  });
  const WorkerConfig& chosen = pool == pools.pools.end() ? *pools.common : *pool->config;
  for (const WorkerConfig& worker : workers) {
    if (RunsOn(PodOf(worker), node) && !AreAlike(worker, chosen)) {
      return CannotTellApart(worker, chosen, "both select the Node " + node.name);
    }
  }
  return {};
}

const WorkerConfig* WorkersOf(const std::vector<WorkerConfig>& workers, const kube::Node& node) {
  for (const auto test : {RunsOn, Selects}) {
    for (const WorkerConfig& worker : workers) {
      if (test(PodOf(worker), node)) return &worker;
    }
  }
  return nullptr;
}

Placement PlacementOf(const std::vector<const Component*>& components) {
  if (components.empty()) return {};
  Placement placement{components.front()->workload.pod.node_selector};
  for (const Component* component : components) {
    const StringMap& own = component->workload.pod.node_selector;
    std::erase_if(placement.node_selector, [&own](const auto& label) { return std::ranges::count(own, label) == 0; });
  }
  // What not all of them ask for goes into a term for each.
  std::vector<kube::NodeSelectorTerm>& any_of = placement.affinity.required;
  for (const Component* component : components) {
    const kube::PodSpec& pod = component->workload.pod;
    std::vector<kube::NodeSelectorTerm> terms = pod.affinity.node_affinity.required;
    if (terms.empty()) terms.emplace_back();
    for (kube::NodeSelectorTerm& term : terms) {
      for (const auto& [key, value] : pod.node_selector) {
        if (!placement.node_selector.contains(key))
          term.match_expressions.push_back({key, kube::Operator::kIn, {value}});
      }
      if (term.empty()) return {placement.node_selector};
      if (std::ranges::count(any_of, term) == 0) any_of.push_back(std::move(term));
    }
  }
  return placement;
}

}  // namespace assay::cli::migrate
