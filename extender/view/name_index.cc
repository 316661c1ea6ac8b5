#include "extender/view/name_index.h"

#include <algorithm>
#include <bit>

namespace assay::extender {

size_t NameIndex::SlotOf(std::string_view name, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot& slot = slots_[at];
    if (slot.hash == 0 || (slot.hash == hash && std::string_view(names_.data() + slot.offset, slot.length) == name)) {
      return at;
    }
  }
}

std::vector<NodeId> NameIndex::FindAll(std::span<const std::string_view> names) const {
  // Hashes first, so that the slots are on their way from memory before they are needed.
  std::vector<uint32_t> found(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    found[i] = HashOf(names[i]);
    __builtin_prefetch(&slots_[found[i] & (slots_.size() - 1)]);
  }
  for (size_t i = 0; i < names.size(); ++i) found[i] = slots_[SlotOf(names[i], found[i])].id;
  return found;
}

void NameIndex::Set(std::string_view name, NodeId id) {
  if (2 * (used_ + 1) > slots_.size()) Rebuild();
  const uint32_t hash = HashOf(name);
  Slot& slot = slots_[SlotOf(name, hash)];
  if (slot.hash == 0) {
    slot = {hash, id, static_cast<uint32_t>(names_.size()), static_cast<uint32_t>(name.size())};
    names_ += name;
    ++used_;
  }
  slot.id = id;
}

void NameIndex::Rebuild() {
  const size_t live = slots_.size() - std::ranges::count(slots_, kNoNode, &Slot::id);
  NameIndex rebuilt;
  rebuilt.slots_.resize(std::bit_ceil(3 * live + 16));
  for (const Slot& slot : slots_) {
    if (slot.id != kNoNode) rebuilt.Set(std::string_view(names_).substr(slot.offset, slot.length), slot.id);
  }
  *this = std::move(rebuilt);
}

}  // namespace assay::extender
