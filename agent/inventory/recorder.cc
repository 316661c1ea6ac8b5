#include "agent/inventory/recorder.h"

#include <algorithm>
#include <utility>

#include "agent/inventory/facts.h"
#include "agent/inventory/record_checks.h"
#include "agent/inventory/recorded_features.h"
#include "agent/inventory/section_codec.h"
#include "agent/plan/device_files.h"
#include "labels/rules/rule_file.h"
#include "lib/base/hash.h"
#include "lib/base/yaml.h"

namespace assay {
namespace {

constexpr std::string_view kDocumentStart = "---\n";

// Comments and other pools are dropped, so that editing them rewrites no inventory.
std::string DocumentsWithoutPools(const Result<std::vector<Value>>& documents) {
  std::string text;
  if (!documents) return text;
  for (const Value& document : *documents) {
    std::vector<Value::Member> members;
    for (const Value::Member& member : document.members()) {
      if (member.key != "pools") members.push_back(member);
    }
    if (!members.empty()) text += fmt::format("{}{}\n", kDocumentStart, ToJson(Value::Map(std::move(members))));
  }
  return text;
}

// The names of the adapters' interfaces that have left the host's namespace, which are put back into `adapters`. Some
// CNI plugins move a whole interface into a pod.
StringSet RestoreLentInterfaces(const NetworkAdapters& earlier, NetworkAdapters& adapters) {
  StringSet lent;
  for (NetworkAdapter& adapter : adapters) {
    if (!adapter.interfaces.empty()) continue;
    const auto before = std::ranges::find(earlier, adapter.pci_address, &NetworkAdapter::pci_address);
    if (before == earlier.end() || before->driver != adapter.driver || before->ids != adapter.ids) continue;
    adapter.interfaces = before->interfaces;
    lent.insert(adapter.interfaces.begin(), adapter.interfaces.end());
  }
  return lent;
}

OfferEvidence FindOfferEvidence(const HostFs& host, const Config& config, const Inventory& inventory) {
  OfferEvidence evidence{.plugin_families = ReadPluginFamilies(host).value_or(PluginFamilies())};
  std::vector<Device> catalog = DeviceCatalog(inventory);
  RecordPluginFamilies(catalog, ReadPluginTraces(host, config.kubelet_directory), {}, evidence.plugin_families);
  FindDeviceFiles(host, inventory, config.nvml.driver_roots, catalog);
  for (const Device& device : catalog) {
    if (device.lacks_files) evidence.lacking_files[device.slice.name] = *device.withheld;
  }
  return evidence;
}

// One run of RecordMachine.
class MachineRecorder {
 public:
  MachineRecorder(const HostFs& host, const RecordInputs& inputs, const StringMap& previous)
      : host_(host),
        inputs_(inputs),
        config_(*inputs.plan.config),
        inventory_(*inputs.plan.inventory),
        previous_(previous),
        needs_(NeedsOf(config_.labels, *inputs.plan.local, *inputs.plan.cluster)),
        network_(ProbeNetwork(host, inventory_.pci)) {}

  StringMap Record() {
    ForEachTypedProbe(
        [this](ProbeId /*id*/, auto member, const auto& spec) { PutProbe(spec.name, inventory_.*member); });
    PutNetwork();
    for (const NfdSource& source : NfdSources()) PutSource(source);
    Put(kConfigSection, inputs_.config);
    PutLocalFiles();
    PutGroupFacts();
    const auto has_answer = [](const auto& it) { return it.value || it.outcome == ProbeOutcome::kAbsent; };
    if (has_answer(inventory_.accelerators) && has_answer(inventory_.attached) && !inventory_.runtimes.pending()) {
      Put(kOfferSection, FindOfferEvidence(host_, config_, inventory_));
    } else {
      Keep(kOfferSection);
    }
    DropUnpublishedSections();
    DropLargestSections();
    return std::move(sections_);
  }

  const Probed<NetworkAdapters>& network() const { return network_; }

 private:
  template <class T>
  void Put(std::string_view name, const T& content) {
    if (auto packed = stored::PackSection(content)) sections_.emplace(name, *std::move(packed));
  }

  void Keep(std::string_view name) {
    if (const auto earlier = previous_.find(name); earlier != previous_.end()) sections_.insert(*earlier);
  }

  template <class T>
  std::optional<T> PreviousValue(std::string_view name) const {
    auto section = stored::UnpackSection<Probed<T>>(previous_, name);
    return section && *section ? std::move((*section)->value) : std::nullopt;
  }

  // A daemon that has just started has no last good value of its own.
  template <class T>
  void PutStatusAndValue(std::string_view name, const Probed<T>& probed) {
    if (probed.pending()) {
      Keep(name);
    } else if (probed.failed() && !probed.value) {
      Put(name, Probed<T>{static_cast<const ProbeStatus&>(probed), PreviousValue<T>(name)});
    } else if (!probed.value || CheckRecorded(*probed.value)) {
      Put(name, probed);
    }
  }

  template <class T>
  void PutProbe(std::string_view name, const Probed<T>& probed) {
    PutStatusAndValue(name, probed);
  }

  void PutProbe(std::string_view name, Probed<Topology> probed) {
    if (probed.value) {
      Topology& topology = *probed.value;
      const Topology layout{.cores = std::exchange(topology.cores, {}),
                            .packages = std::exchange(topology.packages, {}),
                            .caches = std::exchange(topology.caches, {})};
      if (CheckRecordedLayout(layout)) Put(kLayoutSection, layout);
      if (!sections_.contains(kLayoutSection)) return;
    } else if (probed.outcome != ProbeOutcome::kAbsent) {
      Keep(kLayoutSection);
    }
    PutStatusAndValue(name, probed);
  }

  void PutProbe(std::string_view name, Probed<KernelCommandLine> probed) {
    if (!KnowsWhatIsInUse()) {
      Keep(name);
      return;
    }
    if (probed.value) KeepParametersInUse(needs_, *probed.value);
    PutStatusAndValue(name, probed);
  }

  // The command line and the kernel's section are kept together, since the second says what the first has.
  bool KnowsWhatIsInUse() const {
    const bool pending = inputs_.plan.cluster->pending() || inventory_.cmdline.pending() ||
                         StatusOf(inventory_, ProbeId::kNfdKernel).pending();
    return !pending || !previous_.contains(ToString(ProbeId::kNfdKernel));
  }

  void PutNetwork() {
    if (network_.value) {
      const auto earlier = PreviousValue<NetworkAdapters>(kNetworkSection);
      if (earlier) lent_interfaces_ = RestoreLentInterfaces(*earlier, *network_.value);
    }
    PutStatusAndValue(kNetworkSection, network_);
  }

  void PutSource(const NfdSource& source) {
    const std::string name = ToString(source.probe);
    const bool is_kernel = source.probe == ProbeId::kNfdKernel;
    const bool is_network = source.probe == ProbeId::kNfdNetwork;
    if (!RequireSysfs(host_) || (is_kernel && !KnowsWhatIsInUse()) || (is_network && !network_.value)) {
      Keep(name);
      return;
    }
    const WorkerSettings& settings = config_.labels.worker;
    Probed<Features> probed = ProbeLastingFeatures(host_, source, settings, inputs_.node_name, inventory_.pci);
    Features& features = *probed.value;
    if (is_kernel) {
      AddKernelFactsInUse(inventory_, settings, needs_, features);
      KeepLastingModules(host_, needs_, features);
    }
    if (is_network) {
      const Features earlier =
          lent_interfaces_.empty() ? Features() : PreviousValue<Features>(name).value_or(Features());
      KeepLastingInterfaces(*network_.value, lent_interfaces_, earlier, features);
    }
    WithholdUnpublishedFeatures(source, settings, features);
    Put(name, probed);
  }

  void PutLocalFiles() {
    // The daemon has found a folder misnamed or unreadable, and draws no conclusion from its files.
    const auto is_of_folder = [](const Problem& it) { return it.origin == "config" || it.origin == "rulefile"; };
    if (std::ranges::any_of(inputs_.plan.local->rule_faults.problems, is_of_folder)) return;
    const KeyFilter published{.exclude = config_.labels.worker.no_publish_features};
    if (published.Allows("local.feature") && published.Allows("local.label")) PutFeatureFiles();
    const auto files = ReadRuleFileTexts(host_, config_, inputs_.own_rules, kMaxRecordedRuleBytes);
    if (files && CheckRecorded(*files)) Put(kRuleFilesSection, *files);
  }

  // The grace period at a daemon's start is no change of the machine, so neither its start nor its end causes a write.
  void PutFeatureFiles() {
    const LocalInputs& local = *inputs_.plan.local;
    if (local.features_settling && previous_.contains(kFeatureFilesSection)) {
      Keep(kFeatureFilesSection);
      return;
    }
    LocalFiles files = local.features;
    if (local.features_settling) files.conclusive = true;
    Put(kFeatureFilesSection, files);
  }

  void PutGroupFacts() {
    if (!inputs_.group_needs || !RequireSysfs(host_)) {
      Keep(kGroupsSection);
    } else if (!inputs_.group_needs->empty()) {
      Put(kGroupsSection, ProbeGroupFacts(host_, config_.labels.worker, *inputs_.group_needs));
    }
  }

  // These sections say the same as a feature does.
  void DropUnpublishedSections() {
    const KeyFilter published{.exclude = config_.labels.worker.no_publish_features};
    if (!published.Allows("pci.device")) sections_.erase(ToString(ProbeId::kPci));
    if (!published.Allows("network.device")) sections_.erase(std::string(kNetworkSection));
    if (!published.Allows(kCmdlineFeature)) sections_.erase(ToString(ProbeId::kCmdline));
  }

  void DropLargestSections() {
    const auto size_of = [](const StringMap::value_type& it) { return it.first.size() + it.second.size(); };
    size_t bytes = 0;
    for (const auto& section : sections_) bytes += size_of(section);
    while (bytes > kMaxInventoryBytes) {
      const auto largest = std::ranges::max_element(sections_, {}, size_of);
      bytes -= size_of(*largest);
      sections_.erase(largest);
    }
    if (!sections_.contains(kLayoutSection) && inventory_.topology.value) sections_.erase(ToString(ProbeId::kTopology));
  }

  const HostFs& host_;
  const RecordInputs& inputs_;
  const Config& config_;
  const Inventory& inventory_;
  const StringMap& previous_;
  const NfdNeeds needs_;
  Probed<NetworkAdapters> network_;
  StringSet lent_interfaces_;
  StringMap sections_;
};

}  // namespace

ConfigTexts ConfigTextsOf(const ConfigPaths& paths, const ConfigFile& file, const Pool* pool) {
  // The files have been parsed before, so they parse.
  ConfigTexts texts;
  if (paths.config) {
    texts.own = DocumentsWithoutPools(ParseYaml(file.files.front().text.value_or(""), "", kUserFileLimits));
  }
  if (pool != nullptr) texts.own += fmt::format("{}{}\n", kDocumentStart, pool->settings);
  if (paths.nfd_worker) {
    texts.nfd_worker = DocumentsWithoutPools(ParseYaml11(file.files.back().text.value_or(""), "", kUserFileLimits));
  }
  return texts;
}

Recording RecordMachine(const HostFs& host, const RecordInputs& inputs, const NodeInventory& previous,
                        WallClock::time_point now) {
  MachineRecorder recorder(host, inputs, previous.sections);
  Recording recording{.inventory = {previous.facts, previous.incomplete_sources, previous.changes, recorder.Record()}};
  const std::string digest = StableHash(inputs.config.own + "\n" + inputs.config.nfd_worker).substr(8);
  const Features system = ProbeSystemFeatures(host, inputs.plan.config->labels.worker);
  const ObservedFacts observed = ObserveFacts(*inputs.plan.inventory, recorder.network(), system, inputs.pool, digest);
  recording.changes = UpdateFacts(observed, now, recording.inventory);
  return recording;
}

}  // namespace assay
