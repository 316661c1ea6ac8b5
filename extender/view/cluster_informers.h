#pragma once

#include "extender/view/cluster_view.h"
#include "lib/kube/informer.h"

namespace assay::extender {

// Keeps a view's nodes, RuntimeClasses, ResourceClaims and PodDisruptionBudgets current. PodWatch does so for its pods.
class ClusterInformers {
 public:
  ClusterInformers(kube::Client& client, ClusterView& view);

 private:
  // A claim for devices that cores should be near.
  struct DeviceClaim {
    std::string key;
    DeviceKinds kinds;
  };

  kube::InformerOptions<NodeReport> NodeHandlers();
  kube::InformerOptions<kube::RuntimeClass> RuntimeClassHandlers();
  kube::InformerOptions<DeviceClaim> ClaimHandlers();
  kube::InformerOptions<kube::PodDisruptionBudget> BudgetHandlers();

  ClusterView& view_;
  // Only the node informer's thread uses it.
  NodeInterners node_interners_;
  kube::Informer<NodeReport> nodes_;
  kube::Informer<kube::RuntimeClass> runtime_classes_;
  kube::Informer<DeviceClaim> claims_;
  kube::Informer<kube::PodDisruptionBudget> budgets_;
};

}  // namespace assay::extender
