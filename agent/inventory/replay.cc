#include "agent/inventory/replay.h"

#include <algorithm>
#include <array>

#include "agent/inventory/recorded_features.h"
#include "agent/plan/device_faults.h"
#include "lib/base/log.h"

namespace assay {
namespace {

constexpr std::string_view kOtherSettings = "unknown: the node has not probed with these settings";

// Not the features of the command line, which the kernel's section also speaks of.
void ClearSource(const NfdSource& source, bool is_known, Features& features) {
  for (const std::string& name : source.FeatureNames()) {
    MarkFeatureUnknown(name, features);
    if (is_known) features.unknown.erase(name);
  }
}

void ForgetOtherFeatures(const WorkerSettings& in_use, const WorkerSettings& settings, Inventory& inventory) {
  for (auto& [probe, probed] : inventory.nfd) {
    if (!probed.value) continue;
    const NfdSource& source = *FindNfdSource(probe);
    if (!settings.feature_sources.contains(source.name)) {
      ClearSource(source, true, *probed.value);
    } else if (!in_use.feature_sources.contains(source.name) ||
               (probe == ProbeId::kNfdFake && settings.fake != in_use.fake)) {
      ClearSource(source, false, *probed.value);
    } else if (probe == ProbeId::kNfdKernel && settings.kernel_config_file != in_use.kernel_config_file) {
      MarkFeatureUnknown("kernel.config", *probed.value);
    }
  }
}

const StringMap* FindRecordedFunction(const Inventory& inventory, std::string_view address) {
  const auto source = inventory.nfd.find(ProbeId::kNfdPci);
  if (source == inventory.nfd.end() || !source->second.value) return nullptr;
  for (const auto& [feature, functions] : source->second.value->instances) {
    for (const StringMap& function : functions) {
      if (ValueAt(function, "address") == address) return &function;
    }
  }
  return nullptr;
}

LocalInputs ReplayLocalInputs(const MachineRecord& record, const LocalInputs* own_rules) {
  LocalInputs local{.features = record.feature_files.value_or(LocalFiles{.conclusive = false})};
  if (record.rule_files) {
    std::vector<RuleFileText> files = *record.rule_files;
    if (own_rules != nullptr) std::erase_if(files, [](const RuleFileText& file) { return file.from_flag; });
    AddRuleFiles(files, local);
  } else {
    local.rule_faults.incomplete_sources.AddAll(OriginKind::kRuleFile);
  }
  if (own_rules != nullptr) {
    local.rules.insert(local.rules.end(), own_rules->rules.begin(), own_rules->rules.end());
    local.rule_faults.Merge(own_rules->rule_faults);
  }
  return local;
}

}  // namespace

Result<ConfigFile> RestoreConfig(const ConfigTexts& in_use, const ConfigPaths& paths, const ConfigFile& given) {
  const FileContent own = paths.config ? given.files.front() : FileContent{"its configuration", in_use.own};
  const FileContent worker =
      paths.nfd_worker ? given.files.back() : FileContent{"its worker configuration", in_use.nfd_worker};
  return ParseConfig({own.path, worker.path}, {own, worker});
}

void ForgetWhatSettingsChange(const Config& in_use, const Config& config, MachineRecord& record) {
  const ProbeSettings before = in_use.ForProbes("", {});
  ProbeSettings after = config.ForProbes("", {});
  // No result depends on the first three, and NFD's sources are told apart below.
  after.runtimes.classes = before.runtimes.classes;
  after.runtimes.timeout = before.runtimes.timeout;
  after.nvml.timeout = before.nvml.timeout;
  after.nfd = before.nfd;
  for (const ProbeId probe : WithDependents(ProbesAffectedBy(before, after))) record.MarkUnknown(probe, kOtherSettings);
  ForgetOtherFeatures(in_use.labels.worker, config.labels.worker, record.inventory);

  if (config.kubelet_directory != in_use.kubelet_directory) record.offer.reset();
  if (config.nfd.features_directory.empty()) {
    record.feature_files = LocalFiles();
  } else if (config.nfd.features_directory != in_use.nfd.features_directory) {
    record.feature_files.reset();
  }
  if (config.nfd.rules_directory.empty() && record.rule_files) {
    std::erase_if(*record.rule_files, [](const RuleFileText& file) { return !file.from_flag; });
  } else if (config.nfd.rules_directory != in_use.nfd.rules_directory) {
    record.rule_files.reset();
  }
}

PlanInputs ReplayMachine(const MachineRecord& record, const Config& config, const LocalInputs* own_rules,
                         ClusterFacts cluster) {
  return {.config = std::make_shared<const Config>(config),
          .inventory = std::make_shared<const Inventory>(record.inventory),
          .local = std::make_shared<const LocalInputs>(ReplayLocalInputs(record, own_rules)),
          .cluster = std::make_shared<const ClusterInputs>(std::move(cluster.objects)),
          .history = std::make_shared<const RuleHistory>(std::move(cluster.history))};
}

SharedCatalog ReplayDevices(const MachineRecord& record, const Config& config, const kube::Node* node,
                            const std::vector<kube::ResourceSlice>& slices) {
  const auto is_unknown = [&record](ProbeId probe) { return record.unknown_probes.contains(probe); };
  const std::array needed = {ProbeId::kAccelerators, ProbeId::kAttached, ProbeId::kRuntimes};
  if (!config.owns_node_resources() || !record.offer || std::ranges::any_of(needed, is_unknown)) return nullptr;
  const auto withhold_lacking = [&lacking = record.offer->lacking_files](std::vector<Device>& catalog) {
    for (Device& device : catalog) {
      const auto reason = lacking.find(device.slice.name);
      device.lacks_files = !device.withheld && reason != lacking.end();
      if (device.lacks_files) device.withheld = Truncate(reason->second, kKiB);
    }
  };
  PluginFamilies plugin_families = record.offer->plugin_families;
  for (auto& [family, plugin] : plugin_families) plugin = Truncate(plugin, kKiB);
  return BuildDeviceCatalog({}, withhold_lacking, OfferInputsOnce(config, node, slices), record.inventory,
                            plugin_families);
}

HealthSummary PublishedHealth(const Config& config, const kube::Node& node,
                              const std::vector<kube::ResourceSlice>& slices) {
  if (!config.health.enabled) return {};
  const std::string& annotation = kube::ValueOf(node.annotations, kHealthAnnotation);
  Result<HealthSummary> parsed = annotation.empty() ? HealthSummary() : ParseHealthAnnotation(annotation);
  if (!parsed) LogWarning("the health of its devices is unknown: {}", parsed.error().message);
  HealthSummary health = std::move(parsed).value_or(HealthSummary());
  // The annotation lists only so many.
  for (const kube::ResourceSlice& slice : slices) {
    for (const kube::Device& device : slice.devices) {
      const auto taint = std::ranges::find(device.taints, kUnhealthyTaint, &kube::Taint::key);
      if (slice.driver != kDomain || taint == device.taints.end()) continue;
      if (const auto reason = ParseFaultReason(taint->value))
        health.faults.try_emplace(device.name, DeviceFault{*reason});
    }
  }
  return health;
}

NearNodes LocateNearTargets(const MachineRecord& record, const NearTargets& targets) {
  const std::optional<Topology>& topology = record.inventory.topology.value;
  const std::vector<NumaNode> numa_nodes = topology ? topology->numa_nodes : std::vector<NumaNode>();
  NearNodes near;
  const auto add = [&](const std::string& target, bool is_known, std::optional<int> node) {
    if (!is_known) {
      near.problems.push_back(fmt::format("the {} is unknown to the inventory", target));
    } else if (node && *node >= 0) {
      near.numa_nodes.Add(*node);
    } else if (numa_nodes.size() > 1) {
      near.problems.push_back("the kernel names no NUMA node for the " + target);
    }
  };
  for (const int node : targets.numa_nodes.Members()) {
    add(fmt::format("NUMA node {}", node), std::ranges::count(numa_nodes, node, &NumaNode::id) > 0, node);
  }
  for (const std::string& address : targets.pci_addresses) {
    const StringMap* function = FindRecordedFunction(record.inventory, address);
    add("PCI function " + address, function != nullptr,
        function != nullptr ? ParseInteger<int>(ValueAt(*function, "numa_node")) : std::nullopt);
  }
  const NetworkAdapters adapters = record.network.value.value_or(NetworkAdapters());
  for (const std::string& name : targets.interfaces) {
    const auto adapter = std::ranges::find_if(
        adapters, [&name](const NetworkAdapter& it) { return std::ranges::count(it.interfaces, name) > 0; });
    add("interface " + name, adapter != adapters.end(), adapter != adapters.end() ? adapter->numa_node : std::nullopt);
  }
  return near;
}

}  // namespace assay
