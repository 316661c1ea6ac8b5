#include "agent/inventory/machine_record.h"

#include <algorithm>
#include <array>

#include "agent/inventory/record_checks.h"
#include "agent/inventory/section_codec.h"
#include "probes/nfd/sources.h"

namespace assay {
namespace {

constexpr size_t kMaxCachedLayouts = 32;
constexpr size_t kMaxPartsOfCachedLayout = 2000;

constexpr std::string_view kLeftOutOfInventory =
    "unknown: it has not answered yet, is too large for the inventory, or is in core.noPublishFeatures";

template <class T>
Status UnpackIfNeeded(const StringMap& sections, std::string_view name, RecordDetail detail, std::optional<T>& target) {
  if (!IsSectionNeeded(name, detail)) return {};
  ASSAY_ASSIGN(target, stored::UnpackSection<T>(sections, name));
  return target ? CheckRecorded(*target) : Status();
}

template <class T>
Status UnpackProbe(const StringMap& sections, ProbeId probe, Probed<T>& target, MachineRecord& record) {
  ASSAY_ASSIGN(auto probed, stored::UnpackSection<Probed<T>>(sections, ToString(probe)));
  if (probed && probed->failed() != probed->failure.has_value()) {
    return Invalid("section {}: its outcome and its failure disagree", ToString(probe));
  }
  if (probed && probed->value) ASSAY_TRY(CheckRecorded(*probed->value));
  if (probed && !probed->pending()) {
    target = *std::move(probed);
  } else {
    record.MarkUnknown(probe, kLeftOutOfInventory);
  }
  return {};
}

// Only the parameters that rules name are kept, and the kernel's section says which those are.
void MarkCommandLinePartial(Inventory& inventory) {
  if (inventory.cmdline.outcome == ProbeOutcome::kAbsent) return;
  std::optional<Features>& kernel = inventory.nfd[ProbeId::kNfdKernel].value;
  if (!kernel) kernel.emplace();
  kernel->known_elements.try_emplace(std::string(kCmdlineFeature));
  kernel->unknown.emplace(kBootParameterFeature);
}

}  // namespace

void MachineRecord::MarkUnknown(ProbeId probe, std::string_view reason) {
  unknown_probes.insert(probe);
  const ProbeStatus status{.outcome = ProbeOutcome::kAbsent, .read_errors = {std::string(reason)}};
  if (const NfdSource* source = FindNfdSource(probe)) {
    inventory.nfd[probe] = {status, Features{.unknown = source->FeatureNames()}};
    if (probe == ProbeId::kNfdKernel) MarkCommandLinePartial(inventory);
  }
  ForEachTypedProbe([&](ProbeId id, auto member, const auto& /*spec*/) {
    if (id == probe) inventory.*member = {status, std::nullopt};
  });
}

bool IsSectionNeeded(std::string_view section, RecordDetail detail) {
  if (detail == RecordDetail::kTopology) {
    return section == kTopologyProbe.name || section == kLayoutSection || section == kAcceleratorsProbe.name ||
           section == kNetworkSection;
  }
  if (section == kGroupsSection) return false;
  if (detail != RecordDetail::kHardware) return detail == RecordDetail::kEverything;
  constexpr auto kForRules =
      std::to_array<std::string_view>({"pci", "cmdline", kOfferSection, kFeatureFilesSection, kRuleFilesSection});
  return !section.starts_with("nfd/") && std::ranges::count(kForRules, section) == 0;
}

Status RecordUnpacker::AddLayout(const StringMap& sections, Topology& topology) {
  const std::string& packed = kube::ValueOf(sections, kLayoutSection);
  Topology layout;
  if (const auto cached = layouts_.find(packed); cached != layouts_.end()) {
    layout = cached->second;
  } else {
    ASSAY_ASSIGN(auto read, stored::UnpackSection<Topology>(sections, kLayoutSection));
    if (!read) return Invalid("section {} is missing", kLayoutSection);
    layout = {
        .cores = std::move(read->cores), .packages = std::move(read->packages), .caches = std::move(read->caches)};
    ASSAY_TRY(CheckRecordedLayout(layout));
    if (layouts_.size() == kMaxCachedLayouts) layouts_.clear();
    if (layout.cores.size() + layout.caches.size() + layout.packages.size() <= kMaxPartsOfCachedLayout) {
      layouts_.emplace(packed, layout);
    }
  }
  topology.cores = std::move(layout.cores);
  topology.packages = std::move(layout.packages);
  topology.caches = std::move(layout.caches);
  return {};
}

Result<MachineRecord> RecordUnpacker::Unpack(const StringMap& sections, RecordDetail detail) {
  MachineRecord record;
  if (detail == RecordDetail::kFacts) return record;
  Inventory& inventory = record.inventory;
  Status typed;
  ForEachTypedProbe([&](ProbeId probe, auto member, const auto& spec) {
    if (typed && IsSectionNeeded(spec.name, detail)) typed = UnpackProbe(sections, probe, inventory.*member, record);
  });
  ASSAY_TRY(typed);
  if (inventory.topology.value) ASSAY_TRY(AddLayout(sections, *inventory.topology.value));
  if (detail == RecordDetail::kEverything) {
    for (const NfdSource& source : NfdSources()) {
      ASSAY_TRY(UnpackProbe(sections, source.probe, inventory.nfd[source.probe], record));
    }
    MarkCommandLinePartial(inventory);
  }
  ASSAY_ASSIGN(auto network, stored::UnpackSection<Probed<NetworkAdapters>>(sections, kNetworkSection));
  if (network) {
    record.network = *std::move(network);
  } else {
    record.network.read_errors.emplace_back(kLeftOutOfInventory);
  }
  ASSAY_TRY(UnpackIfNeeded(sections, kConfigSection, detail, record.config));
  ASSAY_TRY(UnpackIfNeeded(sections, kOfferSection, detail, record.offer));
  ASSAY_TRY(UnpackIfNeeded(sections, kFeatureFilesSection, detail, record.feature_files));
  ASSAY_TRY(UnpackIfNeeded(sections, kRuleFilesSection, detail, record.rule_files));
  return record;
}

}  // namespace assay
