#include "cli/migrate/master_config.h"

#include <algorithm>

#include "agent/plan/nfd_master.h"
#include "labels/policy.h"
#include "labels/rules/matcher_reader.h"
#include "lib/base/names.h"

namespace assay::cli::migrate {
namespace {

// NFD takes keys in any case, and ignores those that it does not know.
Status NoteUnknownKeys(const Field& section, std::string_view known, Notes& notes) {
  ASSAY_ASSIGN(const auto members, section.Members());
  const std::string lower_case = Lower(known);
  for (const auto& [key, member] : members) {
    if (std::ranges::count(Words(lower_case), Lower(key)) > 0) continue;
    notes.push_back(member.Where() + ": unknown key, which NFD ignores and the values leave out");
  }
  return {};
}

// Unlike other lists, these two add to what an earlier document gave.
Status AddNamespaces(const Field& list, StringSet& namespaces) {
  std::vector<std::string> names;
  ASSAY_TRY(list.Read(names));
  namespaces.insert(names.begin(), names.end());
  return {};
}

Result<Value> ReadNamespaceSelector(const Field& field) {
  Value selector = Value::Map();
  StringMap labels;
  ASSAY_TRY(MemberInAnyCase(field, "matchLabels").Read(labels));
  if (!labels.empty()) selector.At("matchLabels") = labels;
  const Field expressions = MemberInAnyCase(field, "matchExpressions");
  if (expressions.present()) selector.At("matchExpressions") = expressions.value();
  return selector;
}

Status ReadMasterRestrictions(const Field& field, Value& restrictions, Notes& notes) {
  constexpr std::string_view kSwitches =
      "disableLabels disableAnnotations disableExtendedResources denyNodeFeatureLabels allowOverwrite";
  ASSAY_TRY(NoteUnknownKeys(field, fmt::format("{} nodeFeatureNamespaceSelector", kSwitches), notes));
  for (const std::string_view key : Words(kSwitches)) {
    const Field member = MemberInAnyCase(field, key);
    bool is_on = false;
    ASSAY_TRY(member.Read(is_on));
    if (member.present()) restrictions.At(key) = is_on;
  }
  if (const Field selector = MemberInAnyCase(field, "nodeFeatureNamespaceSelector"); selector.present()) {
    ASSAY_ASSIGN(restrictions.At("nodeFeatureNamespaceSelector"), ReadNamespaceSelector(selector));
  }
  return {};
}

void NoteResourceLabels(const std::vector<std::string>& labels, Notes& notes) {
  if (labels.empty()) return;
  notes.push_back(
      fmt::format("The master's resourceLabels ({}) is not carried over; NFD dropped it in v0.17 too. Give "
                  "those resources with extendedResources in a NodeFeatureRule.",
                  Join(labels, ", ")));
}

Status ApplyMasterDocument(const Field& document, MasterConfig& config, Notes& notes) {
  ASSAY_TRY(NoteUnknownKeys(document,
                            "extraLabelNs denyLabelNs labelWhiteList enableTaints noPublish autoDefaultNs restrictions "
                            "resourceLabels resyncPeriod nfdApiParallelism informerPageSize leaderElection klog",
                            notes));
  const auto member = [&document](std::string_view key) { return MemberInAnyCase(document, key); };
  ASSAY_TRY(AddNamespaces(member("extraLabelNs"), config.extra_label_namespaces));
  ASSAY_TRY(AddNamespaces(member("denyLabelNs"), config.denied_label_namespaces));
  ASSAY_TRY(member("labelWhiteList").Read(config.label_white_list));
  ASSAY_TRY(member("enableTaints").Read(config.enable_taints));
  ASSAY_TRY(member("noPublish").Read(config.no_publish));
  ASSAY_TRY(member("autoDefaultNs").Read(config.auto_prefix));
  std::vector<std::string> resource_labels;
  ASSAY_TRY(member("resourceLabels").Read(resource_labels));
  NoteResourceLabels(resource_labels, notes);
  return ReadMasterRestrictions(member("restrictions"), config.restrictions, notes);
}

void ApplyMasterFlags(const NfdFlags& flags, MasterConfig& config, Notes& notes) {
  if (const auto names = flags.List("extra-label-ns"))
    config.extra_label_namespaces = StringSet(names->begin(), names->end());
  if (const auto names = flags.List("deny-label-ns"))
    config.denied_label_namespaces = StringSet(names->begin(), names->end());
  config.label_white_list = flags.Text("label-whitelist").value_or(config.label_white_list);
  config.enable_taints = flags.Switch("enable-taints").value_or(config.enable_taints);
  config.no_publish = flags.Switch("no-publish").value_or(config.no_publish);
  config.instance = flags.Text("instance").value_or("");
  config.applies_rules =
      flags.Switch("featurerules-controller").value_or(flags.Switch("crd-controller").value_or(true));
  config.serves_groups = flags.HasGate(kNfdGroupsGate);
  if (flags.HasGate("DisableAutoPrefix")) config.auto_prefix = false;
  NoteResourceLabels(flags.List("resource-labels").value_or(std::vector<std::string>()), notes);
}

}  // namespace

Value MasterConfig::ToDocument() const {
  Value document = Value::Map();
  for (const std::string& name : extra_label_namespaces) document.At("extraLabelNs").Append(name);
  for (const std::string& name : denied_label_namespaces) document.At("denyLabelNs").Append(name);
  if (!label_white_list.empty()) document.At("labelWhiteList") = label_white_list;
  if (enable_taints) document.At("enableTaints") = true;
  if (no_publish) document.At("noPublish") = true;
  if (!auto_prefix) document.At("autoDefaultNs") = false;
  if (!restrictions.is_null()) document.At("restrictions") = restrictions;
  return document;
}

Result<MasterConfig> ReadMasterConfig(kube::Client& client, const Component& master,
                                      const std::optional<std::string>& stand_in_file, Notes& notes) {
  constexpr int kFirstWithoutAutoDefaultNs = 18;
  ContainerView view(client, master.workload, master.container);
  ASSAY_ASSIGN(const ConfigDocuments documents,
               ReadConfigDocuments(master, view, {"master-config", stand_in_file}, notes));
  MasterConfig config{.may_be_secret = view.has_read_secret()};
  ASSAY_TRY(ApplyMasterDocument(documents.file.field(), config, notes));
  ASSAY_TRY(ApplyMasterDocument(documents.options.field(), config, notes));
  if (master.MinorVersion().value_or(0) >= kFirstWithoutAutoDefaultNs) config.auto_prefix = true;
  ApplyMasterFlags(master.flags, config, notes);
  // NFD compares these exactly, so any other entry allows nothing; and the chart would refuse it.
  std::erase_if(config.extra_label_namespaces, [](const std::string& name) { return !IsDnsSubdomain(name); });
  if (!config.instance.empty() && !IsDnsSubdomain(config.instance)) {
    return Invalid("-instance {} cannot be part of an annotation's key; correct it", Quoted(config.instance));
  }
  const Value document = config.ToDocument();
  ASSAY_TRY(ReadPublishPolicy(Field(document, "its settings")));
  return config;
}

Result<Value> ReadTopologyUpdaterConfig(kube::Client& client, const Component& updater, Notes& notes) {
  ContainerView view(client, updater.workload, updater.container);
  ASSAY_ASSIGN(const ConfigDocuments documents, ReadConfigDocuments(updater, view, {}, notes));
  ASSAY_TRY(NoteUnknownKeys(documents.file.field(), "excludeList", notes));
  Value settings = Value::Map();
  ASSAY_ASSIGN(const auto by_node, MemberInAnyCase(documents.file.field(), "excludeList").Members());
  for (const auto& [node, list] : by_node) {
    std::vector<std::string> resources;
    ASSAY_TRY(list.Read(resources));
    if (!resources.empty()) settings.At("excludeList").At(node) = resources;
  }
  if (!updater.flags.Switch("pods-fingerprint").value_or(true)) settings.At("podsFingerprint") = false;
  if (updater.flags.Text("watch-namespace").value_or("*") != "*") {
    notes.push_back(updater.Describe() + " has -watch-namespace. assay counts the pods of all namespaces.");
  }
  return settings;
}

}  // namespace assay::cli::migrate
