#include "extender/core/in_tree/node_traits.h"

#include <algorithm>

namespace assay::extender {

SharedStringMap::SharedStringMap(const StringMap& map, Interner<Entry>& entries) {
  entries_.reserve(map.size());
  for (const auto& [key, value] : map) entries_.push_back(entries.Intern({key, value}));
}

const std::string* SharedStringMap::Find(std::string_view key) const {
  const auto found =
      std::ranges::lower_bound(entries_, key, {}, [](const auto& entry) { return std::string_view(entry->key); });
  return found != entries_.end() && (*found)->key == key ? &(*found)->value : nullptr;
}

}  // namespace assay::extender
