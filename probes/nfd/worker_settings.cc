#include "probes/nfd/worker_settings.h"

#include <algorithm>

#include "lib/base/spelling.h"
#include "probes/nfd/sources.h"

namespace assay {
namespace {

using Names = std::initializer_list<std::string_view>;

bool IsAmong(std::string_view key, Names names) {
  return std::ranges::any_of(names, [key](std::string_view name) { return Lower(name) == Lower(key); });
}

// The keys that decide labels, of any level, and those under which NFD's chart has the file.
bool IsKeyOfSomeLevel(std::string_view key) {
  return IsAmong(
      key,
      {"worker",     "config", "core",  "featureSources",       "labelSources",       "labelWhiteList", "noPublish",
       "sources",    "cpu",    "cpuid", "attributeBlacklist",   "attributeWhitelist", "kernel",         "kconfigFile",
       "configOpts", "pci",    "usb",   "deviceClassWhitelist", "deviceLabelFields",  "custom"});
}

// NFD takes keys in any case.
Field Member(const Field& section, std::string_view key) {
  for (const Value::Member& member : section.value().members()) {
    if (!section.value().Has(key) && Lower(member.key) == Lower(key)) return section[member.key];
  }
  return section[key];
}

// To NFD, a list or map whose key has nothing after it is empty, and replaces the default.
template <class Items>
Field ListMember(const Field& section, std::string_view key, Items& target) {
  const auto is_key = [key](const Value::Member& member) { return Lower(member.key) == Lower(key); };
  Field list = Member(section, key);
  if (!list.present() && std::ranges::any_of(section.value().members(), is_key)) target.clear();
  return list;
}

Status ReadSet(const Field& field, StringSet& target) {
  if (!field.present()) return {};
  std::vector<std::string> items;
  ASSAY_TRY(field.Read(items));
  target = StringSet(items.begin(), items.end());
  return {};
}

// A map adds to its default, where a list replaces it.
Status ReadOver(const Field& field, StringMap& target) {
  StringMap given;
  ASSAY_TRY(field.Read(given));
  given.merge(target);
  target = std::move(given);
  return {};
}

Status ReadSleepInterval(const Field& field, Milliseconds& target) {
  if (!field.present()) return {};
  const std::string_view text = field.value().text();
  const bool negative = text.starts_with('-');
  const std::string_view size = text.substr(negative ? 1 : 0);
  const auto bare_number = ParseInteger<int64_t>(size);
  const auto duration = bare_number ? std::chrono::nanoseconds(*bare_number) : ParseDuration(size);
  if (!duration) return field.Reject("expected a duration such as 60s, or 0 for no periodic rescan");
  target = negative || duration->count() <= 0
               ? Milliseconds(0)
               : std::clamp<Milliseconds>(std::chrono::floor<Milliseconds>(*duration), std::chrono::seconds(1),
                                          std::chrono::years(1));
  return {};
}

// Reads nfd-worker.conf as leniently as NFD does, and collects warnings.
class WorkerReader {
 public:
  explicit WorkerReader(WorkerSettings& settings) : settings_(settings) {}

  Result<std::vector<std::string>> Read(const Field& document) {
    ASSAY_TRY(CheckKeys(document, {"core", "sources"}));
    ASSAY_TRY(ReadCore(Member(document, "core")));
    const Field sources = Member(document, "sources");
    ASSAY_TRY(CheckKeys(sources, {"cpu", "kernel", "pci", "usb", "fake", "custom"}));
    ASSAY_TRY(ReadCpu(Member(sources, "cpu")));
    ASSAY_TRY(ReadKernel(Member(sources, "kernel")));
    ASSAY_TRY(ReadDevices(Member(sources, "pci"), {"class", "vendor", "device", "subsystem_vendor", "subsystem_device"},
                          WorkerSettings().pci, settings_.pci));
    ASSAY_TRY(ReadDevices(Member(sources, "usb"), {"class", "vendor", "device", "serial"}, WorkerSettings().usb,
                          settings_.usb));
    ASSAY_TRY(ReadFake(Member(sources, "fake")));
    return std::move(warnings_);
  }

 private:
  void Warn(const Field& field, std::string_view what) {
    warnings_.push_back(Printable(fmt::format("{}: {}", field.Where(), what)));
  }

  void AddMisspelling(const Field& field, std::string_view what) {
    constexpr size_t kMaxMisspellings = 10;
    if (settings_.misspellings.size() == kMaxMisspellings) return;
    settings_.misspellings.push_back(Printable(fmt::format("{}: {}", field.Where(), what)));
  }

  template <class Known>
  void WarnOfUnknown(const Field& field, std::string_view what, std::string_view word, const Known& known) {
    Warn(field, fmt::format("{} {}", what, Join(known, ", ")));
    for (const std::string_view meant : known) {
      const bool is_misspelling = Lower(word) == Lower(meant) || IsMisspelling(Lower(word), Lower(meant));
      if (!is_misspelling) continue;
      AddMisspelling(field, fmt::format("{} looks like a typo for {}", Quoted(word), meant));
      return;
    }
  }

  Status CheckKeys(const Field& section, Names known) {
    ASSAY_ASSIGN(const auto members, section.Members());
    for (const auto& [key, member] : members) {
      if (IsAmong(key, known)) continue;
      WarnOfUnknown(member, "unknown key, ignored; the keys here are", key, known);
      if (IsKeyOfSomeLevel(key)) AddMisspelling(member, "this key is at the wrong level; check the indentation");
    }
    return {};
  }

  Status ReadCore(const Field& core) {
    // The last three are about NFD's own log and objects.
    ASSAY_TRY(CheckKeys(core, {"featureSources", "labelSources", "sources", "labelWhiteList", "noPublish",
                               "noPublishFeatures", "sleepInterval", "klog", "ownerRefs", "noOwnerRefs"}));
    ASSAY_TRY(ReadSources(ListMember(core, "featureSources", settings_.feature_sources), settings_.feature_sources));
    ASSAY_TRY(ReadSources(ListMember(core, "labelSources", settings_.label_sources), settings_.label_sources));
    // The older name wins, unless it has nothing after it.
    ASSAY_TRY(ReadSources(Member(core, "sources"), settings_.label_sources));
    ASSAY_TRY(Member(core, "labelWhiteList").Read(settings_.label_white_list));
    ASSAY_TRY(Member(core, "noPublish").Read(settings_.no_publish));
    ASSAY_TRY(ListMember(core, "noPublishFeatures", settings_.no_publish_features).Read(settings_.no_publish_features));
    return ReadSleepInterval(Member(core, "sleepInterval"), settings_.sleep_interval);
  }

  Status ReadSources(const Field& list, StringSet& target) {
    if (!list.present()) return {};
    ASSAY_ASSIGN(const auto items, list.Items());
    StringSet known = DefaultNfdSources();
    known.insert("fake");
    target.clear();
    for (const Field& item : items) {
      std::string entry;
      ASSAY_TRY(item.Read(entry));
      const bool removal = entry.starts_with('-');
      const std::string name = entry.substr(removal ? 1 : 0);
      if (entry == "all") {
        target.merge(DefaultNfdSources());
      } else if (!known.contains(name)) {
        StringSet words = known;
        words.insert("all");
        WarnOfUnknown(item, fmt::format("unknown source {}, ignored; there are", Quoted(name)), name, words);
      } else if (removal) {
        target.erase(name);
      } else {
        target.insert(name);
      }
    }
    return {};
  }

  Status ReadCpu(const Field& cpu) {
    ASSAY_TRY(CheckKeys(cpu, {"cpuid"}));
    const Field cpuid = Member(cpu, "cpuid");
    ASSAY_TRY(CheckKeys(cpuid, {"attributeBlacklist", "attributeWhitelist"}));
    ASSAY_TRY(ReadSet(ListMember(cpuid, "attributeBlacklist", settings_.cpuid_blacklist), settings_.cpuid_blacklist));
    return ReadSet(ListMember(cpuid, "attributeWhitelist", settings_.cpuid_whitelist), settings_.cpuid_whitelist);
  }

  Status ReadKernel(const Field& kernel) {
    ASSAY_TRY(CheckKeys(kernel, {"kconfigFile", "configOpts"}));
    ASSAY_TRY(Member(kernel, "kconfigFile").Read(settings_.kernel_config_file));
    return ReadSet(ListMember(kernel, "configOpts", settings_.kernel_config_options), settings_.kernel_config_options);
  }

  Status ReadDevices(const Field& section, Names fields_in_order, const DeviceLabelSettings& defaults,
                     DeviceLabelSettings& target) {
    ASSAY_TRY(CheckKeys(section, {"deviceClassWhitelist", "deviceLabelFields"}));
    ASSAY_TRY(ListMember(section, "deviceClassWhitelist", target.classes).Read(target.classes));
    for (std::string& device_class : target.classes) device_class = Lower(device_class);

    const Field list = Member(section, "deviceLabelFields");
    if (!list.present()) return {};
    StringSet given;
    ASSAY_TRY(ReadSet(list, given));
    target.fields.clear();
    for (const std::string_view field : fields_in_order) {
      if (given.erase(std::string(field)) > 0) target.fields.emplace_back(field);
    }
    for (const std::string& field : given) {
      WarnOfUnknown(list, fmt::format("unknown field {}, ignored; there are", Quoted(field)), field, fields_in_order);
    }
    if (target.fields.empty()) target.fields = defaults.fields;
    return {};
  }

  Status ReadFake(const Field& fake) {
    ASSAY_TRY(CheckKeys(fake, {"labels", "flagFeatures", "attributeFeatures", "instanceFeatures"}));
    ASSAY_TRY(ReadOver(ListMember(fake, "labels", settings_.fake.labels), settings_.fake.labels));
    ASSAY_TRY(ReadSet(ListMember(fake, "flagFeatures", settings_.fake.flags), settings_.fake.flags));
    ASSAY_TRY(ReadOver(ListMember(fake, "attributeFeatures", settings_.fake.attributes), settings_.fake.attributes));
    const Field instances = ListMember(fake, "instanceFeatures", settings_.fake.instances);
    if (!instances.present()) return {};
    ASSAY_ASSIGN(const auto items, instances.Items());
    settings_.fake.instances.clear();
    for (const Field& item : items) ASSAY_TRY(item.Read(settings_.fake.instances.emplace_back()));
    return {};
  }

  WorkerSettings& settings_;
  std::vector<std::string> warnings_;
};

}  // namespace

StringSet DefaultNfdSources() {
  StringSet names = {"custom", "local"};
  for (const NfdSource& source : NfdSources()) names.emplace(source.name);
  names.erase("fake");
  return names;
}

Result<std::vector<std::string>> ReadWorkerSettings(const Field& document, WorkerSettings& settings) {
  WorkerSettings updated = settings;
  auto warnings = WorkerReader(updated).Read(document);
  if (warnings) settings = std::move(updated);
  return warnings;
}

}  // namespace assay
