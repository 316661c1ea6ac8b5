#pragma once

#include <string>
#include <vector>

#include "tests/lab/control_plane.h"
#include "tests/support/running_daemon.h"

namespace assay::test {

// The controller for NFD's objects, with the arguments and the account that it has in the shipped manifests, until this
// object goes. Returns once it is ready.
class RunningNfdController : public RunningDaemon {
 public:
  explicit RunningNfdController(ControlPlane& cluster, const std::vector<std::string>& more_arguments = {});
};

// The arguments of the first container of a DaemonSet or Deployment in the namespace "assay", such as
// "daemonsets/assay".
std::vector<std::string> ArgumentsOfWorkload(const ControlPlane& cluster, const std::string& path);

}  // namespace assay::test
