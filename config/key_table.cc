#include "config/key_table.h"

#include <fmt/core.h>

#include <array>

namespace assay {
namespace {

constexpr auto kConfigKeys = std::to_array<ConfigKey>({
    {"rescanInterval", "60s",
     "The full rescan that catches what sends no event. `0` turns it off. If unset, NFD's `core.sleepInterval` counts"},
    {"startupTaint", "", "The key of a taint to lift once `AssayReady` is true"},
    {"labels.include", "[]", "Patterns, with `*`, for the only labels to publish. None means all"},
    {"labels.exclude", "[]", "Patterns for labels to leave out"},
    {"slices.publish", "true", "`false` withdraws the node's ResourceSlices"},
    {"devices.offer", "{}", "`auto`, `always` or `never`, for each [family](devices.md#vendors-plugins)"},
    {"devices.declared", "[]", "[Further devices](devices.md#declaring-devices), by path, PCI or USB match"},
    {"nvml.enabled", "true", "Whether to ask [NVIDIA's library](hardware.md#nvml)"},
    {"nvml.driverRoots", "[/, /run/nvidia/driver]", "The host's directories under which the driver is installed"},
    {"nvml.timeout", "20s", "When the process that asks is killed"},
    {"runtimes.enabled", "true", "`false` looks at no [runtime](runtimes.md) and withdraws its labels"},
    {"runtimes.socket", "", "The CRI socket's path on the host, if it is not found"},
    {"runtimes.configFile", "", "The runtime's main file, if it is not found. CRI-O's ends in `.conf`"},
    {"runtimes.searchPath", "[]", "Folders to search first for shims and binaries"},
    {"runtimes.timeout", "2s", "For each call to the runtime"},
    {"runtimes.handlers", "{}", "Adds, hides or overrides [handlers](runtimes.md#configuration)"},
    {"runtimes.classes", "[]", "What `assay runtimeclasses` [makes](runtimes.md#configuration)"},
    {"cores.enabled", "true", "When false, no more [cores](cores.md) are granted. Pods keep those that they have"},
    {"cores.keepShared", "1", "So many of the lowest-numbered cores are never reserved. At least 1"},
    {"cores.systemCpus", "", "A CPU list. No core with one of these threads is reserved"},
    {"cores.confineOthers", "true", "Moves other containers off reserved cores. When false they are left unrestricted"},
    {"cores.namespaces", "[]", "Patterns for the namespaces that may reserve. None means all"},
    {"cores.offerAs", "resource", "Or [`claims`](cores.md#as-claims)"},
    {"nri.socket", "/var/run/nri/nri.sock", "The host's path"},
    {"nri.nodeLabels", "[topology.kubernetes.io/zone, topology.kubernetes.io/region, kubernetes.io/arch]",
     "Patterns for the labels that [pods may read](cores.md#node-labels-in-a-pod)"},
    {"kubeletDir", "", "The kubelet's root directory, with no link in it, if it is in none of the usual places"},
    {"nfd.labels", "true",
     "NFD's default labels. With `false`, nothing is adopted either, so assay can run beside NFD"},
    {"nfd.adopt", "true", "Take over what NFD's annotations list"},
    {"nfd.rules", "true", "Watch NodeFeatureRule objects"},
    {"nfd.nodeFeatures", "true", "Watch NodeFeature objects"},
    {"nfd.featuresDir", "/etc/kubernetes/node-feature-discovery/features.d", "On the host; empty for none"},
    {"nfd.rulesDir", "/etc/kubernetes/node-feature-discovery/custom.d",
     "Rule files on the host, in the folder and its direct subfolders; 1,024 at most"},
    {"nfd.gracePeriod", "10s", "How long a key that leaves features.d, or a rule file that vanishes, keeps its labels"},
    {"nfd.master", "{}", "NFD's master settings, by their own names; see [Rules](rules.md)"},
    {"pools", "[]", "Settings for [some of the nodes](configuration.md#pools)"},
    {"instance", "",
     "Names a [second installation](publishing.md#several-instances). It cannot change in a reload or a pool"},
});

}  // namespace

std::span<const ConfigKey> ConfigKeys() { return kConfigKeys; }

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
