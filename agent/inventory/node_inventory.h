#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/file.h"
#include "lib/kube/api/meta.h"
#include "lib/kube/collections.h"

// The custom resource in which a daemon keeps what its machine is, for the commands that are run away from it.
namespace assay {

// Keys may be added within a version, and readers ignore those that they do not know.
constexpr int kInventoryVersion = 1;

// Of the sections together, as they are stored.
constexpr size_t kMaxInventoryBytes = 256 * kKiB;
constexpr size_t kMaxInventorySections = 64;
constexpr size_t kMaxFacts = 512;
// Of a fact's name or value, and of each part of a change.
constexpr size_t kMaxFactBytes = 160;
constexpr size_t kMaxChanges = 30;
// With those of drivers and partitions that may be back shortly, as after a boot.
constexpr size_t kMaxStoredChanges = 200;

constexpr std::string_view kHowToInstallInventories =
    "apply daemonset/crds/nodeinventories.yaml, or set the chart value crds.install";

inline kube::Collection NodeInventories() { return {"/apis/assay.node/v1", "nodeinventories"}; }

struct FactChange {
  // When the daemon saw it, as RFC 3339 in UTC.
  std::string time;
  // "hardware", "driver", "kernel" or "handler"
  std::string kind;
  std::string fact;
  // Empty where the machine did not have the thing.
  std::string before;
  std::string after;

  bool operator==(const FactChange&) const = default;
};

// The object's spec.
struct NodeInventory {
  // The machine in short, for people: see facts.h.
  StringMap facts;
  // The sources that have never given all their facts, so that a new one of theirs is no sign of a change.
  StringSet incomplete_sources;
  // The last ones, oldest first.
  std::vector<FactChange> changes;
  // The machine in full, by name: see machine_record.h.
  StringMap sections;

  bool operator==(const NodeInventory&) const = default;
};

enum class InventoryState : uint8_t { kPresent, kMissing, kCorrupt, kNewer };

// "present", "missing", "corrupt" or "newer"
std::string_view ToString(InventoryState state);

// What the cluster has for one node.
struct StoredInventory {
  InventoryState state = InventoryState::kMissing;
  // What is wrong with one that is corrupt or newer.
  std::string problem;
  // Empty unless it is present, except that damage to the sections spares the rest.
  NodeInventory content;

  bool operator==(const StoredInventory&) const = default;
};

// A node writes its own object, so this holds whatever is in it to the limits above.
StoredInventory ParseNodeInventory(const Value& object);

// Of the metadata, the name, resource version, labels and annotations, and an owner that is the Node.
Value ToValue(const kube::ObjectMeta& metadata, const NodeInventory& inventory);

}  // namespace assay
