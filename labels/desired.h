#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "labels/origin.h"
#include "lib/base/text.h"
#include "names/keys.h"

namespace assay {

// The value of a label, annotation, resource or taint, and what asks for it.
struct Entry {
  std::string value;
  Origin origin;

  bool operator==(const Entry&) const = default;
};
using Entries = std::map<std::string, Entry, std::less<>>;

enum class KeyKind { kLabel, kAnnotation, kResource, kTaint };
constexpr std::array<KeyKind, 4> kKeyKinds = {KeyKind::kLabel, KeyKind::kAnnotation, KeyKind::kResource,
                                              KeyKind::kTaint};

// "label", "annotation", "resource" or "taint"
std::string_view KeyKindName(KeyKind kind);

// One thing on a Node. A taint goes by "KEY:Effect".
struct NodeKey {
  KeyKind kind = KeyKind::kLabel;
  std::string name;

  auto operator<=>(const NodeKey&) const = default;
};

// Something that was skipped, for the log, a metric and an event.
struct Problem {
  // The text of an Origin, or the name of a part of assay such as "config".
  std::string origin;
  std::string message;

  auto operator<=>(const Problem&) const = default;
};

// Patterns on whole keys, with "*". No `include` means all.
struct KeyFilter {
  std::vector<std::string> include;
  std::vector<std::string> exclude;

  bool Allows(std::string_view key) const;
  bool operator==(const KeyFilter&) const = default;
};

// The keys that the Node should have, and the evidence that decides which others may be removed.
struct Desired {
  Entries labels;
  Entries annotations;
  Entries resources;
  // By "KEY:Effect", which is a taint's identity.
  Entries taints;
  // Origins that could not give a full answer, and so are undecided: the keys that they published earlier stay.
  OriginSet incomplete_sources;
  // Labels that their origin has explicitly withdrawn. They are removed even while the origin is undecided.
  Entries retracted;
  // The keys of rules that did not match: evidence against a key that was adopted from NFD.
  std::set<NodeKey> unmatched;
  // The keys of rules that are invalid, failed or could not be decided.
  std::set<NodeKey> in_doubt;
  // Patterns for assay's own labels that are false on this machine unless `labels` has them, whoever set them.
  StringSet false_labels;
  // Labels, or patterns for them, that a filter seems to leave out by mistake, each with what to tell the admin. Those
  // on the Node stay.
  StringMap spared;
  // The origins of the rules that have set vars, to be recorded on the Node. Nothing if no rule could match on them.
  std::optional<StringSet> setting_vars;
  std::vector<Problem> problems;

  const Entries& Of(KeyKind kind) const;
  // On equal keys, `later` wins.
  void Merge(Desired later);
  bool IsUndecided(const Origin& origin) const { return incomplete_sources.Contains(origin); }

  bool operator==(const Desired&) const = default;
};

// Without repeats, and in round-robin order of kinds and origins, so that a flood hides no other problem.
std::vector<Problem> InterleaveByOrigin(std::vector<Problem> problems);

StringMap ValuesOf(const Entries& entries);

}  // namespace assay
