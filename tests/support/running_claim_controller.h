#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/lab/control_plane.h"

namespace assay::test {

// The controller for immediate allocation, with the arguments and the account of the chart's Deployment in the
// namespace "assay", until this object goes. A failing test shows its log.
class RunningClaimController {
 public:
  // Returns once it is ready, and its admission policy in force.
  explicit RunningClaimController(ControlPlane& cluster, const std::vector<std::string>& more_arguments = {});
  RunningClaimController(const RunningClaimController&) = delete;
  RunningClaimController& operator=(const RunningClaimController&) = delete;
  ~RunningClaimController();

  const std::string& token() const { return token_; }
  std::string Metrics() const;

 private:
  Tree files_;
  LoopbackPort port_;
  std::string token_;
  std::optional<Service> service_;
};

}  // namespace assay::test
