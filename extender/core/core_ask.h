#pragma once

#include <unordered_map>
#include <vector>

#include "extender/core/node_summary.h"

namespace assay::extender {

// Containers of one pod that are to have their cores together. Says what PackContainers would, mostly without it.
class CoreAsk {
 public:
  // What has been worked out for one kind of machine.
  struct Memo {
    // Whether each container's cpu request covers whichever cores it gets.
    bool covered = false;
    std::unordered_multimap<uint32_t, std::pair<const CoreCounts*, bool>> packed;
  };

  explicit CoreAsk(std::vector<const ContainerRequest*> containers);

  bool empty() const { return containers_.empty(); }
  // That of the container that asks for most.
  const CoreRequest& largest() const { return largest_; }
  Memo Prepare(const CoreMap& map) const;
  // `room` is that of `cores`, which must stay as they are while the memo lives.
  bool Fits(const Room& room, const CoreMap& map, const CoreCounts& cores, Memo& memo) const {
    const int in_one_place = room.Largest(largest_.kind, largest_.alignment);
    if (in_one_place < largest_.cores || room.Largest(largest_.kind, Alignment::kNone) < at_once_) return false;
    return (in_one_place >= at_once_ && simple_ && memo.covered) || Pack(room.fingerprint(), map, cores, memo);
  }

 private:
  bool Pack(uint32_t fingerprint, const CoreMap& map, const CoreCounts& cores, Memo& memo) const;

  std::vector<const ContainerRequest*> containers_;
  CoreRequest largest_;
  int at_once_ = 0;
  // Whether packing is sure to succeed where one place holds them all.
  bool simple_ = false;
};

}  // namespace assay::extender
