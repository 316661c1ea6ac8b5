#include "tests/support/running_nfd_controller.h"

namespace assay::test {
namespace {

std::vector<std::string> NfdControllerArguments(ControlPlane& cluster, const std::vector<std::string>& more) {
  cluster.InstallManifests();
  const Value grant =
      cluster.Create("/api/v1/namespaces/assay/serviceaccounts/assay-nfd-controller/token", Value::Map());
  std::vector<std::string> arguments = ArgumentsOfWorkload(cluster, "deployments/assay-nfd-controller");
  arguments.insert(arguments.end(),
                   {"--kubeconfig", cluster.WriteKubeconfig(Value::Map({{"token", grant["status"]["token"]}}))});
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

}  // namespace

RunningNfdController::RunningNfdController(ControlPlane& cluster, const std::vector<std::string>& more_arguments)
    : RunningDaemon(NfdControllerArguments(cluster, more_arguments)) {
  AwaitReady();
}

std::vector<std::string> ArgumentsOfWorkload(const ControlPlane& cluster, const std::string& path) {
  const Value workload = cluster.Get("/apis/apps/v1/namespaces/assay/" + path);
  return workload["spec"]["template"]["spec"]["containers"].items().at(0)["args"].ToStrings();
}

}  // namespace assay::test
