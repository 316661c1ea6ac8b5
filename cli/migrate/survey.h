#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/migrate/settings.h"
#include "cli/migrate/worker_pools.h"
#include "labels/rules/rule.h"

// A first look at the Nodes and the rules, for what the values depend on beside NFD's settings.
namespace assay::cli::migrate {

// The API group of NFD's kinds. OpenShift has its own beside it, or in some releases in its place.
constexpr std::string_view kNfdGroup = "nfd.k8s-sigs.io";
constexpr std::string_view kOpenShiftNfdGroup = "nfd.openshift.io";
kube::Collection NfdCollection(std::string_view group, std::string resource);

// Calls `visit` for each object, more than once if the list expires. A cluster that lacks the CRD has none.
Status ListIfServed(kube::Client& client, const kube::Collection& collection,
                    const std::function<void(const Value&)>& visit);

struct Survey {
  struct RuleObject {
    Installer installer;
    // It is only in OpenShift's group, which assay does not watch.
    bool must_be_copied = false;
    std::shared_ptr<const RuleSet> rules;
    // OpenShift's group has an object of this name too, and whether its rules are others.
    bool is_in_both_groups = false;
    bool differs_between_groups = false;
  };

  // By name.
  std::map<std::string, RuleObject> rule_objects;
  // What this NFD has set on any node.
  StringSet labels;
  StringSet resources;
  // The nodes on which other instances of NFD list keys, by instance.
  std::map<std::string, StringSet> other_instances;
};

// Fails if some node is in the wrong pool.
Result<Survey> SurveyCluster(kube::Client& client, const NfdSettings& settings, const WorkerPools& pools);

}  // namespace assay::cli::migrate
