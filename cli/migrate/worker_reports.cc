#include "cli/migrate/worker_reports.h"

#include <algorithm>

#include "agent/inventory/recorded_features.h"
#include "agent/inventory/replay.h"

namespace assay::cli::migrate {
namespace {

constexpr std::string_view kNotReported = "NFD does not report it";
constexpr const char* kLocalLabels = "local.label";

bool IsOfSource(std::string_view feature, std::string_view source) { return Split(feature, '.').front() == source; }

template <class ByName, class Pool, class Kept>
void Intern(ByName& features, const NfdNeeds& needs, Pool& pool, Kept& kept) {
  for (auto& [name, content] : features) {
    if (needs.Wants(name) || IsOfSource(name, "local")) kept.push_back(&*pool.emplace(name, std::move(content)).first);
  }
}

template <class ByName>
void MoveFeaturesOfSource(std::string_view source, ByName& from, ByName& to) {
  for (auto& [name, content] : from) {
    if (IsOfSource(name, source)) to[name] = std::move(content);
  }
}

LocalValues HostValuesOf(const StringMap& reported, const WorkerConfig& workers) {
  LocalValues values;
  for (const auto& [key, text] : reported) {
    if (!workers.mounted_feature_keys.contains(key)) values[key] = {text};
  }
  return values;
}

// A report does not say which file gave a key, so they become one file.
std::optional<LocalFiles> FeatureFilesOf(Features& report, const WorkerConfig& workers) {
  const KeyFilter published{.exclude = workers.settings.no_publish_features};
  if (workers.unlike_features.contains(kLocalLabels) || !published.Allows(kLocalLabels) ||
      !published.Allows("local.feature")) {
    return std::nullopt;
  }
  LocalFiles scan;
  if (!workers.features_directory) return scan;
  scan.files["features.d"] = {.labels = HostValuesOf(report.attributes[kLocalLabels], workers),
                              .features = HostValuesOf(report.attributes["local.feature"], workers)};
  return scan;
}

void AddSources(Features& report, const WorkerConfig& workers, Inventory& inventory) {
  for (const NfdSource& source : NfdSources()) {
    Features own;
    MoveFeaturesOfSource(source.name, report.flags, own.flags);
    MoveFeaturesOfSource(source.name, report.attributes, own.attributes);
    MoveFeaturesOfSource(source.name, report.instances, own.instances);
    if (!workers.settings.no_publish_features.empty()) WithholdUnpublishedFeatures(source, workers.settings, own);
    for (const auto& [feature, reason] : workers.unlike_features) {
      if (IsOfSource(feature, source.name)) MarkFeatureUnknown(feature, own);
    }
    inventory.nfd[source.probe] = {};
    inventory.nfd[source.probe].Update(std::move(own));
  }
}

// The settings under which NFD's workers made their report.
Config ConfigOf(const WorkerConfig& workers) {
  Config config;
  config.labels.worker = workers.settings;
  config.nfd.features_directory = workers.features_directory.value_or(config.nfd.features_directory);
  config.nfd.rules_directory = workers.rules_directory.value_or(config.nfd.rules_directory);
  return config;
}

std::vector<std::string> GapsOf(const WorkerConfig& workers, const Config& in_use, const Config& config) {
  std::vector<std::string> gaps;
  const WorkerSettings& before = workers.settings;
  const WorkerSettings& after = config.labels.worker;
  if (!before.no_publish_features.empty()) {
    gaps.push_back(fmt::format("NFD's workers do not report {}", Join(before.no_publish_features, ", ")));
  }
  if (workers.rules_directory)
    gaps.push_back("the rules in the host's " + *workers.rules_directory + " cannot be read from here");
  for (const auto& [feature, reason] : workers.unlike_features) gaps.push_back(reason);
  if (!std::ranges::includes(before.feature_sources, after.feature_sources) ||
      before.kernel_config_file != after.kernel_config_file ||
      in_use.nfd.features_directory != config.nfd.features_directory ||
      in_use.nfd.rules_directory != config.nfd.rules_directory) {
    gaps.emplace_back("the values have assay read sources or files that NFD does not");
  }
  return gaps;
}

}  // namespace

void WorkerReports::Put(const std::string& node, Features features) {
  Report& report = by_node_[node] = {};
  Intern(features.flags, needs_, flags_, report.flags);
  Intern(features.attributes, needs_, attributes_, report.attributes);
  Intern(features.instances, needs_, instances_, report.instances);
}

std::optional<Features> WorkerReports::Find(const std::string& node) const {
  const auto report = by_node_.find(node);
  if (report == by_node_.end()) return std::nullopt;
  Features features;
  for (const auto* feature : report->second.flags) features.flags.insert(*feature);
  for (const auto* feature : report->second.attributes) features.attributes.insert(*feature);
  for (const auto* feature : report->second.instances) features.instances.insert(*feature);
  return features;
}

ReportedMachine MachineFromReport(std::optional<Features> report, const WorkerConfig* workers, const Config& config) {
  ReportedMachine machine;
  MachineRecord& record = machine.record;
  const bool is_reported = report && workers != nullptr;
  for (const ProbeId probe : AllProbes()) {
    if (!is_reported || FindNfdSource(probe) == nullptr) record.MarkUnknown(probe, kNotReported);
  }
  if (!is_reported) {
    machine.gaps.emplace_back("no NodeFeature of NFD's worker describes the node; see whether a worker runs there");
    return machine;
  }
  record.feature_files = FeatureFilesOf(*report, *workers);
  if (!workers->rules_directory) record.rule_files.emplace();
  AddSources(*report, *workers, record.inventory);
  const Config in_use = ConfigOf(*workers);
  ForgetWhatSettingsChange(in_use, config, record);
  machine.gaps = GapsOf(*workers, in_use, config);
  return machine;
}

}  // namespace assay::cli::migrate
