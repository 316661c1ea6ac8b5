#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace assay {

// On a pod: the level of its required cores.
constexpr std::string_view kIsolationAnnotation = "assay.node/cores-isolation";
// On a Node: the highest level that it gives, and why that is lower than its settings ask for.
constexpr std::string_view kIsolationLabel = "assay.node/cores.isolation";
constexpr std::string_view kIsolationFallbackAnnotation = "assay.node/cores-isolation-fallback";

// What is kept off a container's cores. Each level includes those before it.
enum class IsolationLevel : uint8_t {
  // Other containers, by their cpusets.
  kContainers,
  // The host's processes and unbound kernel threads, by a cpuset partition.
  kExclusive,
  // Load balancing, unbound workqueues and the interrupts that can be moved.
  kIsolated,
};

constexpr std::string_view NameOf(IsolationLevel level) {
  if (level == IsolationLevel::kContainers) return "containers";
  return level == IsolationLevel::kExclusive ? "exclusive" : "isolated";
}

constexpr std::optional<IsolationLevel> ParseIsolationLevel(std::string_view name) {
  for (const auto level : {IsolationLevel::kContainers, IsolationLevel::kExclusive, IsolationLevel::kIsolated}) {
    if (name == NameOf(level)) return level;
  }
  return std::nullopt;
}

}  // namespace assay
