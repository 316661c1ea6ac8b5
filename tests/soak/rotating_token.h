#pragma once

#include <string>

#include "tests/lab/fault_proxy.h"
#include "tests/support/tree.h"

namespace assay::soak {

// A kubeconfig whose token is in a file, as a pod's is, and whose requests pass through the proxy.
class RotatingToken {
 public:
  // `account` is in the namespace "assay".
  RotatingToken(const test::ControlPlane& cluster, const test::FaultProxy& proxy, std::string account,
                std::string node);

  const std::string& kubeconfig() const { return kubeconfig_; }
  // Writes a new token, and has the API server refuse the old one.
  void Rotate();

 private:
  const test::ControlPlane& cluster_;
  const std::string account_;
  const std::string node_;
  test::Tree files_;
  std::string kubeconfig_;
  // The path of the pod that the token is bound to.
  std::string holder_;
};

}  // namespace assay::soak
