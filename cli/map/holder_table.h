#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/map/node_view.h"

namespace assay::cli::fleet_map {

// Numbers the holders of one node, so that a pod has one colour for its cores and for the devices of its claims.
class HolderTable {
 public:
  // Each notes that the holder has `amount` more of `what`, and gives its index. Nothing beyond kMaxHolders.
  std::optional<size_t> AddPod(const std::string& pod, const std::string& what, int64_t amount);
  std::optional<size_t> AddClaim(const DeviceHolder& claim, const std::string& what, int64_t amount);

  bool over_limit() const { return over_limit_; }
  std::vector<Holder> Take() { return std::move(holders_); }

 private:
  std::optional<size_t> Add(const std::string& name, bool is_claim, const std::string& what, int64_t amount);

  std::map<std::pair<std::string, bool>, size_t> indices_;
  std::vector<Holder> holders_;
  bool over_limit_ = false;
};

}  // namespace assay::cli::fleet_map
