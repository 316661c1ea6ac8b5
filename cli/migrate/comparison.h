#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/fleet/node_groups.h"
#include "cli/migrate/chart_values.h"

// What assay's daemons would make of NFD's keys, on every node. It runs the daemon's own pipeline on the features that
// NFD's workers have reported.
namespace assay::cli::migrate {

// A frozen key stays on its Node, but no longer follows the machine, and new nodes do not get it.
enum class Outcome : uint8_t { kLost, kChanged, kFrozen, kAdded };
std::string_view NameOf(Outcome outcome);

struct KeyChange {
  Outcome outcome = Outcome::kLost;
  NodeKey key;
  std::optional<std::string> before;
  std::optional<std::string> after;
  std::string reason;

  // An added key is not, unless it is a taint.
  bool is_harmful() const { return outcome != Outcome::kAdded || key.kind == KeyKind::kTaint; }
  auto operator<=>(const KeyChange&) const = default;
};

struct Comparison {
  struct Unknown {
    std::set<NodeKey> keys;
    std::vector<std::string> nodes;
  };
  // NodeFeature objects of other tools than NFD's worker.
  struct ForeignObjects {
    bool in_openshift_group = false;
    StringSet names;
  };

  // The nodes that have keys of this NFD's, and how many keys those have in all.
  size_t compared_nodes = 0;
  size_t compared_keys = 0;
  // Nodes with no such keys: those that assay has taken over, and those that it would label for the first time.
  std::vector<std::string> moved_nodes;
  std::vector<std::string> new_nodes;

  // The nodes of each.
  std::map<KeyChange, std::vector<std::string>> changes;
  // By reason.
  std::map<std::string, Unknown> unknown;
  // What the daemons would report of rules and NodeFeature objects.
  std::vector<NodeGroups::Group> problems;

  // By namespace.
  std::map<std::string, ForeignObjects> foreign_objects;
  // The namespaces with objects of NFD's workers that no pod or DaemonSet owns, so that they outlast NFD.
  StringSet namespaces_with_leftovers;

  bool is_safe() const;
};

Result<Comparison> CompareFleet(kube::Client& client, const NfdSettings& settings, const Survey& survey,
                                const Daemons& daemons);

}  // namespace assay::cli::migrate
