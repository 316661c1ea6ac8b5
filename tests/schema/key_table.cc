#include "tests/schema/key_table.h"

#include <fmt/core.h>

#include <array>

#include "tests/schema/value_schemas.h"

namespace assay {
namespace {

constexpr auto kConfigKeys = std::to_array<ConfigKey>({
    {"rescanInterval", schema::RescanInterval, "60s",
     "The full rescan that catches what sends no event. `0` turns it off. If unset, NFD's `core.sleepInterval` counts"},
    {"startupTaint", schema::TaintKeyOrNone, "", "The key of a taint to remove once discovery is complete"},
    {"labels.include", schema::IncludePatterns, "[]",
     "[Patterns](configuration.md#choosing-labels), with `*`, for the only labels to publish. None means all"},
    {"labels.exclude", schema::Texts, "[]", "Patterns for labels to leave out"},
    {"vendorLabels", schema::Bool, "false",
     "Also publish the [labels of NVIDIA's and AMD's labellers](gpu-plugins.md#vendors-labels)"},
    {"slices.publish", schema::Bool, "true", "`false` deletes the node's ResourceSlices"},
    {"devices.offer", schema::DeviceOffers, "{}",
     "`auto`, `always` or `never`, for each [family](devices.md#vendors-plugins)"},
    {"devices.share", schema::DeviceShares, "{}",
     "How many claims can [share](devices.md#sharing) each device, for each family"},
    {"devices.migStrategy", schema::MigStrategies, "mixed",
     "Or `single`, for [manifests](gpu-plugins.md#extended-resources) that ask for MIG devices as `nvidia.com/gpu`"},
    {"devices.declared", schema::DeclaredDevices, "[]",
     "[Further devices](devices.md#declaring-devices), by path, PCI or USB match"},
    {"devices.health.enabled", schema::Bool, "true", "Whether to check the [health of devices](device-health.md)"},
    {"devices.health.interval", schema::HealthPeriod, "10s", "Between two checks"},
    {"devices.health.recoveryDelay", schema::HealthPeriod, "30s",
     "How long an error must not have recurred before its device returns"},
    {"devices.health.ignoreXids", schema::Xids, "[]", "NVIDIA's Xids to ignore, beside those that applications cause"},
    {"nvml.enabled", schema::Bool, "true", "Whether to ask [NVIDIA's library](hardware.md#nvml)"},
    {"nvml.driverRoots", schema::AbsolutePaths, "[/, /run/nvidia/driver]",
     "The host's directories under which the driver is installed, with its libraries and perhaps its nodes"},
    {"nvml.timeout", schema::NvmlTimeout, "20s", "When the process that asks is killed"},
    {"runtimes.enabled", schema::Bool, "true", "`false` looks at no [runtime](runtimes.md) and removes its labels"},
    {"runtimes.socket", schema::RuntimeSocket, "", "The CRI socket's path on the host, if it is not found"},
    {"runtimes.configFile", schema::HostPathOrNone, "",
     "The runtime's main file, if it is not found. CRI-O's ends in `.conf`"},
    {"runtimes.searchPath", schema::SearchPaths, "[]", "Folders to search first for shims and binaries"},
    {"runtimes.timeout", schema::RuntimeTimeout, "2s", "For each call to the runtime"},
    {"runtimes.handlers", schema::HandlerOverrides, "{}",
     "Adds, hides or overrides [handlers](runtimes.md#configuration)"},
    {"runtimes.classes", schema::RuntimeClasses, "[]",
     "What `assay runtimeclasses` [makes](runtimes.md#configuration)"},
    {"cores.enabled", schema::Bool, "true",
     "When false, no more [cores](cores.md) are granted. Pods keep those that they have"},
    {"cores.keepShared", schema::SharedCoreCount, "1",
     "So many of the lowest-numbered cores are never reserved. At least 1"},
    {"cores.systemCpus", schema::CpuList, "", "A CPU list. No core with one of these threads is reserved"},
    {"cores.confineOthers", schema::Bool, "true",
     "Moves other containers off reserved cores. When false they are left unrestricted"},
    {"cores.preferIsolated", schema::Bool, "false",
     "Grants cores that were [isolated at boot](cores.md#isolated-and-set-aside-cpus) first, and not last"},
    {"cores.shareIsolated", schema::Bool, "false", "Lets assay put containers without a reservation on those cores"},
    {"cores.pinGuaranteed", schema::Bool, "false",
     "Gives Guaranteed pods their whole CPUs, [as the kubelet's static policy would](static-policy.md)"},
    {"cores.namespaces", schema::Texts, "[]", "Patterns for the namespaces that may reserve. None means all"},
    {"cores.isolation", schema::CoreIsolationLevel, "exclusive",
     "The [level](isolation.md) of required cores whose pod names none: `containers`, `exclusive` or `isolated`"},
    {"cores.isolatedNamespaces", schema::Texts, "[]",
     "Patterns for the namespaces whose pods may ask for `isolated`. None means that none may"},
    {"cores.offerAs", schema::CoreOfferForm, "resource", "Or [`claims`](cores.md#cores-as-dra-claims)"},
    {"nri.socket", schema::HostPath, "/var/run/nri/nri.sock", "The host's path"},
    {"nri.nodeLabels", schema::Texts,
     "[topology.kubernetes.io/zone, topology.kubernetes.io/region, kubernetes.io/arch]",
     "Patterns for the labels that [pods may read](cores.md#node-labels-in-a-pod)"},
    {"kubeletDir", schema::HostPathOrNone, "",
     "The kubelet's root directory, with no link in it, if it is in none of the usual places"},
    {"nfd.labels", schema::Bool, "true",
     "NFD's default labels. With `false`, nothing is adopted either, so assay can run beside NFD"},
    {"nfd.adopt", schema::Bool, "true", "Take over what NFD's annotations list"},
    {"nfd.instance", schema::NfdInstanceName, "",
     "The `-instance` of the NFD to [adopt from](migration.md), if it has one. If unset, `instance` counts"},
    {"nfd.rules", schema::Bool, "true", "Watch NodeFeatureRule objects"},
    {"nfd.nodeFeatures", schema::Bool, "true", "Watch NodeFeature objects"},
    {"nfd.featuresDir", schema::HostPathOrNone, "/etc/kubernetes/node-feature-discovery/features.d",
     "On the host; empty for none"},
    {"nfd.rulesDir", schema::HostPathOrNone, "/etc/kubernetes/node-feature-discovery/custom.d",
     "Rule files on the host, in the folder and its direct subfolders; 1,024 at most"},
    {"nfd.gracePeriod", schema::GracePeriod, "10s",
     "How long a key that leaves features.d, or a rule file that vanishes, keeps its labels"},
    {"nfd.worker", schema::NfdWorker, "",
     "NFD's [worker configuration](features.md#worker-configuration), in place of the whole of that file. It lets a "
     "pool have its own"},
    {"nfd.master", schema::NfdMaster, "{}", "NFD's master settings, by their own names; see [Rules](rules.md)"},
    {"nfd.resourceTopology", schema::Bool, "false",
     "Keep the node's [NodeResourceTopology](nfd-apis.md#noderesourcetopology)"},
    {"nfd.topologyUpdater.excludeList", schema::ExcludedResources, "{}",
     "By a node's name or `*`, the resources to leave out of that object"},
    {"nfd.topologyUpdater.podsFingerprint", schema::Bool, "true", "Put the fingerprint of the node's pods in it"},
    {"pools", schema::Pools, "[]", "Settings for [some of the nodes](configuration.md#pools)"},
    {"labelsOnly", schema::Bool, "false",
     "Publish [only labels](install.md#labels-only), whatever the other keys say. The chart's value of that name sets "
     "it. "
     "It takes a restart, and cannot be set for a pool"},
    {"instance", schema::InstanceName, "",
     "Names a [second installation](publishing.md#several-instances), which has no slices or cores. It cannot change "
     "in a reload or a pool"},
});

}  // namespace

std::span<const ConfigKey> ConfigKeys() { return kConfigKeys; }

Value ConfigSchema() {
  Value config = schema::Object({});
  for (const ConfigKey& key : kConfigKeys) {
    Value* place = &config;
    for (const std::string_view name : Split(key.path, '.')) {
      if (place->is_null()) *place = schema::Object({});
      place = &place->At("properties").At(name);
    }
    *place = key.schema();
  }
  const Value is_false = schema::With(schema::Bool(), {{"pattern", "^(?i:false|no|off)$"},
                                                       {"not", Value::Map({{"enum", Value::List({true, Value()})}})}});
  const auto within = [](const std::string& key, Value schema) {
    return Value::Map({{"properties", Value::Map({{key, std::move(schema)}})}});
  };
  return schema::With(
      std::move(config),
      {{"if", schema::Having("nfd", schema::Having("master", schema::Having("autoDefaultNs", is_false)))},
       {"else", within("labels", within("include", schema::IncludePatternsOfWholeKeys()))}});
}

std::string ConfigReference() {
  std::string page =
      "# Settings\n\nEvery key of the daemon's [configuration](configuration.md). `./dev generate` writes this page "
      "from the code.\n\n| Key | Default | Meaning |\n|---|---|---|\n";
  for (const ConfigKey& key : kConfigKeys) {
    const std::string value = key.default_value.empty() ? "none" : fmt::format("`{}`", key.default_value);
    page += fmt::format("| `{}` | {} | {} |\n", key.path, value, key.meaning);
  }
  return page;
}

}  // namespace assay
