#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/fleet/fleet_node.h"

namespace assay::cli {

// A fact in which a node differs from its twins. An empty value stands for none, and "unknown" for a fact whose
// probe has not answered in full.
struct Difference {
  std::string fact;
  std::string value;
  // The commonest other value, and how many twins have it.
  std::string usual;
  size_t twins = 0;
};

// "kernel is 6.1.0, where 7 twins have 6.8.0"
std::string Describe(const Difference& difference);

// Twins are nodes that were meant to be alike: those with the same pool, processor, model of machine and instance type.
// A variant is those twins that also agree in all of ComparableFacts.
class TwinIndex {
 public:
  struct Variant {
    // The same number for all variants of the same twins.
    size_t family = 0;
    StringMap facts;
    StringSet incomplete_sources;
    size_t nodes = 0;
  };

  // Gives the index of the node's variant. Nodes without an inventory are one variant, with no facts.
  size_t Add(const FleetNode& node);
  const std::vector<Variant>& variants() const { return variants_; }

  // For each variant, the facts in which another value is at least as common among its twins as its own.
  std::vector<std::vector<Difference>> FindDifferences() const;

 private:
  std::map<std::string, size_t> families_;
  std::map<std::pair<size_t, std::string>, size_t> variant_by_facts_;
  std::vector<Variant> variants_;
};

}  // namespace assay::cli
