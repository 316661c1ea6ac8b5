#include "labels/policy.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "lib/base/json.h"
#include "lib/base/names.h"
#include "lib/base/quantity.h"

namespace assay {
namespace {

constexpr std::string_view kProfileNamespace = "profile.node.kubernetes.io";
// The API server gives every namespace this label.
constexpr std::string_view kNamespaceNameLabel = "kubernetes.io/metadata.name";
constexpr size_t kMaxAnnotationValue = 1024;
constexpr size_t kMaxProblemsPerOrigin = 10;
// Quotes and separators, in the ownership record.
constexpr size_t kBytesAroundName = 8;
constexpr std::string_view kNameRule = "at most 63 letters, digits, -, _ and ., with a letter or digit at each end";

Status CheckKey(std::string_view key) {
  if (!IsQualifiedName(key)) return Invalid("the key must be an optional DNS name and /, then {}", kNameRule);
  if (InDomain(KeyPrefix(key), kDomain)) return Invalid("{} is reserved for assay itself", kDomain);
  return {};
}

bool BelongsToKubernetes(std::string_view prefix) {
  return (InDomain(prefix, "kubernetes.io") || InDomain(prefix, "k8s.io")) && !InDomain(prefix, kDefaultNamespace);
}

Status CheckOrdinaryKey(std::string_view key) {
  ASSAY_TRY(CheckKey(key));
  if (BelongsToKubernetes(KeyPrefix(key))) return Invalid("the namespace belongs to Kubernetes; use your own");
  return {};
}

Status CheckValue(std::string_view value) {
  if (!IsLabelValue(value)) return Invalid("the value {} must be {}", Quoted(value), kNameRule);
  return {};
}

Status CheckLabel(std::string_view key, std::string_view value, const PublishPolicy& policy) {
  ASSAY_TRY(CheckKey(key));
  const std::string_view prefix = KeyPrefix(key);
  if (std::ranges::count(policy.extra_label_namespaces, prefix) > 0) return CheckValue(value);
  if (BelongsToKubernetes(prefix) && !InDomain(prefix, kProfileNamespace)) {
    return Invalid("the namespace belongs to Kubernetes; an admin can allow it in extraLabelNs");
  }
  for (const std::string_view denied : policy.denied_label_namespaces) {
    if (denied.starts_with('*') ? prefix.ends_with(denied.substr(1)) : prefix == denied) {
      return Invalid("denyLabelNs has {}; an admin can allow the namespace in extraLabelNs", Quoted(denied));
    }
  }
  return CheckValue(value);
}

Status CheckAnnotation(std::string_view key, std::string_view value, const PublishPolicy& /*policy*/) {
  ASSAY_TRY(CheckOrdinaryKey(key));
  if (value.size() > kMaxAnnotationValue)
    return Invalid("the value is over the limit of {} bytes", kMaxAnnotationValue);
  // Otherwise the Node would never hold what was asked for, and be written again and again.
  const auto stored = ParseJson(ToJson(Value(value)), "");
  if (!stored || stored->text() != value) return Invalid("the value is not UTF-8");
  return {};
}

Status CheckResource(std::string_view key, std::string_view value, const PublishPolicy& /*policy*/) {
  ASSAY_TRY(CheckOrdinaryKey(key));
  // A bare name would be one of the kubelet's, such as "cpu".
  if (KeyPrefix(key).empty()) return Invalid("the name needs a namespace, such as example.com/");
  if (ParseWholeQuantity(value).value_or(-1) < 0 || !ParseMilliQuantity(value)) {
    return Invalid("the value {} must be a whole quantity such as 4 or 2Gi, from 0 to 8Pi", Quoted(value));
  }
  return {};
}

Status CheckTaint(std::string_view identity, std::string_view value, const PublishPolicy& policy) {
  const auto [key, effect] = Cut(identity, ':').value_or(std::pair(identity, std::string_view()));
  ASSAY_TRY(CheckOrdinaryKey(key));
  if (KeyPrefix(key).empty()) return Invalid("the key needs a namespace, such as {}/", kDefaultNamespace);
  if (effect != "NoSchedule" && effect != "PreferNoSchedule" && effect != "NoExecute") {
    return Invalid("the effect must be NoSchedule, PreferNoSchedule or NoExecute");
  }
  ASSAY_TRY(CheckValue(value));
  if (!policy.enable_taints) return Invalid("taints are off; an admin can set enableTaints");
  return {};
}

struct Output {
  std::string_view name;
  Entries Desired::* entries;
  Status (*check)(std::string_view key, std::string_view value, const PublishPolicy&);
};

constexpr auto kOutputs = std::to_array<Output>({{"taint", &Desired::taints, CheckTaint},
                                                 {"extended resource", &Desired::resources, CheckResource},
                                                 {"label", &Desired::labels, CheckLabel},
                                                 {"annotation", &Desired::annotations, CheckAnnotation}});

void DropInvalid(Desired& desired, const PublishPolicy& policy) {
  std::map<std::string, size_t> dropped;
  for (const Output& output : kOutputs) {
    std::erase_if(desired.*output.entries, [&](const auto& item) {
      const auto& [key, entry] = item;
      const Status checked = output.check(key, entry.value, policy);
      if (checked) return false;
      size_t& count = dropped[entry.origin.text()];
      ++count;
      if (count <= kMaxProblemsPerOrigin) {
        desired.problems.push_back({entry.origin.text(), fmt::format("{} {} is dropped: {}", output.name, Quoted(key),
                                                                     checked.error().message)});
      }
      return true;
    });
  }
  for (const auto& [origin, count] : dropped) {
    if (count <= kMaxProblemsPerOrigin) continue;
    desired.problems.push_back(
        {origin, fmt::format("{} more of its items are dropped", count - kMaxProblemsPerOrigin)});
  }
}

// Default labels come first, then the origins that ask for least, so that a flood costs only its own origin.
void DropExcess(Desired& desired) {
  struct Item {
    Entries* entries;
    Entries::iterator place;
    size_t size;
  };
  struct Share {
    size_t size = 0;
    std::vector<Item> items;
  };
  std::map<Origin, Share> shares;
  for (const Output& output : kOutputs) {
    Entries& entries = desired.*output.entries;
    for (auto place = entries.begin(); place != entries.end(); ++place) {
      Share& share = shares[place->second.origin];
      size_t size = place->first.size() + place->second.value.size() + kBytesAroundName;
      // The record names an origin once for each kind of output.
      if (share.items.empty() || share.items.back().entries != &entries)
        size += ToJson(place->second.origin.text()).size();
      share.items.push_back({&entries, place, size});
      share.size += size;
    }
  }
  std::vector<std::tuple<bool, size_t, Origin>> order;
  order.reserve(shares.size());
  for (const auto& [origin, share] : shares)
    order.emplace_back(origin.kind() != OriginKind::kNfdSource, share.size, origin);
  std::ranges::sort(order);

  size_t total = 0;
  for (const auto& [is_not_default, size, origin] : order) {
    size_t dropped = 0;
    for (const Item& item : shares[origin].items) {
      total += item.size;
      if (total <= kMaxPublishedBytes) continue;
      item.entries->erase(item.place);
      ++dropped;
    }
    if (dropped == 0) continue;
    // Want of room is no evidence against a key that is on the Node already.
    desired.incomplete_sources.Add(origin);
    desired.problems.push_back(
        {origin.text(),
         fmt::format("{} of its items are dropped: a node gets at most {} bytes in all", dropped, kMaxPublishedBytes)});
  }
}

// The API server has not validated this selector, since it comes from the configuration.
Status CheckSelector(const Field& field) {
  ASSAY_TRY(field.AllowKeys({"matchLabels", "matchExpressions"}));
  StringMap labels;
  ASSAY_TRY(field["matchLabels"].Read(labels));
  ASSAY_ASSIGN(const auto items, field["matchExpressions"].Items());
  for (const Field& item : items) {
    ASSAY_TRY(item.AllowKeys({"key", "operator", "values"}));
    ASSAY_TRY(item["key"].Require());
    ASSAY_TRY(item["operator"].Require());
    bool takes_values = false;
    ASSAY_TRY(item["operator"].ReadChoice<bool>(
        takes_values, {{"In", true}, {"NotIn", true}, {"Exists", false}, {"DoesNotExist", false}}));
    kube::Requirement requirement;
    ASSAY_TRY(item["key"].Read(requirement.key));
    ASSAY_TRY(item["values"].Read(requirement.values));
    if (requirement.values.empty() == takes_values) {
      return item["values"].Reject("In and NotIn need values, and the other operators take none");
    }
  }
  return {};
}

Status ReadRestrictions(const Field& field, PublishPolicy& policy) {
  ASSAY_TRY(field.AllowKeys({"disableLabels", "disableAnnotations", "disableExtendedResources", "denyNodeFeatureLabels",
                             "nodeFeatureNamespaceSelector", "allowOverwrite"}));
  ASSAY_TRY(field["disableLabels"].Read(policy.disable_labels));
  ASSAY_TRY(field["disableAnnotations"].Read(policy.disable_annotations));
  ASSAY_TRY(field["disableExtendedResources"].Read(policy.disable_resources));
  ASSAY_TRY(field["denyNodeFeatureLabels"].Read(policy.deny_node_feature_labels));
  ASSAY_TRY(CheckSelector(field["nodeFeatureNamespaceSelector"]));
  policy.node_feature_namespaces = kube::ParseLabelSelector(field["nodeFeatureNamespaceSelector"].value());
  return field["allowOverwrite"].Read(policy.allow_overwrite);
}

}  // namespace

bool PublishPolicy::NeedsNamespaceLabels() const {
  return std::ranges::any_of(node_feature_namespaces.requirements,
                             [](const kube::Requirement& each) { return each.key != kNamespaceNameLabel; });
}

std::optional<bool> PublishPolicy::SelectsNamespace(const std::string& name,
                                                    const std::optional<StringMap>& labels) const {
  if (!labels && NeedsNamespaceLabels()) return std::nullopt;
  StringMap known = labels.value_or(StringMap());
  known.emplace(kNamespaceNameLabel, name);
  return node_feature_namespaces.Matches(known);
}

Result<PublishPolicy> ReadPublishPolicy(const Field& field) {
  ASSAY_TRY(field.AllowKeys({"extraLabelNs", "denyLabelNs", "labelWhiteList", "enableTaints", "autoDefaultNs",
                             "noPublish", "restrictions", "resyncPeriod", "nfdApiParallelism", "informerPageSize",
                             "leaderElection", "klog"}));
  PublishPolicy policy;
  ASSAY_TRY(field["extraLabelNs"].Read(policy.extra_label_namespaces));
  ASSAY_TRY(field["denyLabelNs"].Read(policy.denied_label_namespaces));
  ASSAY_TRY(field["enableTaints"].Read(policy.enable_taints));
  ASSAY_TRY(field["autoDefaultNs"].Read(policy.auto_prefix));
  ASSAY_TRY(field["noPublish"].Read(policy.no_publish));
  ASSAY_TRY(ReadRestrictions(field["restrictions"], policy));
  std::string white_list;
  ASSAY_TRY(field["labelWhiteList"].Read(white_list));
  if (white_list.empty()) return policy;
  auto pattern = Pattern::Compile(white_list);
  if (!pattern) return field["labelWhiteList"].Reject(pattern.error().message);
  policy.label_white_list = std::move(*pattern);
  return policy;
}

void AddDefaultNamespace(Entries& entries, const PublishPolicy& policy) {
  if (!policy.auto_prefix) return;
  for (auto next = entries.begin(); next != entries.end();) {
    const auto place = next++;
    if (Cut(place->first, '/')) continue;
    auto item = entries.extract(place);
    item.key() = fmt::format("{}/{}", kDefaultNamespace, item.key());
    entries.insert(std::move(item));
  }
}

bool IsWhiteListed(std::string_view key, const Pattern& white_list) {
  const auto parts = Cut(key, '/');
  return white_list.Matches(parts ? parts->second : key);
}

void KeepWhiteListed(Desired& desired, const Pattern& white_list) {
  const auto is_left_out = [&white_list](const auto& label) { return !IsWhiteListed(label.first, white_list); };
  if (std::ranges::all_of(desired.labels, is_left_out)) {
    const std::string why =
        fmt::format("labelWhiteList {} matches no label of this node; it is for the name after \"/\"",
                    Quoted(Truncate(white_list.text(), 100)));
    for (const auto& [key, entry] : desired.labels) {
      desired.spared[key] = why;
      // A bare key may have yet to be given its namespace.
      if (KeyPrefix(key).empty()) desired.spared[fmt::format("{}/{}", kDefaultNamespace, key)] = why;
    }
  }
  std::erase_if(desired.labels, is_left_out);
}

std::optional<std::string> PolicyChangeToAllow(const NodeKey& key, const PublishPolicy& policy) {
  const std::string_view prefix = KeyPrefix(key.name);
  if (key.kind == KeyKind::kLabel) {
    if (policy.disable_labels) return "set nfd.master.restrictions.disableLabels to false";
    if (!CheckLabel(key.name, "", policy)) return fmt::format("add {} to nfd.master.extraLabelNs", prefix);
    if (policy.label_white_list && !IsWhiteListed(key.name, *policy.label_white_list)) {
      return "widen nfd.master.labelWhiteList";
    }
    return std::nullopt;
  }
  if (BelongsToKubernetes(prefix)) return fmt::format("move it out of {}, where assay sets only labels", prefix);
  if (key.kind == KeyKind::kAnnotation && policy.disable_annotations) {
    return "set nfd.master.restrictions.disableAnnotations to false";
  }
  if (key.kind == KeyKind::kResource && policy.disable_resources) {
    return "set nfd.master.restrictions.disableExtendedResources to false";
  }
  if (key.kind == KeyKind::kTaint && !policy.enable_taints) return "set nfd.master.enableTaints to true";
  return std::nullopt;
}

Desired ApplyPublishPolicy(Desired desired, const PublishPolicy& policy) {
  if (policy.disable_labels) desired.labels.clear();
  if (policy.disable_annotations) desired.annotations.clear();
  if (policy.disable_resources) desired.resources.clear();
  for (Entries* entries : {&desired.labels, &desired.annotations, &desired.resources})
    AddDefaultNamespace(*entries, policy);
  if (policy.label_white_list) KeepWhiteListed(desired, *policy.label_white_list);
  DropInvalid(desired, policy);
  DropExcess(desired);
  return desired;
}

}  // namespace assay
