#include "extender/core/core_ask.h"

#include <algorithm>

#include "allocator/pod_packing.h"

namespace assay::extender {

CoreAsk::CoreAsk(std::vector<const ContainerRequest*> containers)
    : containers_(std::move(containers)), at_once_(MostAtOnce(containers_)) {
  size_t lasting = 0;
  bool sidecars = false;
  for (const ContainerRequest* container : containers_) {
    if (container->wants.cores > largest_.cores) largest_ = container->wants;
    lasting += container->lasts() ? 1 : 0;
    sidecars |= container->role == ContainerRole::kSidecar;
  }
  // Either none shares cores with another, or all fit inside the cores of the largest.
  simple_ = lasting == containers_.size() || (!sidecars && at_once_ == largest_.cores);
}

CoreAsk::Memo CoreAsk::Prepare(const CoreMap& map) const {
  int64_t threads = 0;
  for (const CoreGroup& group : map.groups) {
    if (group.kind == largest_.kind.value_or(group.kind)) threads = std::max<int64_t>(threads, group.threads);
  }
  return {.covered = std::ranges::all_of(containers_, [threads](const ContainerRequest* container) {
            return container->wants.cores * threads <= container->cpu_millis / 1000;
          })};
}

bool CoreAsk::Pack(uint32_t fingerprint, const CoreMap& map, const CoreCounts& cores, Memo& memo) const {
  for (auto [known, end] = memo.packed.equal_range(fingerprint); known != end; ++known) {
    if (*known->second.first == cores) return known->second.second;
  }
  const bool fits = PackContainers(map, cores, containers_).has_value();
  memo.packed.emplace(fingerprint, std::pair(&cores, fits));
  return fits;
}

}  // namespace assay::extender
