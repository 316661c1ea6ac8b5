#pragma once

#include <string>

#include "extender/scheduler/call_reader.h"
#include "extender/view/cluster_view.h"

namespace assay::extender {

// The scheduler spends far longer reading a reply than we do writing it, so these leave out what it has no use for.

// Users see the reasons only when no node passes. Otherwise at most this many nodes get one.
constexpr size_t kMaxIdleReasons = 256;
std::string FilterReply(const SchedulerCall& call, const Verdicts& verdicts);

// Nodes with the lowest score are left out, and the others' scores lowered by as much.
std::string PrioritizeReply(const SchedulerCall& call, const std::vector<uint8_t>& scores);

std::string PreemptReply(const SchedulerCall& call, const std::vector<std::optional<Eviction>>& evictions);

}  // namespace assay::extender
