#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cli/fleet/twins.h"
#include "cli/map/node_view.h"
#include "lib/base/timestamp.h"

namespace assay::cli::fleet_map {

constexpr size_t kMaxLabelsOfNode = 1000;
constexpr size_t kMaxFactsOfVariant = 128;

// Where and when the nodes were read.
struct Caption {
  // The label selector or the names that were asked for. Empty for all nodes.
  std::string selection;
  WallClock::time_point time;
};

// Gathers the page's JSON, whose types are in page/data.js. What nodes have in common is in it once.
class PageData {
 public:
  void Add(const FleetNode& node);
  std::string ToJsonText(const Caption& caption) const;

 private:
  // Numbers the different values that it is given.
  template <class T>
  class Table {
   public:
    size_t Add(T value) {
      const auto [entry, is_new] = indices_.try_emplace(std::move(value), rows_.size());
      if (is_new) rows_.push_back(&entry->first);
      return entry->second;
    }
    const std::vector<const T*>& rows() const { return rows_; }

   private:
    std::map<T, size_t> indices_;
    std::vector<const T*> rows_;
  };

  size_t AddLabels(const kube::Node& node, NodeView& view);
  Value AddNumaNode(NumaView numa);

  TwinIndex twins_;
  Table<std::pair<std::string, std::string>> labels_;
  Table<std::vector<size_t>> label_sets_;
  Table<CacheView> caches_;
  Table<DeviceView> devices_;
  // As JSON, since a tree of 5,000 nodes would take many times the memory.
  std::vector<std::string> nodes_;
};

// For the page and for `-o json`.
Value LargestRequestValue(const std::optional<LargestRequest>& largest);
Value FindingsValue(const Findings& findings);
Findings FindingsOf(const std::vector<Difference>& differences);

}  // namespace assay::cli::fleet_map
