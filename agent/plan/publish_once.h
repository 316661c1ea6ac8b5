#pragma once

#include <string>
#include <vector>

#include "agent/plan/desired_state.h"
#include "lib/kube/client.h"
#include "publisher/node_diff.h"

namespace assay {

// What one publish has written, or would write.
struct PublishResult {
  std::vector<NodeChange> changes;
  std::vector<std::string> slice_writes;
  // Those of the desired state, and those that showed in publishing.
  std::vector<Problem> problems;
  // Whether one of the problems is a key that the API server does not take.
  bool refused = false;

  // A line for each change.
  std::string Describe() const;
};

Value ToValue(const PublishResult& published);

// Brings a Node and its slices to the desired state, with a few quick tries. A cluster without the DRA API gets no
// slices.
Result<PublishResult> PublishOnce(kube::Client& client, const kube::Node& node, const DesiredState& state);

// What PublishOnce would do. It only reads.
Result<PublishResult> PreviewPublish(kube::Client& client, const kube::Node& node, const DesiredState& state);
// The same, given the node's slices of all drivers.
PublishResult PreviewPublish(const kube::Node& node, std::vector<kube::ResourceSlice> slices,
                             const DesiredState& state);

}  // namespace assay
