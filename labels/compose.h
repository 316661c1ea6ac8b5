#pragma once

#include <vector>

#include "labels/desired.h"
#include "labels/label_settings.h"
#include "labels/rules/node_feature.h"
#include "labels/rules/rule.h"
#include "probes/inventory.h"
#include "probes/nfd/local_files.h"
#include "probes/nfd/needs.h"

namespace assay {

// The features.d files and rule files on the node.
struct LocalInputs {
  LocalFiles features;
  SharedRuleSets rules;
  // No output: the problems of rule files, and the origins that those leave undecided.
  Desired rule_faults;
  // `features` is inconclusive only because the first grace period still runs.
  bool features_settling = false;
};

enum class Listing {
  kComplete,
  // The list has not come yet, or fails.
  kPending,
  // The cluster lacks the CRD, or one of its API servers does.
  kNotServed,
};

// The NodeFeatureRule objects, and this node's NodeFeature objects.
struct ClusterInputs {
  SharedRuleSets rules;
  Listing rule_listing = Listing::kComplete;
  std::vector<NodeFeature> node_features;
  Listing node_feature_listing = Listing::kComplete;
  // No output: the problems of objects that are too many to list, and the origins that those leave undecided.
  Desired faults;

  bool pending() const { return rule_listing == Listing::kPending || node_feature_listing == Listing::kPending; }
};

// The NFD features that the probes must read for Compose to be right.
NfdNeeds NeedsOf(const LabelSettings& settings, const LocalInputs& local, const ClusterInputs& cluster);

// The features that rules can match, without those of NodeFeature objects.
Features FeaturesOf(const Inventory& inventory, const LocalFiles& local, const LabelSettings& settings);

// The labels, annotations, resources and taints that the Node should have, valid and allowed.
Desired Compose(const Inventory& inventory, const LocalInputs& local, const ClusterInputs& cluster,
                const LabelSettings& settings, RuleHistory history = {});

}  // namespace assay
