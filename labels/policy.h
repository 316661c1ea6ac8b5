#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "labels/desired.h"
#include "labels/rules/pattern.h"
#include "lib/base/field.h"
#include "lib/base/file.h"
#include "lib/kube/api/selector.h"

namespace assay {

constexpr std::string_view kDefaultNamespace = "feature.node.kubernetes.io";
// The limit on all keys, values and origins together. The ownership record lists the keys again, and an object's
// annotations may take 256 KiB in all.
constexpr size_t kMaxPublishedBytes = 128 * kKiB;

// The settings of NFD's master that decide what may be published.
struct PublishPolicy {
  std::vector<std::string> extra_label_namespaces;
  // Names, or "*" and a suffix.
  std::vector<std::string> denied_label_namespaces;
  std::optional<Pattern> label_white_list;
  bool enable_taints = false;
  // Whether a key without "/" gets kDefaultNamespace.
  bool auto_prefix = true;

  bool disable_labels = false;
  bool disable_annotations = false;
  bool disable_resources = false;
  bool deny_node_feature_labels = false;
  kube::LabelSelector node_feature_namespaces;

  // ApplyPublishPolicy ignores these; they are for whoever writes the Node.
  bool no_publish = false;
  // Whether the labels that Karpenter has guessed may be corrected.
  bool allow_overwrite = true;

  // Whether `node_feature_namespaces` looks at more than a namespace's name.
  bool NeedsNamespaceLabels() const;
  // Nothing if the labels are needed and not given.
  std::optional<bool> SelectsNamespace(const std::string& name, const std::optional<StringMap>& labels) const;
  bool operator==(const PublishPolicy&) const = default;
};

// By the key names of nfd-master.conf. Those that only tune NFD's master are accepted and have no effect.
Result<PublishPolicy> ReadPublishPolicy(const Field& field);

// Where both forms of a key are there, the one that had the namespace wins.
void AddDefaultNamespace(Entries& entries, const PublishPolicy& policy);

// A `labelWhiteList`, of the worker or the master, is for the name after "/".
bool IsWhiteListed(std::string_view key, const Pattern& white_list);
// A pattern that leaves no label, but would if it were for whole keys, is taken for a mistake: those labels are spared.
void KeepWhiteListed(Desired& desired, const Pattern& white_list);

// If the policy would drop this key, what to set so that it does not.
std::optional<std::string> PolicyChangeToAllow(const NodeKey& key, const PublishPolicy& policy);

// Keeps the allowed keys. Each item that is invalid, denied or over the limit is dropped alone, with a problem.
// assay's own domain is among the denied, so its own labels are merged in afterwards.
Desired ApplyPublishPolicy(Desired desired, const PublishPolicy& policy);

}  // namespace assay
