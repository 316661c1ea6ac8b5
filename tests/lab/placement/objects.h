#pragma once

#include <string>
#include <vector>

#include "allocator/cores/core_report.h"
#include "lib/base/value.h"

namespace assay::test {

// A machine whose NUMA nodes each have one cache and so many cores of two threads, all free.
CoreReport VacantReport(const std::vector<int>& cores_by_numa_node);
// What the daemon would report on a corpus machine with no pods.
CoreReport CorpusReport(std::string_view machine);
// With a pod that holds these cores.
CoreReport WithHolder(CoreReport report, const std::string& uid, const CoreCounts& cores, bool required = true);

struct NodeSketch {
  std::string name;
  // Nothing for a node without assay.
  std::optional<CoreReport> report;
  std::vector<std::string> handlers;
  StringMap labels;
};
// Ready, with ample CPU and memory.
Value NodeObject(const NodeSketch& sketch);

// A pod of the namespace "default" with one container, "app", whose cpu request covers its cores.
struct PodSketch {
  std::string name;
  int cores = 0;
  std::string alignment;
  // In place of `cores`.
  int best_effort = 0;
  int priority = 0;
  std::string runtime_class;
  std::string node;
  // Which NUMA node of a VacantReport it was promised.
  std::optional<int> promised_numa_node;
};
// Its UID is its name, until an API server gives it another. It has the marker if the webhook would give it one.
Value PodObject(const PodSketch& sketch);
Value ContainerObject(const std::string& name, int required_cores, int cpus);

// The body of a filter or prioritize call, and of a bind call.
std::string NodeCallBody(const Value& pod, const std::vector<std::string>& nodes);
std::string BindCallBody(const Value& pod, const std::string& node);

// By NUMA node, the cores in the text of a placement annotation.
std::map<int, int> CoresByNumaNode(std::string_view placement);

}  // namespace assay::test
