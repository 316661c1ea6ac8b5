#include "tests/lab/desk.h"

#include <fcntl.h>

#include "lib/base/flags.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

// Takes the working directory and the command.
constexpr const char* kDeskShell = R"(
source "$HOME/variables"
set -a -e -u -o pipefail
cd "$1"
eval "$2"
export -p >"$HOME/variables")";

}  // namespace

Desk::Desk(DeskCluster cluster) : cluster_(std::move(cluster)), environment_(IsolatedEnvironment()) {
  home_.Write("variables", "");
  for (const char* name : {"bin/assay", "bin/kubectl-assay"}) home_.Link(name, BuildPath("bin/assay"));
  Export("HOME", home_.root());
  for (const char* name : {"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "DOCKER_CONFIG"}) {
    Export(name, home_.root());
  }
  Export("PATH", fmt::format("{}:{}", home_.Path("bin"), Environment("PATH").value_or("")));
  Export("KUBECONFIG", cluster_.kubeconfig);
  Export("LC_ALL", "C");
  // These only save time: Helm throttles itself, and both it and kubectl collect much garbage.
  Export("HELM_QPS", "1000");
  Export("HELM_BURST_LIMIT", "1000");
  Export("GOGC", "400");
  Export("CHART", SourcePath("daemonset/chart"));
}

void Desk::Export(const std::string& variable, const std::string& value) { environment_[variable] = value; }

ProcessResult Desk::TryRun(const std::string& command) {
  const bool has_helm = command.find("helm ") != std::string::npos;
  if (has_helm) cluster_.before_helm();
  const Descriptor output(open(home_.Write("output", "").c_str(), O_WRONLY | O_CLOEXEC));
  const Descriptor errors(open(home_.Write("errors", "").c_str(), O_WRONLY | O_CLOEXEC));
  const ProcessSpec shell{.arguments = {"bash", "-c", kDeskShell, "bash", directory_.root(), command},
                          .environment = environment_};
  Process process = Must(Process::Start(shell, output.get(), errors.get()));
  const auto deadline = SteadyClock::now() + cluster_.timeout;
  std::optional<int> exit_code = process.Wait(Milliseconds(0));
  for (; !exit_code; exit_code = process.Wait(Milliseconds(50))) {
    if (SteadyClock::now() > deadline) {
      throw std::runtime_error(fmt::format("{} does not end: {}", command, home_.Read("errors")));
    }
    cluster_.serve();
  }
  if (has_helm) cluster_.after_helm();
  return {*exit_code, home_.Read("output"), home_.Read("errors")};
}

std::string Desk::Run(const std::string& command) {
  ProcessResult result = TryRun(command);
  if (result.exit_code != 0) throw std::runtime_error(fmt::format("{}: {}{}", command, result.output, result.errors));
  return std::move(result.output);
}

bool Desk::Await(const std::function<bool()>& condition) const {
  const auto served_and_true = [&] {
    cluster_.serve();
    return condition();
  };
  return Eventually(served_and_true, cluster_.timeout);
}

}  // namespace assay::test
