#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/lab/control_plane.h"
#include "tests/support/running_extender.h"

namespace assay::test {

// The webhook of an installed release or of the manifests, run on loopback with its Deployment's arguments and service
// account. While this lives, the API server calls it in place of the Service. Helm and kubectl cannot merge with that,
// so destroy it before an upgrade, and make another afterwards. Failures are thrown.
class RunningWebhook {
 public:
  // `name` is the Deployment's. Without an `image_config`, every image is ignored, so no registry is asked.
  explicit RunningWebhook(ControlPlane& cluster, std::string space = "assay", std::string name = "assay-gate",
                          const std::string& image_config = "");
  RunningWebhook(const RunningWebhook&) = delete;
  RunningWebhook& operator=(const RunningWebhook&) = delete;
  ~RunningWebhook();

  RunningExtender& process() const { return *process_; }
  const std::string& kubeconfig() const { return kubeconfig_; }
  // The authority in its Secret, as PEM.
  std::string authority() const;
  // Another replica, which the API server does not call.
  std::unique_ptr<RunningExtender> NewReplica();
  // Has the API server call that replica, and waits until it does.
  void Route(const RunningExtender& replica) const;
  // Has it call that port on loopback, without waiting. 0 stands for the Service.
  ApiReply SetClientConfig(int port) const;

 private:
  ControlPlane& cluster_;
  const std::string space_;
  const std::string name_;
  Tree files_;
  std::string kubeconfig_;
  std::vector<std::string> arguments_;
  // The name and path of each entry, in their order.
  std::vector<std::pair<std::string, std::string>> entries_;
  int replicas_ = 0;
  std::unique_ptr<RunningExtender> process_;
};

}  // namespace assay::test
