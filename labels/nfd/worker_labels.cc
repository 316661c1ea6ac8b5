#include "labels/nfd/worker_labels.h"

#include <algorithm>
#include <array>

#include "labels/policy.h"
#include "probes/sysfs_reader.h"

namespace assay {
namespace {

// Makes one source's labels and notes each use of a feature, so that both what the probes must read and when the
// labels are undecided follow from the labelling code. That code must use the same features whatever it finds.
class Labeller {
 public:
  using Elements = std::vector<std::string>;

  Labeller(const Features& features, const WorkerSettings& settings) : features_(features), settings_(settings) {}

  const WorkerSettings& settings() const { return settings_; }
  Desired TakeDesired() { return std::move(desired_); }
  NfdNeeds TakeNeeds() { return std::move(needs_); }

  void Begin(std::string_view source) { origin_ = Origin(OriginKind::kNfdSource, source); }
  void Set(std::string_view name, std::string_view value = "true") {
    desired_.labels[fmt::format("{}/{}", kDefaultNamespace, name)] = {std::string(value), origin_};
  }

  // Without `elements`, the whole feature is needed.
  const StringSet& Flags(std::string_view feature, const Elements& elements = {}) {
    return Use(features_.flags, feature, elements);
  }
  const StringMap& Attributes(std::string_view feature, const Elements& elements = {}) {
    return Use(features_.attributes, feature, elements);
  }
  const std::vector<StringMap>& Instances(std::string_view feature, const Elements& elements) {
    return Use(features_.instances, feature, elements);
  }

  // Each of these elements that exists, or each of all, becomes the label PREFIX + ELEMENT.
  void Copy(std::string_view feature, std::string_view prefix, const Elements& elements = {}) {
    for (const auto& [name, value] : Attributes(feature, elements)) {
      if (elements.empty() || std::ranges::count(elements, name) > 0) Set(fmt::format("{}{}", prefix, name), value);
    }
  }

  void SetIfTrue(std::string_view name, std::string_view feature, const std::string& element) {
    if (ValueAt(Attributes(feature, {element}), element) == "true") Set(name);
  }

  template <class Test>
  void SetIfAny(std::string_view name, std::string_view feature, const std::string& element, Test test) {
    const auto passes = [&](const StringMap& instance) { return test(ValueAt(instance, element)); };
    if (std::ranges::any_of(Instances(feature, {element}), passes)) Set(name);
  }

 private:
  template <class Content>
  const Content& Use(const std::map<std::string, Content, std::less<>>& of_type, std::string_view feature,
                     const Elements& elements) {
    static const Content kMissing;
    if (elements.empty()) needs_.Add(feature);
    for (const std::string& element : elements) needs_.Add(feature, element);
    const auto is_left_out = [&](const std::string& element) { return features_.IsLeftOut(feature, element); };
    if (features_.IsUnknown(feature) || std::ranges::any_of(elements, is_left_out))
      desired_.incomplete_sources.Add(origin_);
    const auto found = of_type.find(feature);
    return found == of_type.end() ? kMissing : found->second;
  }

  const Features& features_;
  const WorkerSettings& settings_;
  Origin origin_;
  Desired desired_;
  NfdNeeds needs_;
};

auto Is(std::string_view wanted) {
  return [wanted](std::string_view value) { return value == wanted; };
}

bool IsPositive(std::string_view value) { return ParseInteger<int64_t>(value).value_or(0) > 0; }

void LabelCpu(Labeller& out) {
  const StringSet& whitelist = out.settings().cpuid_whitelist;
  for (const std::string& flag : out.Flags("cpu.cpuid")) {
    const bool listed = whitelist.empty() ? !out.settings().cpuid_blacklist.contains(flag) : whitelist.contains(flag);
    if (listed) out.Set("cpu-cpuid." + flag);
  }
  out.Copy("cpu.cpuid", "cpu-cpuid.");
  out.Copy("cpu.model", "cpu-model.");
  out.Copy("cpu.topology", "cpu-", {"hardware_multithreading", "cpu_atom", "cpu_core"});
  out.Copy("cpu.cstate", "cpu-cstate.");
  out.Copy("cpu.pstate", "cpu-pstate.");
  out.Copy("cpu.sst", "cpu-power.sst_");
  out.Copy("cpu.security", "cpu-security.",
           {"sgx.enabled", "tdx.enabled", "tdx.protected", "sev.enabled", "sev.es.enabled", "sev.snp.enabled",
            "se.enabled"});
  out.Copy("cpu.coprocessor", "cpu-coprocessor.");
}

void LabelFake(Labeller& out) {
  for (const auto& [name, value] : out.settings().fake.labels) out.Set("fake-" + name, value);
}

void LabelKernel(Labeller& out) {
  out.Copy("kernel.version", "kernel-version.");
  out.SetIfTrue("kernel-selinux.enabled", "kernel.selinux", "enabled");
  for (const std::string& option : out.settings().kernel_config_options) {
    const StringMap& config = out.Attributes("kernel.config", {option});
    if (!config.contains(option)) continue;
    const std::string& value = config.at(option);
    out.Set("kernel-config." + option, value == "y" || value == "m" ? "true" : value);
  }
}

void LabelMemory(Labeller& out) {
  out.SetIfTrue("memory-numa", "memory.numa", "is_numa");
  out.SetIfTrue("memory-swap", "memory.swap", "enabled");
  if (!out.Instances("memory.nv", {"name"}).empty()) out.Set("memory-nv.present");
  out.SetIfAny("memory-nv.dax", "memory.nv", "devtype", Is("nd_dax"));
}

void LabelNetwork(Labeller& out) {
  out.SetIfAny("network-sriov.capable", "network.device", "sriov_totalvfs", IsPositive);
  out.SetIfAny("network-sriov.configured", "network.device", "sriov_numvfs", IsPositive);
}

// "0302_10de", for a device of a listed class.
std::optional<std::string> DeviceName(const StringMap& device, const DeviceLabelSettings& settings) {
  const auto covers = [&device](const std::string& start) { return ValueAt(device, "class").starts_with(start); };
  if (std::ranges::none_of(settings.classes, covers)) return std::nullopt;
  std::vector<std::string_view> parts;
  parts.reserve(settings.fields.size());
  for (const std::string& field : settings.fields) parts.push_back(ValueAt(device, field));
  return Join(parts, "_");
}

void LabelPci(Labeller& out) {
  const DeviceLabelSettings& settings = out.settings().pci;
  Labeller::Elements elements = settings.fields;
  elements.insert(elements.end(), {"class", "sriov_totalvfs"});
  for (const StringMap& device : out.Instances("pci.device", elements)) {
    const auto name = DeviceName(device, settings);
    const auto known = [&device](const std::string& field) { return device.contains(field); };
    if (!name || !std::ranges::all_of(settings.fields, known)) continue;
    out.Set(fmt::format("pci-{}.present", *name));
    if (device.contains("sriov_totalvfs")) out.Set(fmt::format("pci-{}.sriov.capable", *name));
  }
}

void LabelStorage(Labeller& out) { out.SetIfAny("storage-nonrotationaldisk", "storage.block", "rotational", Is("0")); }

void LabelSystem(Labeller& out) {
  Labeller::Elements elements = {"ID", "VERSION_ID", "VERSION_ID.major", "VERSION_ID.minor"};
  // OpenShift's build of NFD adds these, and NVIDIA's operator relies on them there.
  if (out.Attributes("system.osrelease").contains("OPENSHIFT_VERSION")) {
    elements.insert(elements.end(), {"OPENSHIFT_VERSION", "OSTREE_VERSION", "RHEL_VERSION"});
  }
  out.Copy("system.osrelease", "system-os_release.", elements);
}

void LabelUsb(Labeller& out) {
  const DeviceLabelSettings& settings = out.settings().usb;
  Labeller::Elements elements = settings.fields;
  elements.emplace_back("class");
  for (const StringMap& device : out.Instances("usb.device", elements)) {
    if (const auto name = DeviceName(device, settings)) out.Set(fmt::format("usb-{}.present", *name));
  }
}

void LabelRdma(Labeller& out) {
  constexpr std::string_view kMellanox = "15b3";
  out.SetIfAny("rdma.capable", "pci.device", "vendor", Is(kMellanox));
  const StringSet& modules = out.Flags("kernel.loadedmodule", {"ib_uverbs", "rdma_ucm"});
  if (modules.contains("ib_uverbs") && modules.contains("rdma_ucm")) out.Set("rdma.available");
}

struct LabelSource {
  std::string_view name;
  void (*label)(Labeller&);
};

constexpr std::array<LabelSource, 10> kLabelSources = {{
    {"cpu", LabelCpu},
    {"fake", LabelFake},
    {"kernel", LabelKernel},
    {"memory", LabelMemory},
    {"network", LabelNetwork},
    {"pci", LabelPci},
    {"storage", LabelStorage},
    {"system", LabelSystem},
    {"usb", LabelUsb},
    {"custom", LabelRdma},
}};

Labeller LabelAll(const Features& features, const WorkerSettings& settings) {
  Labeller out(features, settings);
  for (const LabelSource& source : kLabelSources) {
    if (!settings.label_sources.contains(source.name)) continue;
    out.Begin(source.name);
    source.label(out);
  }
  return out;
}

}  // namespace

NfdNeeds NfdDefaultLabelNeeds(const WorkerSettings& settings) { return LabelAll(Features(), settings).TakeNeeds(); }

Desired NfdDefaultLabels(const Features& features, const WorkerSettings& settings) {
  return LabelAll(features, settings).TakeDesired();
}

Features LocalFeatures(const LocalFiles& scan, const WorkerSettings& settings) {
  Features features;
  if (!settings.feature_sources.contains("local")) return features;
  StringMap& as_labels = features.attributes["local.label"];
  StringMap& as_features = features.attributes["local.feature"];
  bool conclusive = scan.conclusive;
  for (const auto& [name, file] : scan.files) {
    for (const auto& [key, value] : file.labels) as_labels[key] = value.text;
    for (const auto& [key, value] : file.features) as_features[key] = value.text;
    conclusive = conclusive && file.conclusive;
  }
  if (!conclusive) features.unknown = {"local.feature", "local.label"};
  return features;
}

Desired LocalLabels(const LocalFiles& scan, const WorkerSettings& settings) {
  Desired desired;
  if (!settings.feature_sources.contains("local")) return desired;
  const bool labelling = settings.label_sources.contains("local");
  for (const std::string& problem : scan.problems) desired.problems.push_back({"file/*", problem});
  if (labelling && !scan.conclusive) desired.incomplete_sources.AddAll(OriginKind::kFile);
  for (const auto& [name, file] : scan.files) {
    const Origin origin(OriginKind::kFile, name);
    for (const std::string& problem : file.problems) desired.problems.push_back({origin.text(), problem});
    if (!labelling) continue;
    for (const auto& [key, value] : file.labels) desired.labels[key] = {value.text, origin};
    for (const std::string& key : file.withheld) desired.retracted[key] = {"", origin};
    if (!file.conclusive) desired.incomplete_sources.Add(origin);
  }
  return desired;
}

}  // namespace assay
