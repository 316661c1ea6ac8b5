#include "cli/explain/scheduler_checks.h"

#include <fmt/core.h>

#include <algorithm>

namespace assay::cli {
namespace {

bool Tolerates(const Value& pod, std::string_view key, std::string_view value, std::string_view effect) {
  return std::ranges::any_of(pod["spec"]["tolerations"].items(), [&](const Value& toleration) {
    const auto matches = [&](std::string_view field, std::string_view actual) {
      return toleration[field].text().empty() || toleration[field].text() == actual;
    };
    return matches("key", key) && matches("effect", effect) &&
           (toleration["operator"].text() == "Exists" || toleration["value"].text() == value);
  });
}

}  // namespace

std::optional<Obstacle> CheckAsScheduler(const Value& pod, const Value& node) {
  if (node["spec"]["unschedulable"].is_true() &&
      !Tolerates(pod, "node.kubernetes.io/unschedulable", "", "NoSchedule")) {
    return Obstacle{"cordoned", "node(s) were cordoned", "kubectl uncordon"};
  }
  for (const Value& taint : node["spec"]["taints"].items()) {
    const std::string& effect = taint["effect"].text();
    if (effect == "PreferNoSchedule" || Tolerates(pod, taint["key"].text(), taint["value"].text(), effect)) continue;
    return Obstacle{"taint", fmt::format("node(s) had the taint {}:{}", taint["key"].text(), effect), "tolerate it"};
  }
  for (const auto& [key, value] : pod["spec"]["nodeSelector"].members()) {
    if (node["metadata"]["labels"][key] == value) continue;
    return Obstacle{"node_selector", fmt::format("node(s) lacked the label {}={}", key, value.text()),
                    "change the nodeSelector of the pod or of its RuntimeClass"};
  }
  return std::nullopt;
}

}  // namespace assay::cli
