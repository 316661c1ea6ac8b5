#include "labels/nfd/adoption.h"

#include <algorithm>

#include "labels/rules/match.h"
#include "lib/base/names.h"
#include "probes/accelerators/family.h"
#include "probes/nfd/cpu_identity.h"

namespace assay {
namespace {

// Those beyond it stay, as keys that no rule is known to give.
constexpr size_t kMaxUnmatchedKeys = 4096;

// The default labels whose names no setting changes.
struct FixedLabels {
  std::string_view source;
  std::string_view names;
};

constexpr auto kFixedLabels = std::to_array<FixedLabels>({
    {"cpu",
     "cpu-cpuid.AVX10_VERSION cpu-model.vendor_id cpu-model.family cpu-model.id cpu-model.hypervisor "
     "cpu-hardware_multithreading cpu-cpu_atom cpu-cpu_core cpu-cstate.enabled cpu-pstate.status cpu-pstate.turbo "
     "cpu-pstate.scaling_governor cpu-power.sst_bf.enabled cpu-coprocessor.nx_gzip cpu-security.sgx.enabled "
     "cpu-security.tdx.enabled cpu-security.tdx.protected cpu-security.sev.enabled cpu-security.sev.es.enabled "
     "cpu-security.sev.snp.enabled cpu-security.se.enabled"},
    {"kernel",
     "kernel-version.full kernel-version.major kernel-version.minor kernel-version.revision kernel-selinux.enabled"},
    {"memory", "memory-numa memory-swap memory-nv.present memory-nv.dax"},
    {"network", "network-sriov.capable network-sriov.configured"},
    {"storage", "storage-nonrotationaldisk"},
    {"system",
     "system-os_release.ID system-os_release.VERSION_ID system-os_release.VERSION_ID.major "
     "system-os_release.VERSION_ID.minor"},
    {"custom", "rdma.capable rdma.available"},
});

// A name that one of NFD's sources gives under some settings.
struct DefaultLabel {
  std::string_view source;
  // What to change in that source's section of the worker's configuration, if anything.
  std::optional<std::string> advice;
};

// What `pattern`'s one `*` stands for in `name`.
std::optional<std::string_view> WildcardPart(std::string_view pattern, std::string_view name) {
  if (!MatchesWildcard(pattern, name)) return std::nullopt;
  return name.substr(pattern.find('*'), name.size() - (pattern.size() - 1));
}

bool IsKnownCpuFlag(std::string_view flag) {
  return std::ranges::any_of(X86FlagBits(), [flag](const X86BitGroup& group) {
    return std::ranges::count(group.bits, flag, &X86Bit::name) > 0;
  });
}

std::optional<DefaultLabel> AsCpuFlag(std::string_view flag, const WorkerSettings& settings) {
  if (!settings.cpuid_whitelist.empty() && !settings.cpuid_whitelist.contains(flag)) {
    return DefaultLabel{"cpu", "add the flag to sources.cpu.cpuid.attributeWhitelist"};
  }
  if (settings.cpuid_whitelist.empty() && settings.cpuid_blacklist.contains(flag)) {
    return DefaultLabel{"cpu", "set a sources.cpu.cpuid.attributeBlacklist that lacks the flag"};
  }
  // A later NFD may know flags that assay does not look for.
  return IsKnownCpuFlag(flag) ? std::optional(DefaultLabel{"cpu"}) : std::nullopt;
}

// PCI classes and vendor ids both have four digits, but few numbers are classes.
bool LooksLikeClass(std::string_view source, std::string_view id) {
  const auto number = ParseInteger<unsigned>(id, 16);
  if (source == "usb") return number && id.size() == 2;
  if (!number || id.size() != 4) return false;
  const unsigned base = *number >> 8U;
  const unsigned sub = *number & 0xFFU;
  return base < 0x10 || (base <= 0x13 && (sub <= 0x01 || sub == 0x80));
}

// `ids` is as in "0302_10de".
DefaultLabel AsDevice(std::string_view source, std::string_view ids, const DeviceLabelSettings& settings) {
  const std::vector<std::string_view> parts = Split(ids, '_');
  const bool has_class = LooksLikeClass(source, parts.front());
  std::vector<std::string> fields = {"class", "vendor", "device", "subsystem_vendor", "subsystem_device"};
  if (source == "usb") fields = {"class", "vendor", "device", "serial"};
  if (!has_class) fields.erase(fields.begin());
  fields.resize(std::min(fields.size(), parts.size()));

  std::vector<std::string> changes;
  if (fields != settings.fields) {
    changes.push_back(fmt::format("set sources.{}.deviceLabelFields to [{}]", source, Join(fields, ", ")));
  }
  const auto covers = [&parts](const std::string& start) { return parts.front().starts_with(start); };
  if (!has_class || std::ranges::none_of(settings.classes, covers)) {
    changes.push_back(fmt::format("have {} in sources.{}.deviceClassWhitelist",
                                  has_class ? Quoted(parts.front()) : "the device's class", source));
  }
  return {source, changes.empty() ? std::nullopt : std::optional(Join(changes, " and "))};
}

// In "0302_20b0", the second id may be a device's and not a vendor's. Then the machine still has one of that class.
bool MayHaveOtherFields(std::string_view ids, const Desired& desired) {
  const auto parts = Cut(ids, '_');
  if (!parts) return false;
  const auto vendor = ParseInteger<uint16_t>(parts->second, 16);
  if (vendor && AcceleratorVendorName(*vendor) != parts->second) return false;
  const std::string of_class = fmt::format("{}/pci-{}_", kDefaultNamespace, parts->first);
  const auto label = desired.labels.lower_bound(of_class);
  return label != desired.labels.end() && label->first.starts_with(of_class);
}

std::optional<DefaultLabel> AsDefaultLabel(const NodeKey& key, const WorkerSettings& settings, const Desired& desired) {
  const std::string_view name = Cut(key.name, '/')->second;
  for (const FixedLabels& fixed : kFixedLabels) {
    if (std::ranges::count(Words(fixed.names), name) > 0) return DefaultLabel{fixed.source};
  }
  if (const auto flag = WildcardPart("cpu-cpuid.*", name)) return AsCpuFlag(*flag, settings);
  if (const auto option = WildcardPart("kernel-config.*", name)) {
    if (!settings.kernel_config_options.contains(*option)) {
      return DefaultLabel{"kernel", "add the option to sources.kernel.configOpts"};
    }
    if (desired.unmatched.contains(key)) return DefaultLabel{"kernel"};
    return DefaultLabel{"kernel", "name the kernel's configuration file in sources.kernel.kconfigFile"};
  }
  for (const std::string_view pattern : {"pci-*.present", "pci-*.sriov.capable"}) {
    const auto ids = WildcardPart(pattern, name);
    if (!ids) continue;
    DefaultLabel label = AsDevice("pci", *ids, settings.pci);
    if (!label.advice && MayHaveOtherFields(*ids, desired)) {
      label.advice = "set sources.pci.deviceLabelFields as NFD had it, such as to [class, device],";
    }
    return label;
  }
  if (const auto ids = WildcardPart("usb-*.present", name)) return AsDevice("usb", *ids, settings.usb);
  return std::nullopt;
}

std::optional<std::string> ChangeToGive(const DefaultLabel& label, std::string_view key,
                                        const LabelSettings& settings) {
  if (!settings.nfd_default_labels) return "set nfd.labels to true";
  const WorkerSettings& worker = settings.worker;
  std::optional<std::string> advice = label.advice;
  if (settings.worker_white_list && !IsWhiteListed(key, *settings.worker_white_list))
    advice = "widen core.labelWhiteList";
  // The RDMA labels of the source "custom" rest on the features of two others.
  const StringSet needed = label.source == "custom" ? StringSet{"pci", "kernel"} : StringSet{std::string(label.source)};
  if (!std::ranges::includes(worker.feature_sources, needed)) {
    advice = fmt::format("add {} to core.featureSources", Join(needed, " and "));
  }
  if (!worker.label_sources.contains(label.source)) advice = fmt::format("add {} to core.labelSources", label.source);
  if (!advice) return std::nullopt;
  return *advice + " in NFD's worker configuration (the chart's nfdWorkerConfig)";
}

void AddKeysOf(const Rule& rule, const PublishPolicy& policy, std::set<NodeKey>& keys) {
  const auto add = [&](KeyKind kind, const StringMap& outputs) {
    for (const auto& [key, value] : outputs) {
      const bool is_bare = policy.auto_prefix && KeyPrefix(key).empty();
      if (keys.size() < kMaxUnmatchedKeys)
        keys.insert({kind, is_bare ? fmt::format("{}/{}", kDefaultNamespace, key) : key});
    }
  };
  add(KeyKind::kLabel, rule.labels);
  add(KeyKind::kAnnotation, rule.annotations);
  add(KeyKind::kResource, rule.resources);
  for (const RuleTaint& taint : rule.taints) add(KeyKind::kTaint, {{taint.key + ":" + taint.effect, taint.value}});
}

std::vector<const Rule*> RulesWithOutcome(const std::vector<const RuleSet*>& sets, const std::vector<RuleTrace>& trace,
                                          std::initializer_list<RuleTrace::Outcome> outcomes) {
  std::set<std::string_view> origins;
  for (const RuleTrace& rule : trace) {
    if (std::ranges::count(outcomes, rule.outcome) > 0) origins.insert(rule.origin.text());
  }
  std::vector<const Rule*> rules;
  for (const RuleSet* set : sets) {
    for (const Rule& rule : set->rules) {
      if (origins.contains(rule.origin.text())) rules.push_back(&rule);
    }
  }
  return rules;
}

// The rules of a file or object that cannot be read may give any key.
bool HasUnreadRules(const Desired& desired) {
  return std::ranges::any_of(desired.incomplete_sources.parents, [](const Origin& parent) {
    using enum OriginKind;
    return parent.kind() == kRule || parent.kind() == kRuleFile || parent.kind() == kCustomRule;
  });
}

}  // namespace

std::set<NodeKey> KeysOfUnmatchedRules(const std::vector<const RuleSet*>& sets, const std::vector<RuleTrace>& trace,
                                       const Features& features, const PublishPolicy& policy) {
  const auto is_seen = [&features](const Term* term) {
    const std::string name = Lower(term->feature);
    // NFD may have read files that are not in assay's features.d.
    return !name.starts_with("local.") && ViewOf(features, name).exists();
  };
  std::set<NodeKey> keys;
  for (const Rule* rule : RulesWithOutcome(sets, trace, {RuleTrace::Outcome::kNotMatched})) {
    if (std::ranges::all_of(rule->Terms(), is_seen)) AddKeysOf(*rule, policy, keys);
  }
  return keys;
}

std::set<NodeKey> KeysOfUndecidedRules(const std::vector<const RuleSet*>& sets, const std::vector<RuleTrace>& trace,
                                       const PublishPolicy& policy) {
  using enum RuleTrace::Outcome;
  std::set<NodeKey> keys;
  for (const Rule* rule : RulesWithOutcome(sets, trace, {kUndecided, kFailed})) AddKeysOf(*rule, policy, keys);
  return keys;
}

std::set<NodeKey> KeysOfUnsetKernelOptions(const Features& features, const WorkerSettings& settings) {
  std::set<NodeKey> keys;
  const auto config = features.attributes.find("kernel.config");
  if (config == features.attributes.end()) return keys;
  for (const std::string& option : settings.kernel_config_options) {
    if (config->second.contains(option) || features.IsLeftOut("kernel.config", option)) continue;
    keys.insert({KeyKind::kLabel, fmt::format("{}/kernel-config.{}", kDefaultNamespace, option)});
  }
  return keys;
}

std::optional<std::string> ChangeToProduce(const NodeKey& key, const LabelSettings& settings, const Desired& desired) {
  const bool is_label = key.kind == KeyKind::kLabel;
  if (is_label && !settings.filter.Allows(key.name)) return "widen labels.include";
  if (auto advice = PolicyChangeToAllow(key, settings.policy)) return advice;
  if (is_label && KeyPrefix(key.name) == kDefaultNamespace) {
    const auto label = AsDefaultLabel(key, settings.worker, desired);
    if (label) return ChangeToGive(*label, key.name, settings);
  }
  if (desired.unmatched.contains(key)) return std::nullopt;
  return "bring over what gave it under NFD: a rule (sources.custom in the chart's nfdWorkerConfig, nfd.rulesDir or a "
         "NodeFeatureRule), a file in nfd.featuresDir or a NodeFeature";
}

bool IsKnownToBeFalse(const std::string& label, const LabelSettings& settings, const Desired& desired) {
  const NodeKey key{KeyKind::kLabel, label};
  if (desired.labels.contains(label) || ChangeToProduce(key, settings, desired)) return false;
  if (desired.in_doubt.contains(key) || HasUnreadRules(desired)) return false;
  if (KeyPrefix(label) != kDefaultNamespace) return true;
  // The SR-IOV network operator has admins set it by hand, also on machines that only have virtual functions.
  if (Cut(label, '/')->second == "network-sriov.capable") return false;
  const auto as_default = AsDefaultLabel(key, settings.worker, desired);
  return !as_default || !desired.IsUndecided(Origin(OriginKind::kNfdSource, as_default->source));
}

}  // namespace assay
