#include "agent/config/config.h"

#include "labels/label_filter.h"
#include "labels/rules/read_rules.h"
#include "lib/base/names.h"

namespace assay {
namespace {

Status ReadHostPath(const Field& field, std::string& path) {
  ASSAY_TRY(field.Read(path));
  if (!path.empty() && !path.starts_with('/'))
    return field.Reject("must be an absolute path on the host, or empty for none");
  return {};
}

Status ReadNfdInstance(const Field& field, std::optional<std::string>& name) {
  if (!field.present()) return {};
  ASSAY_TRY(field.Read(name.emplace()));
  if (!name->empty() && !IsDnsSubdomain(*name))
    return field.Reject("must be lower-case letters, digits, dashes and dots");
  return {};
}

Status ReadLabelFilter(const Field& field, const PublishPolicy& policy, KeyFilter& filter) {
  ASSAY_TRY(field.AllowKeys({"include", "exclude"}));
  ASSAY_TRY(field["include"].Read(filter.include));
  ASSAY_ASSIGN(const auto patterns, field["include"].Items());
  for (const Field& pattern : patterns) {
    const Status checked = CheckIncludePattern(pattern.value().text(), !policy.auto_prefix);
    if (!checked) return pattern.Reject(checked.error().message);
  }
  return field["exclude"].Read(filter.exclude);
}

Status ReadTopologyUpdater(const Field& field, TopologyUpdaterSettings& settings) {
  ASSAY_TRY(field.AllowKeys({"excludeList", "podsFingerprint"}));
  ASSAY_ASSIGN(const auto nodes, field["excludeList"].Members());
  if (field["excludeList"].present()) settings.exclude_list.clear();
  for (const auto& [node, resources] : nodes) ASSAY_TRY(resources.Read(settings.exclude_list[node]));
  return field["podsFingerprint"].Read(settings.pods_fingerprint);
}

// It replaces NFD's own file whole. Unlike there, a word that is not known is an error.
Status ReadWorkerSection(const Field& field, LabelSettings& settings) {
  if (!field.present()) return {};
  settings.worker = {};
  ASSAY_ASSIGN(const auto warnings, ReadWorkerSettings(field, settings.worker));
  if (!warnings.empty()) return Invalid("{}", warnings.front());
  settings.worker_rules = ReadWorkerRules(field);
  settings.worker_white_list.reset();
  if (settings.worker.label_white_list.empty()) return {};
  auto pattern = Pattern::Compile(settings.worker.label_white_list);
  if (!pattern) return field["core"]["labelWhiteList"].Reject(pattern.error().message);
  settings.worker_white_list = *std::move(pattern);
  return {};
}

Status ReadNfd(const Field& field, Config& config) {
  ASSAY_TRY(field.AllowKeys({"labels", "rules", "nodeFeatures", "adopt", "instance", "featuresDir", "rulesDir",
                             "gracePeriod", "master", "worker", "resourceTopology", "topologyUpdater"}));
  ASSAY_TRY(field["labels"].Read(config.labels.nfd_default_labels));
  ASSAY_TRY(field["rules"].Read(config.nfd.rules));
  ASSAY_TRY(field["nodeFeatures"].Read(config.nfd.node_features));
  ASSAY_TRY(field["adopt"].Read(config.nfd.adopt));
  ASSAY_TRY(ReadNfdInstance(field["instance"], config.nfd.instance));
  ASSAY_TRY(ReadHostPath(field["featuresDir"], config.nfd.features_directory));
  ASSAY_TRY(ReadHostPath(field["rulesDir"], config.nfd.rules_directory));
  ASSAY_TRY(field["gracePeriod"].Read(config.nfd.grace_period));
  ASSAY_TRY(field["resourceTopology"].Read(config.nfd.resource_topology));
  ASSAY_TRY(ReadTopologyUpdater(field["topologyUpdater"], config.nfd.topology_updater));
  ASSAY_TRY(ReadWorkerSection(field["worker"], config.labels));
  if (field["master"].present()) {
    ASSAY_ASSIGN(config.labels.policy, ReadPublishPolicy(field["master"]));
  }
  return {};
}

Status ReadRescanInterval(const Field& field, std::optional<Milliseconds>& interval) {
  if (!field.present()) return {};
  ASSAY_TRY(field.Read(interval.emplace()));
  if (interval->count() > 0 && *interval < Milliseconds(100))
    return field.Reject("must be 100ms or more, or 0 for none");
  return {};
}

// Whatever else the configuration says.
void TurnOffAllButLabels(Config& config) {
  config.publish_slices = false;
  config.offer.clear();
  config.share.clear();
  config.declared.clear();
  config.invalid_declared.clear();
  config.health.enabled = false;
  config.nvml.enabled = false;
  config.runtimes.enabled = false;
  config.cores.enabled = false;
  config.cores.offer_as = CoresOfferedAs::kResource;
  config.nfd.resource_topology = false;
}

}  // namespace

Status ReadConfig(const Field& document, Config& config) {
  ASSAY_TRY(
      document.AllowKeys({"instance", "rescanInterval", "startupTaint", "labels", "vendorLabels", "slices", "devices",
                          "nvml", "runtimes", "nfd", "cores", "nri", "kubeletDir", "pools", "labelsOnly"}));
  ASSAY_TRY(document["instance"].Read(config.instance));
  if (!config.instance.empty() && (!IsDnsLabel(config.instance) || config.instance.size() > kMaxInstanceName)) {
    return document["instance"].Reject(
        fmt::format("must be at most {} lower-case letters, digits and dashes", kMaxInstanceName));
  }
  ASSAY_TRY(ReadRescanInterval(document["rescanInterval"], config.rescan_interval));
  ASSAY_TRY(document["startupTaint"].Read(config.startup_taint));
  if (!config.startup_taint.empty() && !IsQualifiedName(config.startup_taint)) {
    return document["startupTaint"].Reject("must be a taint's key alone, such as assay.node/starting");
  }
  ASSAY_TRY(document["slices"].AllowKeys({"publish"}));
  ASSAY_TRY(document["slices"]["publish"].Read(config.publish_slices));
  ASSAY_TRY(document["devices"].AllowKeys({"offer", "share", "migStrategy", "declared", "health"}));
  ASSAY_TRY(ReadOfferModes(document["devices"]["offer"], config.offer));
  ASSAY_TRY(ReadShareCounts(document["devices"]["share"], config.share));
  ASSAY_TRY(document["devices"]["migStrategy"].ReadChoice(
      config.mig_strategy, {{"mixed", MigStrategy::kMixed}, {"single", MigStrategy::kSingle}}));
  ASSAY_TRY(document["vendorLabels"].Read(config.vendor_labels));
  const Field declared = document["devices"]["declared"];
  ASSAY_TRY(ReadDeclarations(declared, config.declared));
  if (declared.present()) config.invalid_declared = FindInvalidDeclarations(declared);
  ASSAY_TRY(ReadHealthSettings(document["devices"]["health"], config.health));
  ASSAY_TRY(ReadNvmlSettings(document["nvml"], config.nvml));
  ASSAY_TRY(ReadRuntimeSettings(document["runtimes"], config.runtimes));
  ASSAY_TRY(ReadCoreSettings(document["cores"], config.cores));
  ASSAY_TRY(ReadNriSettings(document["nri"], config.nri));
  ASSAY_TRY(ReadHostPath(document["kubeletDir"], config.kubelet_directory));
  ASSAY_TRY(ReadNfd(document["nfd"], config));
  ASSAY_TRY(document["labelsOnly"].Read(config.labels.labels_only));
  if (config.labels_only()) TurnOffAllButLabels(config);
  return ReadLabelFilter(document["labels"], config.labels.policy, config.labels.filter);
}

}  // namespace assay
