#pragma once

#include <optional>

#include "labels/desired.h"
#include "labels/policy.h"
#include "labels/rules/rule.h"
#include "probes/nfd/worker_settings.h"

namespace assay {

// The settings that decide which labels a machine gets.
struct LabelSettings {
  KeyFilter filter;
  bool nfd_default_labels = true;
  WorkerSettings worker;
  RuleSet worker_rules = {.kind = RuleSet::Kind::kCustom};
  std::optional<Pattern> worker_white_list;
  PublishPolicy policy;
  // The daemon is kept from the kubelet and the container runtime, so what only those can tell is unknown.
  bool labels_only = false;

  bool operator==(const LabelSettings&) const = default;
};

}  // namespace assay
