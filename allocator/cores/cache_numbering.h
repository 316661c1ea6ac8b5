#pragma once

#include <map>
#include <tuple>

#include "allocator/cores/core_map.h"

namespace assay {

// Gives CoreGroup::cache. Ask it about all of a machine's cores, in their order.
class CacheNumbering {
 public:
  int NumberOf(const Core& core) {
    return numbers_.try_emplace(IdentityOf(core), static_cast<int>(numbers_.size())).first->second;
  }

 private:
  // Where the kernel names no caches, the cores of one package and NUMA node count as sharing one.
  static std::tuple<int, int, int> IdentityOf(const Core& core) {
    if (core.last_cache) return {*core.last_cache, 0, 0};
    return {-1, core.package.value_or(-1), core.numa_node.value_or(kNoNumaNode)};
  }

  std::map<std::tuple<int, int, int>, int> numbers_;
};

}  // namespace assay
