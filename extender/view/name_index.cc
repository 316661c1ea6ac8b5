#include "extender/view/name_index.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace assay::extender {

// std::hash takes twice as long, and is a tenth of a call.
uint32_t NameIndex::HashOf(std::string_view name) {
  constexpr uint32_t kUsed = 1U << 31U;
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  if (name.size() < sizeof(uint64_t)) return std::hash<std::string_view>()(name) | kUsed;
  const auto mix = [name](uint64_t hash, size_t at) {
    uint64_t word = 0;
    std::memcpy(&word, name.data() + at, sizeof word);
    return std::rotl((hash ^ word) * kOdd, 32);
  };
  uint64_t hash = name.size();
  const size_t last = name.size() - sizeof(uint64_t);
  for (size_t at = 0; at < last; at += sizeof(uint64_t)) hash = mix(hash, at);
  return (mix(hash, last) * kOdd) >> 32U | kUsed;
}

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
  // A batch's slots, and then their names, are on their way from memory before they are needed.
  constexpr size_t kBatch = 32;
  const size_t mask = slots_.size() - 1;
  std::vector<uint32_t> found(names.size());
  for (size_t begin = 0; begin < names.size(); begin += kBatch) {
    const size_t end = std::min(begin + kBatch, names.size());
    for (size_t i = begin; i < end; ++i) {
      found[i] = HashOf(names[i]);
      __builtin_prefetch(&slots_[found[i] & mask]);
    }
    for (size_t i = begin; i < end; ++i) {
      const Slot& slot = slots_[found[i] & mask];
      __builtin_prefetch(names_.data() + slot.offset);
      __builtin_prefetch(names_.data() + slot.offset + slot.length);
    }
    for (size_t i = begin; i < end; ++i) found[i] = slots_[SlotOf(names[i], found[i])].id;
  }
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
