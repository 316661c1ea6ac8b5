#include "agent/nfd_controller/service.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <list>

#include "agent/daemon_metrics.h"
#include "agent/nfd_controller/garbage_collector.h"
#include "agent/nfd_controller/group_controller.h"
#include "lib/base/flags.h"
#include "lib/base/log.h"
#include "lib/base/version.h"
#include "metrics/server.h"

namespace assay::agent {
namespace {

// The changes that come within this time are taken in together.
constexpr Milliseconds kControllerBatchTime(200);

Program NfdControllerProgram() {
  const std::vector<Flag> flags = {
      {"nfd-controller", "", "run as this controller"},
      {"group-needs", "NAMESPACE/NAME", "the ConfigMap in which to ask daemons for kernel options, modules and so on"},
      {"no-groups", "", "leave NodeFeatureGroups alone"},
      {"no-gc", "", "delete nothing"},
      {"gc-delay", "DURATION", "how long a deleted Node has to come back before its objects go; 10s by default"},
      {"gc-unknown-node-age", "DURATION", "how long an object may wait for its Node to register; 1h by default"},
      {"kubeconfig", "FILE", "how to reach the cluster; the pod's service account by default"},
      {"listen", "ADDRESS", "for /metrics, /healthz and /readyz; :8081 by default"}};
  return {"assayd", "--nfd-controller [FLAGS]",
          "Keeps the status of NodeFeatureGroups, and deletes the NodeFeatures and NodeResourceTopologies of deleted "
          "Nodes.",
          flags};
}

Status ReadGcDuration(const Arguments& flags, std::string_view name, Milliseconds& target) {
  const std::optional<std::string> text = flags.Get(name);
  if (!text) return {};
  const auto duration = ParseDuration(*text);
  if (!duration || duration->count() < 0 || *duration > std::chrono::hours(720)) {
    return Fail(Error::Kind::kUsage, "--{} is {}; give a duration from 0s to 720h", name, Quoted(*text));
  }
  target = std::chrono::ceil<Milliseconds>(*duration);
  return {};
}

// False once `stop` is raised.
bool AwaitBatch(const Wakeup& changed, const Wakeup& stop) {
  std::array<pollfd, 2> fds = {{{changed.fd(), POLLIN, 0}, {stop.fd(), POLLIN, 0}}};
  poll(fds.data(), fds.size(), -1);
  if (stop.Wait(kControllerBatchTime)) return false;
  changed.Take();
  return true;
}

}  // namespace

Status RunNfdController(const std::vector<std::string>& words, const Wakeup& stop) {
  ASSAY_ASSIGN(const CommandLine line, ParseCommandLine(words, NfdControllerProgram()));
  if (!line.message.empty()) return WriteAll(STDOUT_FILENO, line.message, "standard output");
  const Arguments& flags = line.arguments;
  ASSAY_ASSIGN(const std::optional<ConfigMapName> needs_target, ParseGroupNeedsFlag(flags.Get("group-needs")));
  GcOptions gc;
  ASSAY_TRY(ReadGcDuration(flags, "gc-delay", gc.delay));
  ASSAY_TRY(ReadGcDuration(flags, "gc-unknown-node-age", gc.unknown_node_age));
  ASSAY_ASSIGN(kube::Connection connection, kube::FindConnection(flags.Get("kubeconfig")));
  EnableLogTimestamps();

  metrics::Registry registry;
  kube::Client client(
      std::move(connection),
      {.cancel = &stop, .on_request = CountRequestsIn(registry), .max_page_bytes = 4 * kMiB, .max_values = 150'000});
  const Wakeup changed;
  const NodeWatch nodes(client, changed);
  const auto ready = [&nodes]() -> Status { return nodes.Get() ? Status() : Unavailable("Nodes are not listed yet"); };
  ASSAY_ASSIGN(const auto server, metrics::Serve(
                                      flags.Get("listen").value_or(":8081"), [&registry] { return registry.Scrape(); },
                                      [] { return Status(); }, ready));
  std::optional<GroupController> groups;
  if (!flags.Has("no-groups")) groups.emplace(client, registry, nodes, needs_target, changed);
  std::list<GarbageCollector> collectors;
  if (!flags.Has("no-gc")) {
    collectors.emplace_back(client, registry, nodes, NodeFeatureKind(), gc);
    collectors.emplace_back(client, registry, nodes, ResourceTopologyKind(), gc);
  }
  LogInfo("assayd {} as the controller for NFD's objects", Version());
  while (AwaitBatch(changed, stop)) {
    if (groups) groups->Refresh();
    for (GarbageCollector& collector : collectors) collector.Refresh();
  }
  LogInfo("stopping; each group keeps its status");
  return {};
}

}  // namespace assay::agent
