#include "tests/support/running_claim_controller.h"

#include <iostream>

#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {

RunningClaimController::RunningClaimController(ControlPlane& cluster, const std::vector<std::string>& more_arguments)
    : token_(
          cluster.Create("/api/v1/namespaces/assay/serviceaccounts/assay-claims/token", Value::Map())["status"]["token"]
              .text()) {
  const ApiCall any_pod = {.method = "POST",
                           .path = "/api/v1/namespaces/assay/pods?dryRun=All",
                           .body = Yaml("{metadata: {name: any}, spec: {containers: [{name: any, image: any}]}}"),
                           .token = token_};
  if (!Eventually([&] { return cluster.Call(any_pod).body["message"].text().find("Policy") != std::string::npos; })) {
    throw std::runtime_error("the policy of the controller for claims is not in force");
  }
  const Value deployment = cluster.Get("/apis/apps/v1/namespaces/assay/deployments/assay-claims");
  std::vector<std::string> arguments =
      deployment["spec"]["template"]["spec"]["containers"].items().at(0)["args"].ToStrings();
  arguments.insert(arguments.begin(), BuildPath("bin/assay-extender"));
  arguments.insert(arguments.end(), {"--kubeconfig", cluster.WriteKubeconfig(Value::Map({{"token", token_}})),
                                     "--metrics-listen", port_.address()});
  arguments.insert(arguments.end(), more_arguments.begin(), more_arguments.end());
  service_.emplace(std::move(arguments), files_.Path("log"), IsolatedEnvironment());
  service_->Await([this] {
    const auto asked =
        RunProcess({.arguments = {"curl", "-q", "-sf", "--noproxy", "*", "http://" + port_.address() + "/readyz"}});
    return asked && asked->exit_code == 0;
  });
}

std::string RunningClaimController::Metrics() const {
  return MustRun({"curl", "-q", "-sf", "--noproxy", "*", "http://" + port_.address() + "/metrics"});
}

RunningClaimController::~RunningClaimController() {
  if (testing::Test::HasFailure()) std::cerr << service_->LogTail();
}

}  // namespace assay::test
