#include "cli/migrate/worker_config.h"

#include <algorithm>

#include "labels/rules/matcher_reader.h"
#include "labels/rules/read_rules.h"
#include "lib/base/names.h"
#include "probes/nfd/local_files.h"

namespace assay::cli::migrate {
namespace {

// Helm drops keys that have no value, and a term without its expressions matches every node.
Value WithoutNulls(const Value& value, std::string_view own_key = "") {
  if (value.is_list()) {
    Value items = Value::List();
    for (const Value& item : value.items()) items.Append(WithoutNulls(item));
    return items;
  }
  if (!value.is_map()) return value;
  std::vector<Value::Member> members;
  for (const auto& [key, member] : value.members()) {
    if (!member.is_null()) {
      members.push_back({key, WithoutNulls(member, Lower(key))});
    } else if (own_key == "matchexpressions") {
      members.push_back({key, Value::Map({{"op", "Exists"}})});
    } else if (own_key == "labels" || own_key == "vars") {
      members.push_back({key, ""});
    } else if (Lower(key) == "matchfeatures") {
      members.push_back({key, Value::List()});
    }
  }
  return Value::Map(std::move(members));
}

Value WithoutKey(const Value& map, std::string_view lower_case_key) {
  if (!map.is_map()) return map;
  std::vector<Value::Member> members = map.members();
  std::erase_if(members, [lower_case_key](const Value::Member& member) { return Lower(member.key) == lower_case_key; });
  Value rest = Value::Map(std::move(members));
  rest.set_line(map.line());
  return rest;
}

// `document`, where the section lacks the key.
Value WithoutSetting(Value document, std::string_view section, std::string_view key) {
  for (const auto& [name, content] : std::vector(document.members())) {
    if (Lower(name) == section) document.At(name) = WithoutKey(content, key);
  }
  return document;
}

bool IsHidden(std::string_view path) {
  return std::ranges::any_of(Split(path, '/'), [](std::string_view name) { return name.starts_with('.'); });
}

// One run of ReadWorkerConfig.
class WorkerConfigReader {
 public:
  WorkerConfigReader(kube::Client& client, const Component& worker, Notes& notes)
      : worker_(worker), view_(client, worker.workload, worker.container), notes_(notes), config_{&worker} {}

  Result<WorkerConfig> Read(const std::optional<std::string>& stand_in_file) && {
    ASSAY_ASSIGN(ConfigDocuments documents,
                 ReadConfigDocuments(worker_, view_, {"worker-config", stand_in_file}, notes_));
    ASSAY_TRY(Apply(documents.file));
    // NFD takes the older name of labelSources from the file alone.
    documents.options.content = WithoutSetting(documents.options.content, "core", "sources");
    ASSAY_TRY(Apply(documents.options));
    ASSAY_TRY(Apply(FlagsAsDocument()));
    if (const auto pattern = Pattern::Compile(config_.settings.label_white_list); !pattern) {
      return Within("core.labelWhiteList", pattern.error());
    }
    ASSAY_TRY(ReadRuleFolder(stand_in_file.has_value()));
    ASSAY_TRY(ReadFeatureFolder());
    ASSAY_TRY(LocateKernelConfig());
    config_.document = WorkerDocumentOf(config_.settings, rules_);
    config_.may_be_secret = view_.has_read_secret();
    return std::move(config_);
  }

 private:
  NfdDocument FlagsAsDocument() const {
    const NfdFlags& flags = worker_.flags;
    Value core = Value::Map();
    for (const auto& [flag, key] :
         {std::pair("sources", "labelSources"), std::pair("label-sources", "labelSources"),
          std::pair("feature-sources", "featureSources"), std::pair("no-publish-features", "noPublishFeatures")}) {
      if (const auto items = flags.List(flag)) core.At(key) = *items;
    }
    if (const auto no_publish = flags.Switch("no-publish")) core.At("noPublish") = *no_publish;
    if (const auto pattern = flags.Text("label-whitelist")) core.At("labelWhiteList") = *pattern;
    if (const auto interval = flags.Text("sleep-interval")) core.At("sleepInterval") = *interval;
    return {"its flags", Value::Map({{"core", core}})};
  }

  Status Apply(const NfdDocument& document) {
    const Field sources = MemberInAnyCase(document.field(), "sources");
    ASSAY_TRY(MemberInAnyCase(MemberInAnyCase(sources, "local"), "hooksEnabled").Read(runs_hooks_));
    const Value known = WithoutSetting(document.content, "sources", "local");
    ASSAY_ASSIGN(const auto warnings, ReadWorkerSettings(Field(known, document.source), config_.settings));
    notes_.insert(notes_.end(), warnings.begin(), warnings.end());
    const Field custom = MemberInAnyCase(sources, "custom");
    if (!custom.present()) return {};
    rules_.clear();
    return AddRules(custom, ReadWorkerRules(document.field()));
  }

  Status AddRules(const Field& list, const RuleSet& set) {
    if (const std::vector<Problem> errors = set.Errors(); !errors.empty()) return Invalid("{}", errors.front().message);
    for (const Problem& warning : set.warnings) notes_.push_back(warning.message);
    for (const Value& rule : list.value().items()) rules_.push_back(WithoutNulls(rule));
    return {};
  }

  Status AddRuleFile(const MountedFile& file) {
    ASSAY_ASSIGN(const NfdDocument document, ParseNfdDocument(file, notes_));
    const RuleSet set = ReadRuleList(document.field(), "file");
    for (const Rule& rule : set.rules) {
      if (rule.annotations.empty() && rule.resources.empty() && rule.taints.empty()) continue;
      return Invalid("{}: NFD skips this file, since the rule {} gives more than labels; make it a NodeFeatureRule",
                     file.source, Quoted(rule.name));
    }
    return AddRules(document.field(), set);
  }

  Status ReadRuleFolder(bool has_stand_in) {
    ASSAY_ASSIGN(const PathContent folder, view_.Look(fmt::format("{}/custom.d", kNfdFolder)));
    if (!has_stand_in && (!folder.hidden_volumes.empty() || folder.host_paths.size() > 1)) {
      return Invalid(
          "custom.d is {}, where it cannot be read from here; give its rules, under sources.custom, with "
          "the rest of the configuration in --worker-config",
          folder.hidden_volumes.empty() ? "in several of the host's folders"
                                        : "in the volume " + *folder.hidden_volumes.begin());
    }
    if (folder.host_paths.size() == 1) config_.rules_directory = folder.host_paths.begin()->second;
    // NFD takes a folder's entries in order of name, and goes one level down.
    std::map<std::vector<std::string_view>, const MountedFile*> in_order;
    for (const auto& [path, file] : folder.files) in_order[Split(path, '/')] = &file;
    for (const auto& [names, file] : in_order) {
      if (names.size() <= 2 && !IsHidden(Join(names, "/"))) ASSAY_TRY(AddRuleFile(*file));
    }
    return {};
  }

  Status ReadFeatureFolder() {
    ASSAY_ASSIGN(PathContent folder, view_.Look(kFeaturesDirectory));
    if (auto own = folder.host_paths.extract("")) config_.features_directory = own.mapped();
    std::string unlike;
    if (runs_hooks_) unlike = "NFD runs hooks, which assay does not; have them write to features.d";
    if (!folder.host_paths.empty() || !folder.hidden_volumes.empty()) {
      unlike =
          "NFD's features.d has files that are not in one folder of the host; have them written to nfd.featuresDir";
    }
    if (!unlike.empty()) config_.unlike_features["local.label"] = unlike;

    StringMap labels;
    for (const auto& [name, file] : folder.files) {
      if (!IsHidden(name) && !Cut(name, '/')) ReadFeatureFile(file, labels);
    }
    const WorkerSettings& settings = config_.settings;
    if (!labels.empty() && settings.feature_sources.contains("local") && settings.label_sources.contains("local")) {
      rules_.push_back(Value::Map({{"name", "features.d"}, {"labels", labels}}));
    }
    return {};
  }

  void ReadFeatureFile(const MountedFile& file, StringMap& labels) {
    if (file.text.size() > kMaxLocalFileBytes) return;
    const LocalFile read = ParseLocalFile(file.text, file.source, WallClock::now());
    for (const auto& [key, value] : read.features) config_.mounted_feature_keys.insert(key);
    for (const auto& [key, value] : read.labels) {
      config_.mounted_feature_keys.insert(key);
      if (!value.expiry && IsQualifiedName(key) && IsLabelValue(value.text)) labels[key] = value.text;
    }
    notes_.push_back(file.source +
                     " is mounted in features.d. Its labels that do not expire become the rule \"features.d\"; other "
                     "rules no longer find them in local.label or local.feature.");
  }

  // assay reads the path on the host.
  Status LocateKernelConfig() {
    std::string& path = config_.settings.kernel_config_file;
    if (path.empty() || path.starts_with("/proc/")) return {};
    ASSAY_ASSIGN(const PathContent content, view_.Look(path));
    if (content.host_paths.contains("")) {
      path = content.host_paths.at("");
    } else if (!content.files.empty() || !content.hidden_volumes.empty()) {
      config_.unlike_features["kernel.config"] = fmt::format("NFD has {} from a volume; put it on the hosts", path);
    }
    return {};
  }

  const Component& worker_;
  ContainerView view_;
  Notes& notes_;
  WorkerConfig config_;
  std::vector<Value> rules_;
  bool runs_hooks_ = false;
};

Value AsValue(const StringSet& items) { return std::vector(items.begin(), items.end()); }
Value AsValue(Milliseconds interval) {
  return interval.count() % 1000 == 0 ? fmt::format("{}s", interval.count() / 1000)
                                      : fmt::format("{}ms", interval.count());
}
template <class T>
Value AsValue(const T& setting) {
  return setting;
}

}  // namespace

Value WorkerDocumentOf(const WorkerSettings& settings, const std::vector<Value>& rules) {
  const WorkerSettings usual;
  Value document = Value::Map();
  const auto set = [&document](std::string_view path, const auto& setting, const auto& usual_setting) {
    if (setting == usual_setting) return;
    Value* place = &document;
    for (const std::string_view key : Split(path, '.')) place = &place->At(key);
    *place = AsValue(setting);
  };
  set("core.featureSources", settings.feature_sources, usual.feature_sources);
  set("core.labelSources", settings.label_sources, usual.label_sources);
  set("core.labelWhiteList", settings.label_white_list, usual.label_white_list);
  set("core.noPublish", settings.no_publish, usual.no_publish);
  set("core.noPublishFeatures", settings.no_publish_features, usual.no_publish_features);
  set("core.sleepInterval", settings.sleep_interval, usual.sleep_interval);
  set("sources.cpu.cpuid.attributeBlacklist", settings.cpuid_blacklist, usual.cpuid_blacklist);
  set("sources.cpu.cpuid.attributeWhitelist", settings.cpuid_whitelist, usual.cpuid_whitelist);
  set("sources.kernel.kconfigFile", settings.kernel_config_file, usual.kernel_config_file);
  set("sources.kernel.configOpts", settings.kernel_config_options, usual.kernel_config_options);
  set("sources.pci.deviceClassWhitelist", settings.pci.classes, usual.pci.classes);
  set("sources.pci.deviceLabelFields", settings.pci.fields, usual.pci.fields);
  set("sources.usb.deviceClassWhitelist", settings.usb.classes, usual.usb.classes);
  set("sources.usb.deviceLabelFields", settings.usb.fields, usual.usb.fields);
  set("sources.fake.labels", settings.fake.labels, usual.fake.labels);
  set("sources.fake.flagFeatures", settings.fake.flags, usual.fake.flags);
  set("sources.fake.attributeFeatures", settings.fake.attributes, usual.fake.attributes);
  set("sources.fake.instanceFeatures", settings.fake.instances, usual.fake.instances);
  set("sources.custom", rules, std::vector<Value>());
  return document;
}

Result<WorkerConfig> ReadWorkerConfig(kube::Client& client, const Component& worker,
                                      const std::optional<std::string>& stand_in_file, Notes& notes) {
  return WorkerConfigReader(client, worker, notes).Read(stand_in_file);
}

}  // namespace assay::cli::migrate
