#include "extender/claims/service.h"

#include <unistd.h>

#include "extender/claims/claim_controller.h"
#include "lib/base/flags.h"
#include "lib/base/log.h"
#include "lib/base/names.h"
#include "lib/base/version.h"
#include "metrics/server.h"

namespace assay::claims {
namespace {

Program ClaimsProgram() {
  const std::vector<Flag> flags = {
      {"immediate-allocation", "", "run as this controller"},
      {"owner", "NAME", "the ClusterRole that owns the pods that it makes, and their PriorityClass; required"},
      {"image", "IMAGE", "for those pods, which never pull it; required"},
      {"scheduler-name", "NAME", "of the scheduler that allocates; the default one by default"},
      {"tolerate", "KEY", "allocate also on nodes with this taint; may be repeated"},
      {"any-user", "", "leave the user of those pods to the cluster, as OpenShift needs"},
      {"node-check-interval", "DURATION", "how often to look whether a claim's Node is still there; 1m by default"},
      {"kubeconfig", "FILE", "how to reach the cluster; the pod's service account by default"},
      {"metrics-listen", "ADDRESS", "for /metrics, /healthz and /readyz; :8081 by default"}};
  return {"assay-extender", "--immediate-allocation --owner NAME --image IMAGE [FLAGS]",
          "Has ResourceClaims that ask for it allocated when they are made, and keeps them so.", flags};
}

Result<ClaimPodOptions> ReadClaimPodOptions(const Arguments& flags) {
  ClaimPodOptions options{flags.Get("owner").value_or(""), flags.Get("image").value_or(""),
                          flags.Get("scheduler-name").value_or(""), flags.GetAll("tolerate"), flags.Has("any-user")};
  if (options.owner.empty() || options.image.empty()) {
    return Fail(Error::Kind::kUsage, "--immediate-allocation needs --owner NAME and --image IMAGE");
  }
  for (const std::string& key : options.tolerated_taints) {
    if (IsQualifiedName(key)) continue;
    return Fail(Error::Kind::kUsage, "--tolerate is {}; give a taint's key alone, such as nvidia.com/gpu", Quoted(key));
  }
  return options;
}

Result<Milliseconds> ParseNodeCheckInterval(const std::string& text) {
  const auto interval = ParseDuration(text);
  if (!interval || *interval < Milliseconds(100) || *interval > std::chrono::hours(1)) {
    return Fail(Error::Kind::kUsage, "--node-check-interval is {}; give a duration from 100ms to 1h", Quoted(text));
  }
  return std::chrono::ceil<Milliseconds>(*interval);
}

}  // namespace

Status Run(const std::vector<std::string>& words, const Wakeup& stop) {
  ASSAY_ASSIGN(const CommandLine line, ParseCommandLine(words, ClaimsProgram()));
  if (!line.message.empty()) return WriteAll(STDOUT_FILENO, line.message, "standard output");
  const Arguments& flags = line.arguments;
  ASSAY_ASSIGN(ClaimPodOptions options, ReadClaimPodOptions(flags));
  ASSAY_ASSIGN(const Milliseconds interval, ParseNodeCheckInterval(flags.Get("node-check-interval").value_or("1m")));
  ASSAY_ASSIGN(kube::Connection connection, kube::FindConnection(flags.Get("kubeconfig")));
  EnableLogTimestamps();

  kube::Client client(std::move(connection), {.cancel = &stop});
  metrics::Registry registry;
  ClaimController controller(client, registry, std::move(options), interval);
  const auto ready = [&controller]() -> Status {
    return controller.synced() ? Status() : Unavailable("the claims and pods are not listed yet");
  };
  const auto scrape = [&] {
    controller.CountClaims();
    return registry.Scrape();
  };
  ASSAY_ASSIGN(const auto monitor,
               metrics::Serve(flags.Get("metrics-listen").value_or(":8081"), scrape, [] { return Status(); }, ready));
  LogInfo("assay-extender {} for immediate allocation", Version());
  while (!stop.Wait()) {
  }
  LogInfo("stopping; claims stay held");
  return {};
}

}  // namespace assay::claims
