#pragma once

#include <optional>
#include <string>
#include <vector>

#include "allocator/cores/latch.h"
#include "extender/core/images/lookup_plan.h"
#include "extender/view/node_labels.h"

// The changes that the webhook makes to a new pod. Each must change nothing in a pod that it has changed before, since
// the API server calls again after other webhooks, and restores and `kubectl debug` copy admitted pods. None may wait,
// or have any effect beyond the pod: the request may be a dry run, or be refused later.
namespace assay::admission {

// What the flags turn on.
struct MutationSettings {
  // The namespace that the webhook runs in.
  std::string own_namespace;
  bool mark = false;
  bool latch = false;
  // Some nodes offer cores as claims.
  bool cores_as_claims = false;
  // Every latch holds on nodes with pages of this size, whatever nodes there are now.
  size_t min_page_bytes = kMinPageBytes;
  // If set, this scheduler gets the default scheduler's pods.
  std::string scheduler_name;
};

// What a replica can tell of images from memory. Nothing stands for "not known".
class KnownImages {
 public:
  virtual ~KnownImages() = default;
  virtual std::shared_ptr<const images::Settings> settings() const = 0;
  virtual std::optional<images::Resolution> FindPlatforms(const kube::Pod& pod) = 0;
  virtual std::optional<std::string> FindHandler(const std::string& runtime_class) const = 0;
};

struct MutationContext {
  MutationSettings settings;
  const extender::NodeLabels& nodes;
  // Null if images are not checked.
  KnownImages* images = nullptr;
};

// A mutation edits `pod`, as far as MakePodPatch covers it. An error refuses the pod with that message.
struct PodReview {
  kube::Pod pod;
  std::vector<std::string> warnings;
};

// Gives the default scheduler's pods to the second scheduler.
Status MutateSchedulerName(const MutationContext& context, PodReview& review);
// Has the scheduler call the extender for the pods that need its verdict.
Status MutateMarker(const MutationContext& context, PodReview& review);
// Adds the node affinity that the pod's images need or, if they are not known yet, the gate that GateController lifts.
Status MutateImages(const MutationContext& context, PodReview& review);
// Keeps a pod that asks for isolated cores to the nodes that give them, with or without the extender.
Status MutateIsolation(const MutationContext& context, PodReview& review);
// Keeps each container that requires cores from starting until the daemon has pinned it.
Status MutateLatch(const MutationContext& context, PodReview& review);

enum class ImageCheck : uint8_t {
  kNone,
  // The pod never gets the gate.
  kIfKnown,
  kAlways,
};
ImageCheck ImageCheckOf(const kube::Pod& pod, std::string_view own_namespace, const images::GateSettings& settings);

}  // namespace assay::admission
