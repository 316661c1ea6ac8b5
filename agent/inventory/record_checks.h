#pragma once

#include <vector>

#include "agent/config/local_inputs.h"
#include "probes/inventory.h"

// What the probes guarantee of their results, checked for those that come from a node's object. The allocator, the
// catalog of devices and the drawing code rely on it, for their indices and for their time and memory.
namespace assay {

// Of the rule files together.
constexpr size_t kMaxRecordedRuleBytes = 256 * kKiB;

// Of the cores, packages and caches.
Status CheckRecordedLayout(const Topology& topology);

// Of a section. That of the topology has no layout.
Status CheckRecorded(const Topology& topology);
Status CheckRecorded(const Accelerators& devices);
Status CheckRecorded(const AttachedDevices& devices);
Status CheckRecorded(const Runtime& runtime);
Status CheckRecorded(const LocalFiles& local);
Status CheckRecorded(const std::vector<RuleFileText>& files);
template <class T>
Status CheckRecorded(const T& /*result*/) {
  return {};
}

}  // namespace assay
