#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "agent/daemon.h"
#include "agent/nfd_controller/service.h"
#include "agent/plan/discover.h"
#include "agent/plan/publish_once.h"
#include "lib/base/log.h"
#include "lib/base/names.h"
#include "probes/accelerators/nvml.h"

namespace assay::agent {
namespace {

const Signals* handled_signals = nullptr;

void OnSignal(int signal) { (signal == SIGHUP ? handled_signals->reload : handled_signals->stop).Raise(); }

Result<Options> ParseOptions(const std::vector<std::string>& words) {
  std::vector<Flag> flags = ConfigPaths::Flags();
  flags.insert(flags.end(),
               {{"node-name", "NAME", "the Node to write; $NODE_NAME by default"},
                {"root", "DIR", "where the host's files are; / by default"},
                {"kubeconfig", "FILE", "how to reach the cluster; the pod's service account by default"},
                {"listen", "ADDRESS", "for /metrics, /healthz and /readyz; :8080 by default, empty for none"},
                {"image-config", "FILE", "look up images for the webhook, with these settings"},
                {"group-needs", "NAMESPACE/NAME", "the ConfigMap that says what NodeFeatureGroups need of this node"},
                {"isolate-cores", "", "change the host's cgroups and interrupts, to keep its work off reserved cores"},
                {"watch-idle-gpus", "", "keep unclaimed NVIDIA GPUs open too, to see their Xids"},
                {"oneshot", "", "publish once, print the changes and exit"},
                {"dry-run", "", "have the API server check each write and store none"},
                {"nfd-controller", "", "run as the controller for NFD's objects instead; add --help for its flags"}});
  const Program program{"assayd", "[FLAGS]", "Finds out what this machine is and keeps that published on its Node.",
                        flags};
  ASSAY_ASSIGN(const CommandLine line, ParseCommandLine(words, program));
  if (!line.message.empty()) return Options{.message = line.message};
  const Arguments& arguments = line.arguments;
  Options options{.node_name = arguments.Get("node-name").value_or(Environment("NODE_NAME").value_or("")),
                  .paths = ConfigPaths::From(arguments),
                  .kubeconfig = arguments.Get("kubeconfig"),
                  .image_config = arguments.Get("image-config"),
                  .isolate_cores = arguments.Has("isolate-cores"),
                  .watch_idle_gpus = arguments.Has("watch-idle-gpus"),
                  .oneshot = arguments.Has("oneshot"),
                  .dry_run = arguments.Has("dry-run")};
  ASSAY_ASSIGN(options.group_needs, ParseGroupNeedsFlag(arguments.Get("group-needs")));
  options.root = arguments.Get("root").value_or(options.root);
  options.listen = arguments.Get("listen").value_or(options.listen);
  if (!options.node_name.empty() && !IsDnsSubdomain(options.node_name)) {
    return Fail(Error::Kind::kUsage, "--node-name {} is not a Node's name; see kubectl get nodes",
                Quoted(options.node_name));
  }
  return options;
}

Result<Setup> Prepare(Options options) {
  ASSAY_ASSIGN(HostFs host, HostFs::Open(options.root));
  ASSAY_ASSIGN(ConfigFile config, LoadConfig(options.paths));
  ASSAY_TRY(RequireMachine(host));
  ASSAY_ASSIGN(LocalInputReader local, LocalInputReader::Open(std::move(host), options.paths.rules));
  if (options.node_name.empty())
    return Fail(Error::Kind::kUsage, "which Node is this? Give --node-name or set NODE_NAME");
  ASSAY_ASSIGN(kube::Connection connection, kube::FindConnection(options.kubeconfig));
  for (const std::string& warning : config.warnings) LogWarning("{}", warning);
  return Setup{std::move(options), std::move(config), std::move(local), std::move(connection)};
}

Status RunOnce(Setup setup) {
  kube::Client client(std::move(setup.connection), {.dry_run = setup.options.dry_run});
  ASSAY_ASSIGN(const kube::Node node, client.Get(kube::Nodes(), setup.options.node_name, kube::ParseNode));
  ASSAY_ASSIGN(const DesiredState state, PlanOnce(client, node, setup.config.ForNode(node.labels), setup.local));
  ASSAY_ASSIGN(const PublishResult published, PublishOnce(client, node, state));
  for (const Problem& problem : published.problems) LogWarning("{}: {}", problem.origin, problem.message);
  ASSAY_TRY(WriteAll(STDOUT_FILENO, published.Describe(), "standard output"));
  if (published.refused)
    return Invalid("the API server does not take all keys of Node {}; the rest is published", node.name);
  return {};
}

// For a program that runs until it is stopped.
const Signals& PrepareProcess() {
  // Otherwise each thread gets a heap of its own, and keeps its high-water mark.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): no thread has started.
  // With a fixed threshold, a large message such as one with a latch goes back to the kernel when it is freed.
  mallopt(M_MMAP_THRESHOLD, 128 * kKiB);  // NOLINT(concurrency-mt-unsafe)
  static const Signals kSignals;
  handled_signals = &kSignals;
  struct sigaction action{};
  action.sa_handler = OnSignal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaction(signal, &action, nullptr);
  return kSignals;
}

Status RunUntilStopped(Setup setup) {
  const Signals& signals = PrepareProcess();
  EnableLogTimestamps();
  return Daemon(std::move(setup), signals).Run();
}

Status Main(const std::vector<std::string>& words) {
  if (std::ranges::count(words, "--nfd-controller") > 0) {
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    return RunNfdController(words, PrepareProcess().stop);
  }
  ASSAY_ASSIGN(Options options, ParseOptions(words));
  if (!options.message.empty()) return WriteAll(STDOUT_FILENO, options.message, "standard output");
  ASSAY_ASSIGN(Setup setup, Prepare(std::move(options)));
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  return setup.options.oneshot ? RunOnce(std::move(setup)) : RunUntilStopped(std::move(setup));
}

}  // namespace
}  // namespace assay::agent

int main(int argc, char** argv) {
  assay::RunNvmlChildIfRequested(argc, argv);
  return assay::ExitCode(assay::agent::Main({argv + 1, argv + argc}));
}
