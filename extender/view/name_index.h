#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace assay::extender {

using NodeId = uint32_t;
// Stands for every name that is not known.
constexpr NodeId kNoNode = 0;

// Node names to ids. Every call looks up thousands with a cold cache, so the slots and the names each lie in one block.
class NameIndex {
 public:
  NodeId Find(std::string_view name) const { return slots_[SlotOf(name, HashOf(name))].id; }
  std::vector<NodeId> FindAll(std::span<const std::string_view> names) const;
  // kNoNode removes the name.
  void Set(std::string_view name, NodeId id);

 private:
  // One that was ever used keeps its name until the table is rebuilt.
  struct Slot {
    uint32_t hash = 0;
    NodeId id = kNoNode;
    uint32_t offset = 0;
    uint32_t length = 0;
  };

  // Never 0, which marks an unused slot.
  static uint32_t HashOf(std::string_view name);
  // The name's slot, or the unused one where it would go.
  size_t SlotOf(std::string_view name, uint32_t hash) const;
  void Rebuild();

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::string names_;
  size_t used_ = 0;
};

}  // namespace assay::extender
