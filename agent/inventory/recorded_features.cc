#include "agent/inventory/recorded_features.h"

#include <algorithm>
#include <array>
#include <set>

#include "agent/inventory/machine_record.h"
#include "labels/desired.h"
#include "lib/base/wildcard_list.h"

namespace assay {
namespace {

constexpr const char* kKernelConfigFeature = "kernel.config";
constexpr const char* kVirtualInterfacesFeature = "network.virtual";
constexpr const char* kInterfacesFeature = "network.device";
constexpr const char* kDisksFeature = "storage.block";

// Loop and mapped devices, and disks that come over the network: Ceph, iSCSI, Fibre Channel, NVMe over fabrics.
bool MayBeVolumeOfPod(const HostFs& host, std::string_view disk) {
  constexpr std::array kNames = {"loop*", "dm-*", "nbd*", "rbd*", "drbd*", "ublk*", "zd*"};
  constexpr std::array kPaths = {"*/virtual/block/*", "*/session*", "*/rport-*", "*/nvme-fabrics/*"};
  return MatchesAnyWildcard(kNames, disk) ||
         MatchesAnyWildcard(kPaths, host.Resolve(fmt::format("/sys/block/{}", disk)).value_or(""));
}

// A cloud attaches a pod's volume as one more disk, which only its name tells from the machine's own.
void KeepLastingDisks(const HostFs& host, std::vector<StringMap>& disks) {
  std::set<StringMap> kinds;
  std::vector<StringMap> lasting;
  for (StringMap& disk : disks) {
    if (MayBeVolumeOfPod(host, ValueAt(disk, "name"))) continue;
    StringMap kind = disk;
    kind.erase("name");
    if (kinds.insert(std::move(kind)).second) lasting.push_back(std::move(disk));
  }
  disks = std::move(lasting);
}

// The kernel takes a dash in a name for an underscore.
std::string WithUnderscores(std::string name) {
  std::ranges::replace(name, '-', '_');
  return name;
}

// As their modules are named.
StringSet DriversOfPciFunctions(const HostFs& host) {
  StringSet drivers;
  for (const std::string& address : host.List("/sys/bus/pci/devices").value_or(std::vector<std::string>())) {
    const auto driver = host.ReadLink(PciFunction{address}.Path("driver"));
    if (driver) drivers.insert(WithUnderscores(std::string(BaseName(*driver))));
  }
  return drivers;
}

}  // namespace

Probed<Features> ProbeLastingFeatures(const HostFs& host, const NfdSource& source, const WorkerSettings& settings,
                                      const std::string& node_name, const Probed<PciBus>& pci) {
  NfdProbeRequest request{settings, node_name};
  for (const std::string& name : source.FeatureNames()) {
    if (name != kKernelConfigFeature && name != kVirtualInterfacesFeature) request.needs.Add(name);
  }
  const PciBus no_bus;
  ReadErrors read_errors;
  Features features =
      ProbeNfdSource(source.name, host, request, read_errors, pci.value && !pci.failed() ? *pci.value : no_bus);
  if (source.probe == ProbeId::kNfdNetwork && settings.feature_sources.contains(source.name)) {
    features.unknown.emplace(kVirtualInterfacesFeature);
  }
  if (const auto disks = features.instances.find(kDisksFeature); disks != features.instances.end()) {
    KeepLastingDisks(host, disks->second);
    features.unknown.emplace(kDisksFeature);
  }
  Probed<Features> probed;
  probed.Update(std::move(features), std::move(read_errors));
  return probed;
}

Features ProbeSystemFeatures(const HostFs& host, const WorkerSettings& settings) {
  NfdProbeRequest request;
  for (const char* feature : {"kernel.version", "system.osrelease"}) request.needs.Add(feature);
  // The Node's status shows the first two anyway.
  if (KeyFilter{.exclude = settings.no_publish_features}.Allows("system.dmiid")) {
    for (const char* field : {"sys_vendor", "product_name", "bios_version"}) request.needs.Add("system.dmiid", field);
  }
  ReadErrors named_in_features;
  Features features = ProbeNfdSource("kernel", host, request, named_in_features);
  features.Merge(ProbeNfdSource("system", host, request, named_in_features));
  if (!RequireSysfs(host)) features.unknown.emplace("system.dmiid");
  return features;
}

void AddKernelFactsInUse(const Inventory& inventory, const WorkerSettings& settings, const NfdNeeds& needs,
                         Features& kernel) {
  if (inventory.cmdline.outcome != ProbeOutcome::kAbsent) {
    kernel.known_elements[std::string(kCmdlineFeature)] = needs.ElementsOf(kCmdlineFeature);
  }
  if (!settings.feature_sources.contains("kernel")) return;
  const auto scanned = inventory.nfd.find(ProbeId::kNfdKernel);
  if (scanned == inventory.nfd.end() || !scanned->second.value || !needs.Wants(kKernelConfigFeature) ||
      scanned->second.value->IsUnknown(kKernelConfigFeature)) {
    kernel.unknown.emplace(kKernelConfigFeature);
    return;
  }
  const auto& attributes = scanned->second.value->attributes;
  const auto options = attributes.find(kKernelConfigFeature);
  if (options == attributes.end()) return;
  StringMap& kept = kernel.attributes[kKernelConfigFeature];
  const StringSet& in_use = kernel.known_elements[kKernelConfigFeature] = needs.ElementsOf(kKernelConfigFeature);
  for (const std::string& name : in_use) {
    if (const auto option = options->second.find(name); option != options->second.end()) kept.insert(*option);
  }
}

void KeepLastingModules(const HostFs& host, const NfdNeeds& needs, Features& kernel) {
  constexpr std::array kModuleFeatures = {"kernel.loadedmodule", "kernel.enabledmodule"};
  StringSet known = DriversOfPciFunctions(host);
  for (const char* feature : kModuleFeatures) known.merge(needs.ElementsOf(feature));
  for (const char* feature : kModuleFeatures) {
    const auto modules = kernel.flags.find(feature);
    if (modules == kernel.flags.end()) continue;
    std::erase_if(modules->second, [&known](const std::string& name) { return !known.contains(name); });
    kernel.known_elements[feature] = known;
  }
}

void KeepParametersInUse(const NfdNeeds& needs, KernelCommandLine& parameters) {
  StringSet in_use;
  for (const std::string& name : needs.ElementsOf(kCmdlineFeature)) in_use.insert(WithUnderscores(name));
  std::erase_if(parameters,
                [&in_use](const KernelParameter& it) { return !in_use.contains(WithUnderscores(it.name)); });
}

void KeepLastingInterfaces(const NetworkAdapters& adapters, const StringSet& lent, const Features& earlier,
                           Features& network) {
  const auto listed = network.instances.find(kInterfacesFeature);
  if (listed == network.instances.end()) return;
  StringSet lasting;
  for (const NetworkAdapter& adapter : adapters) {
    lasting.insert(adapter.interfaces.begin(), adapter.interfaces.end());
    if (!adapter.virtual_functions.empty()) network.unknown.emplace(kInterfacesFeature);
  }
  std::vector<StringMap>& interfaces = listed->second;
  const auto name_of = [](const StringMap& interface) { return ValueAt(interface, "name"); };
  const size_t left_out =
      std::erase_if(interfaces, [&](const StringMap& it) { return !lasting.contains(name_of(it)); });
  if (left_out > 0) network.unknown.emplace(kInterfacesFeature);
  if (const auto before = earlier.instances.find(kInterfacesFeature); before != earlier.instances.end()) {
    std::ranges::copy_if(before->second, std::back_inserter(interfaces),
                         [&](const StringMap& it) { return lent.contains(name_of(it)); });
    std::ranges::sort(interfaces, {}, name_of);
  }
}

void WithholdUnpublishedFeatures(const NfdSource& source, const WorkerSettings& settings, Features& features) {
  const KeyFilter published{.exclude = settings.no_publish_features};
  for (const std::string& name : source.FeatureNames()) {
    if (!published.Allows(name)) MarkFeatureUnknown(name, features);
  }
}

void MarkFeatureUnknown(const std::string& name, Features& features) {
  features.flags.erase(name);
  features.attributes.erase(name);
  features.instances.erase(name);
  features.known_elements.erase(name);
  features.unknown.insert(name);
}

}  // namespace assay
