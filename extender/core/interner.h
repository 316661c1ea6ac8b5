#pragma once

#include <memory>
#include <unordered_map>

namespace assay::extender {

// Makes equal values share one copy, which lives as long as anyone points to it. T needs Hash() and ==.
template <class T>
class Interner {
 public:
  std::shared_ptr<const T> Intern(const T& value) {
    const size_t hash = value.Hash();
    for (auto [entry, end] = copies_.equal_range(hash); entry != end; ++entry) {
      if (auto copy = entry->second.lock(); copy && *copy == value) return copy;
    }
    if (copies_.size() >= purge_at_) {
      std::erase_if(copies_, [](const auto& entry) { return entry.second.expired(); });
      purge_at_ = 2 * copies_.size() + 64;
    }
    auto copy = std::make_shared<const T>(value);
    copies_.emplace(hash, copy);
    return copy;
  }

 private:
  std::unordered_multimap<size_t, std::weak_ptr<const T>> copies_;
  size_t purge_at_ = 0;
};

}  // namespace assay::extender
