#pragma once

#include "extender/core/images/settings.h"
#include "extender/view/node_labels.h"
#include "lib/kube/api/pod.h"
#include "lib/kube/event_recorder.h"
#include "metrics/registry.h"

namespace assay::admission {

// Adds to one pod's node affinity and removes its image gate, in one write. Usable from any thread.
class GateRemover {
 public:
  GateRemover(kube::Client& client, metrics::Registry& metrics, kube::EventRecorder& events,
              const extender::NodeLabels& nodes)
      : client_(client), metrics_(metrics), events_(events), nodes_(nodes) {}

  // If the pod is `overdue` and its affinity is refused, only the gate is removed. A pod that has gone is no error.
  Status Remove(const kube::Pod& pod, const images::PodPlatforms& platforms, const images::GateSettings& settings,
                bool overdue);

 private:
  Status RemoveWithAffinity(const kube::Pod& pod, const images::PodPlatforms& platforms,
                            const images::GateSettings& settings);
  // Empty for no class, and for a class that does not exist.
  Result<std::string> HandlerOf(const std::string& runtime_class);
  Status Patch(kube::Request request, std::string_view result_label);
  void EmitWarning(const kube::Pod& pod, std::string reason, std::string note);

  kube::Client& client_;
  metrics::Registry& metrics_;
  kube::EventRecorder& events_;
  const extender::NodeLabels& nodes_;
};

}  // namespace assay::admission
