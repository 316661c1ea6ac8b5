#pragma once

#include <vector>

#include "labels/compose.h"

namespace assay {

// Turns a machine's features into those that NodeFeatureRule objects see: without core.noPublishFeatures, and with
// those of the NodeFeature objects. `sets` are the rules that will run. Gives the labels of the objects.
Desired MakeMasterFeatures(const ClusterInputs& cluster, const LabelSettings& settings,
                           const std::vector<const RuleSet*>& sets, Features& features);

}  // namespace assay
