#include "agent/nfd_controller/node_facts.h"

#include <algorithm>
#include <array>

#include "agent/inventory/machine_record.h"

namespace assay::agent {

SharedSection SectionPool::Intern(const std::string& name, const std::string& packed) {
  if (by_hash_.size() > 2 * size_after_sweep_) {
    std::erase_if(by_hash_, [](const auto& entry) { return entry.second.expired(); });
    size_after_sweep_ = by_hash_.size();
  }
  std::weak_ptr<const PackedSection>& entry = by_hash_[std::hash<std::string>()(name + packed)];
  SharedSection section = entry.lock();
  if (!section || section->name != name || section->packed != packed) {
    section = std::make_shared<const PackedSection>(PackedSection{name, packed});
    entry = section;
  }
  return section;
}

PackedInventory PackInventory(const Value& object, SectionPool& pool) {
  // The command line is among these, so that no fault elsewhere can show it to a group.
  constexpr auto kUnused =
      std::to_array<std::string_view>({"cmdline", kNetworkSection, kOfferSection, kRuleFilesSection});
  const kube::ObjectMeta meta = kube::ParseObjectMeta(object);
  const kube::OwnerReference* owner = meta.FindOwner("Node");
  PackedInventory inventory{.node_uid = owner != nullptr ? owner->uid : ""};
  const StoredInventory stored = ParseNodeInventory(object);
  for (const auto& [name, packed] : stored.content.sections) {
    if (std::ranges::count(kUnused, name) == 0) inventory.sections.push_back(pool.Intern(name, packed));
  }
  return inventory;
}

}  // namespace assay::agent
