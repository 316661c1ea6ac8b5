#include "cli/map/holder_table.h"

namespace assay::cli::fleet_map {

std::optional<size_t> HolderTable::Add(const std::string& name, bool is_claim, const std::string& what,
                                       int64_t amount) {
  auto entry = indices_.find({name, is_claim});
  if (entry == indices_.end()) {
    if (holders_.size() == kMaxHolders) {
      over_limit_ = true;
      return std::nullopt;
    }
    entry = indices_.emplace(std::pair(name, is_claim), holders_.size()).first;
    holders_.push_back({PageText(name), is_claim});
  }
  holders_[entry->second].amounts[what] += amount;
  return entry->second;
}

std::optional<size_t> HolderTable::AddPod(const std::string& pod, const std::string& what, int64_t amount) {
  return Add(pod, false, what, amount);
}

std::optional<size_t> HolderTable::AddClaim(const DeviceHolder& claim, const std::string& what, int64_t amount) {
  const std::string in_namespace = claim.claim.substr(0, claim.claim.find('/') + 1);
  if (claim.pods.size() == 1) {
    const auto index = AddPod(in_namespace + claim.pods.front(), what, amount);
    if (index) holders_[*index].related.insert(PageText(claim.claim));
    return index;
  }
  const auto index = Add(claim.claim, true, what, amount);
  if (!index) return std::nullopt;
  for (const std::string& pod : claim.pods) holders_[*index].related.insert(PageText(in_namespace + pod));
  return index;
}

}  // namespace assay::cli::fleet_map
