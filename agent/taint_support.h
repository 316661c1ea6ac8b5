#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/deadline.h"
#include "lib/kube/api/resource_slice.h"
#include "lib/kube/client.h"

namespace assay::agent {

// Finds out whether the cluster keeps the taints of devices (DRADeviceTaints), each time that a device falls sick.
class TaintSupport {
 public:
  TaintSupport(kube::Client& client, std::string node_name) : client_(client), node_name_(std::move(node_name)) {}

  // False while it is unknown, since a dropped taint would leave the device on offer.
  bool Check(const std::vector<kube::ResourceSlice>& published, const std::vector<kube::Device>& wanted);
  // When Check must ask again. A pass that may not get to call it must cancel that, or it would stay due.
  Deadline deadline() const { return retry_at_; }
  void CancelRetry() { retry_at_.reset(); }

 private:
  void AskApiServer();

  kube::Client& client_;
  const std::string node_name_;
  std::optional<bool> kept_;
  bool has_checked_ = false;
  SteadyClock::time_point next_try_;
  Deadline retry_at_;
};

}  // namespace assay::agent
