#include "cli/migrate/chart_values.h"

#include <algorithm>

#include "lib/base/names.h"
#include "lib/base/yaml.h"

namespace assay::cli::migrate {
namespace {

// NFD lets rules set labels below k8s.io. assay does only where extraLabelNs names the prefix.
void AllowPrefixesInUse(const Survey& survey, MasterConfig& master, Notes& notes) {
  StringSet keys = survey.labels;
  for (const auto& [name, object] : survey.rule_objects) {
    // extraLabelNs would override a denial.
    if (!master.denied_label_namespaces.empty()) break;
    for (const Rule& rule : object.rules->rules) {
      for (const auto& [key, value] : rule.labels) keys.insert(key);
    }
  }
  for (const std::string& key : keys) {
    const std::string_view prefix = KeyPrefix(key);
    if (!InDomain(prefix, "k8s.io") || !IsQualifiedName(key) || !master.extra_label_namespaces.emplace(prefix).second)
      continue;
    notes.push_back(
        fmt::format("{} is added to extraLabelNs, since assay sets no label below k8s.io unasked.", prefix));
  }
}

// Sets the two folders where they differ from those of `below`. A folder that NFD does not mount is the usual one.
void AddFolders(const WorkerConfig& worker, const WorkerConfig& below, Value& nfd) {
  const Config::Nfd usual;
  const std::string features = worker.features_directory.value_or(usual.features_directory);
  if (features != below.features_directory.value_or(usual.features_directory)) nfd.At("featuresDir") = features;
  const std::string rules = worker.rules_directory.value_or(usual.rules_directory);
  if (rules != below.rules_directory.value_or(usual.rules_directory)) nfd.At("rulesDir") = rules;
}

Value NfdSection(const NfdSettings& settings, const MasterConfig& master, const WorkerPools& pools) {
  Value nfd = Value::Map();
  if (!master.instance.empty()) nfd.At("instance") = master.instance;
  if (!master.applies_rules) nfd.At("rules") = false;
  if (const Value document = master.ToDocument(); !document.members().empty()) nfd.At("master") = document;
  if (pools.common != nullptr) AddFolders(*pools.common, WorkerConfig(), nfd);
  if (settings.topology_updater && !settings.topology_updater->members().empty()) {
    nfd.At("topologyUpdater") = *settings.topology_updater;
  }
  return nfd;
}

Value PoolEntry(const WorkerPools::Entry& pool, const WorkerConfig& common) {
  Value nfd = Value::Map();
  if (pool.config->document != common.document) nfd.At("worker") = pool.config->document;
  AddFolders(*pool.config, common, nfd);
  return Value::Map(
      {{"name", pool.name}, {"nodeSelector", pool.node_selector}, {"config", Value::Map({{"nfd", nfd}})}});
}

// Without what the chart selects anyway.
Placement LinuxPlacementOf(const Installation& nfd, Program program) {
  Placement placement = PlacementOf(nfd.Running(program));
  std::erase_if(placement.node_selector,
                [](const auto& it) { return it.first == kube::kOsLabel && it.second == "linux"; });
  return placement;
}

// A node that was kept from NFD must not get labels that would bring an operator's drivers to it.
void AddPlacement(const Placement& placement, Value& values) {
  if (!placement.node_selector.empty()) values.At("nodeSelector") = placement.node_selector;
  if (!placement.affinity.required.empty())
    values.At("affinity").At("nodeAffinity") = kube::ToValue(placement.affinity);
}

// Only where NFD's updater runs, since other nodes may have another producer.
Status TurnOnTopology(const Installation& nfd, const Placement& of_daemon, Value& values, Notes& notes) {
  const Placement of_updaters = LinuxPlacementOf(nfd, Program::kTopologyUpdater);
  if (of_updaters != of_daemon && of_daemon != Placement()) {
    notes.emplace_back(
        "The daemon runs only where NFD's workers do. Any other node of its topology updater keeps a "
        "NodeResourceTopology that nothing updates.");
  }
  if (of_updaters == of_daemon || of_updaters == Placement()) {
    values.At("config").At("nfd").At("resourceTopology") = true;
    return {};
  }
  const bool has_pools = values["config"].Has("pools");
  size_t count = 0;
  for (const Component* updater : nfd.Running(Program::kTopologyUpdater)) {
    const std::vector<StringMap> selectors = PlainSelectorsOf(updater->workload.pod);
    if (selectors.empty() || has_pools) {
      return Invalid(
          "{} runs on other nodes than the workers, and no pool can be made for those; give it the workers' selectors, "
          "or remove it and set nfd.resourceTopology yourself",
          updater->Describe());
    }
    for (const StringMap& selector : selectors) {
      Value pool = Value::Map({{"name", fmt::format("topology-{}", ++count)}, {"nodeSelector", selector}});
      pool.At("config").At("nfd").At("resourceTopology") = true;
      values.At("config").At("pools").Append(std::move(pool));
    }
  }
  return {};
}

}  // namespace

Result<Value> MakeChartValues(const Installation& nfd, const NfdSettings& settings, const WorkerPools& pools,
                              const Survey& survey, Notes& notes) {
  MasterConfig master = settings.master;
  AllowPrefixesInUse(survey, master, notes);
  Value values = Value::Map();
  if (const Value section = NfdSection(settings, master, pools); !section.members().empty()) {
    values.At("config").At("nfd") = section;
  }
  for (const WorkerPools::Entry& pool : pools.pools)
    values.At("config").At("pools").Append(PoolEntry(pool, *pools.common));
  if (pools.common != nullptr && !pools.common->document.members().empty()) {
    values.At("nfdWorkerConfig") = pools.common->document;
  }
  if (nfd.Running(Program::kGarbageCollector).empty()) values.At("nfdController").At("gc") = false;
  // Argo CD cannot let the chart see that these exist.
  if (nfd.installer.tool == Installer::Tool::kArgoCd) values.At("crds").At("nfd") = false;
  const Placement placement =
      LinuxPlacementOf(nfd, settings.workers.empty() ? Program::kTopologyUpdater : Program::kWorker);
  AddPlacement(placement, values);
  if (settings.topology_updater) ASSAY_TRY(TurnOnTopology(nfd, placement, values, notes));
  return values;
}

Result<Daemons> ReadChartValues(const Value& values, const std::string& source) {
  ASSAY_TRY(Field(values, source).Members());
  const Value& worker = values["nfdWorkerConfig"];
  const ConfigPaths paths{source + ", config", source + ", nfdWorkerConfig"};
  Daemons daemons;
  ASSAY_ASSIGN(daemons.config,
               ParseConfig(paths, {{*paths.config, ToYaml(values["config"])},
                                   {*paths.nfd_worker, worker.is_scalar() ? worker.text() : ToYaml(worker)}}));
  // Helm lays a map over the chart's, where null removes a key, and replaces a list.
  kube::PodSpec& pod = daemons.pod;
  pod.node_selector.emplace(kube::kOsLabel, "linux");
  for (const auto& [key, value] : values["nodeSelector"].members()) {
    pod.node_selector[key] = value.text();
    if (value.is_null()) pod.node_selector.erase(key);
  }
  pod.affinity.node_affinity = kube::ParseNodeAffinity(values["affinity"]["nodeAffinity"]);
  pod.tolerations = kube::ParseEach(values["tolerations"], kube::ParseToleration);
  if (!values.Has("tolerations")) pod.tolerations.push_back({.op = kube::TolerationOperator::kExists});
  return daemons;
}

}  // namespace assay::cli::migrate
