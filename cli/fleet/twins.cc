#include "cli/fleet/twins.h"

#include <algorithm>

#include "agent/inventory/facts.h"

namespace assay::cli {
namespace {

constexpr std::string_view kInstanceTypeLabel = "node.kubernetes.io/instance-type";

// How often each value of one fact occurs among twins.
struct FactTally {
  using Count = std::pair<std::string_view, size_t>;

  std::map<std::string_view, size_t> counts;
  // The nodes that have the fact although its probe is incomplete.
  size_t from_incomplete = 0;
  // The two commonest.
  Count first;
  Count second;

  // A node whose probe is incomplete may have the fact, and so does not count as lacking it.
  void Finish(size_t family_size, size_t incomplete) {
    size_t without = family_size - (incomplete - from_incomplete);
    for (const auto& [value, count] : counts) without -= count;
    counts[""] += without;
    for (const Count count : counts) {
      if (count.second > second.second) second = count;
      if (second.second > first.second) std::swap(first, second);
    }
  }

  const Count& RivalOf(std::string_view value) const { return first.first == value ? second : first; }
  bool IsOutnumbered(std::string_view value) const { return RivalOf(value).second >= counts.at(value); }
};

struct FamilyTally {
  size_t nodes = 0;
  std::map<std::string_view, size_t> incomplete_by_source;
  std::map<std::string_view, FactTally> facts;
  // The facts whose absence sets a node apart. One node's own facts are not among them, however many it has.
  std::vector<std::string_view> expected;
};

}  // namespace

std::string Describe(const Difference& difference) {
  const auto or_none = [](const std::string& value) { return value.empty() ? "none" : value; };
  return fmt::format(
      "{} is {}, where {} {}", difference.fact, or_none(difference.value),
      difference.twins == 1 ? "1 similar node has" : fmt::format("{} similar nodes have", difference.twins),
      or_none(difference.usual));
}

size_t TwinIndex::Add(const FleetNode& node) {
  std::string family_key;
  if (node.state == InventoryState::kPresent) {
    for (const char* fact : {"pool", "arch", "cpu", "machine"}) family_key += node.Fact(fact) + "\n";
    family_key += kube::ValueOf(node.node.labels, kInstanceTypeLabel);
  }
  const size_t family = families_.emplace(std::move(family_key), families_.size()).first->second;
  StringMap facts = ComparableFacts(node.facts);
  std::string facts_key;
  for (const auto& [name, value] : facts)
    facts_key += fmt::format("{}:{}{}:{}", name.size(), name, value.size(), value);
  facts_key += Join(node.incomplete_sources, ",");
  const auto [entry, is_new] = variant_by_facts_.emplace(std::pair(family, std::move(facts_key)), variants_.size());
  if (is_new) variants_.push_back({family, std::move(facts), node.incomplete_sources});
  ++variants_[entry->second].nodes;
  return entry->second;
}

std::vector<std::vector<Difference>> TwinIndex::FindDifferences() const {
  std::vector<FamilyTally> families(families_.size());
  for (const Variant& variant : variants_) {
    FamilyTally& family = families[variant.family];
    family.nodes += variant.nodes;
    for (const std::string& source : variant.incomplete_sources) family.incomplete_by_source[source] += variant.nodes;
    for (const auto& [name, value] : variant.facts) {
      FactTally& tally = family.facts[name];
      tally.counts[value] += variant.nodes;
      if (variant.incomplete_sources.contains(SourceOfFact(name))) tally.from_incomplete += variant.nodes;
    }
  }
  for (FamilyTally& family : families) {
    for (auto& [name, tally] : family.facts) {
      tally.Finish(family.nodes, family.incomplete_by_source[SourceOfFact(name)]);
      if (tally.IsOutnumbered("")) family.expected.push_back(name);
    }
  }
  std::vector<std::vector<Difference>> all;
  for (const Variant& variant : variants_) {
    const FamilyTally& family = families[variant.family];
    std::map<std::string_view, std::string_view> values(variant.facts.begin(), variant.facts.end());
    for (const std::string_view name : family.expected) values.try_emplace(name);
    std::vector<Difference>& differences = all.emplace_back();
    for (const auto& [name, value] : values) {
      const FactTally& tally = family.facts.at(name);
      if (!tally.IsOutnumbered(value)) continue;
      const auto& [usual, twins] = tally.RivalOf(value);
      const bool is_unknown = value.empty() && variant.incomplete_sources.contains(SourceOfFact(name));
      differences.push_back(
          {std::string(name), std::string(is_unknown ? "unknown" : value), std::string(usual), twins});
    }
  }
  return all;
}

}  // namespace assay::cli
