#include "cli/fleet/on_nodes.h"
#include "lib/base/log.h"
#include "probes/runtimes/runtime.h"

namespace assay::cli {
namespace {

std::string OnOrOff(std::optional<bool> state) {
  if (!state) return "unknown";
  return *state ? "on" : "off";
}

std::string Summary(const Runtime& runtime) {
  if (runtime.name.empty()) return "No container runtime was found; these handlers come from the configuration.\n";
  std::string title = runtime.name;
  if (!runtime.version.empty()) title += " " + runtime.version;
  if (!runtime.distribution.empty()) title += " (" + runtime.distribution + ")";
  return FormatTable({{"Runtime:", title},
                      {"Socket:", Printable(runtime.socket) + (runtime.running ? "" : " (no answer; files were read)")},
                      {"Files:", runtime.files.empty() ? "none" : Printable(Join(runtime.files, ", "))},
                      {"CDI:", OnOrOff(runtime.cdi)},
                      {"NRI:", OnOrOff(runtime.nri)}});
}

std::string Describe(const Runtime& runtime) {
  std::vector<std::vector<std::string>> rows = {{"HANDLER", "STATE", "VERSION", "DETAIL"}};
  for (const RuntimeHandler& handler : runtime.handlers) {
    std::vector<std::string> details = handler.evidence;
    if (!handler.reason.empty()) details.insert(details.begin(), handler.reason);
    if (!handler.features.empty()) details.push_back("features " + Join(handler.features, ", "));
    std::vector<std::string> row = {handler.name + (handler.name == runtime.default_handler ? " (default)" : ""),
                                    std::string(ToString(handler.state)),
                                    handler.version.empty() ? "-" : Printable(handler.version)};
    for (std::string& detail : details) {
      row.push_back(std::move(detail));
      rows.push_back(std::exchange(row, {"", "", ""}));
    }
  }
  return Summary(runtime) + "\n" + (runtime.handlers.empty() ? "It names no handlers.\n" : FormatTable(rows));
}

// As ProbeRuntime has last answered on the node.
Result<Runtime> RecordedRuntime(const MachineRecord& machine, ReadErrors& read_errors) {
  const Probed<Runtime>& probed = machine.inventory.runtimes;
  if (machine.unknown_probes.contains(ProbeId::kRuntimes))
    return Invalid("runtimes: {}", Join(probed.read_errors, "; "));
  read_errors = probed.read_errors;
  if (probed.failure) return Unavailable("{}", probed.failure->message);
  if (!probed.value)
    return Fail(Error::Kind::kNotFound, "no container runtime was found, or runtimes.enabled is false");
  return *probed.value;
}

Result<std::string> ShowRuntimes(const Invocation& call) {
  ReadErrors read_errors;
  const Result<Runtime> runtime = call.node != nullptr ? RecordedRuntime(call.node->machine, read_errors)
                                                       : ProbeRuntime(call.host, call.config.runtimes, read_errors);
  for (const std::string& error : read_errors) LogWarning("{}", error);
  if (!runtime && !runtime.error().not_found()) return Failure(runtime.error());
  if (call.format != Format::kText) return Serialize(ToValue(runtime.value_or(Runtime())), call.format);
  return runtime ? Describe(*runtime) : fmt::format("No handlers: {}.\n", Printable(runtime.error().message));
}

Result<std::string> RunRuntimes(const Invocation& invocation) {
  return ShowOnMachines(invocation, {.detail = RecordDetail::kHardware}, ShowRuntimes);
}

}  // namespace

Command RuntimesCommand() {
  return {.name = "runtimes",
          .summary = "show each runtime handler, its state and the evidence",
          .run = RunRuntimes,
          .flags = WithNodeFlags(),
          .uses = {.root = true, .config = true, .cluster = true, .long_lists = true},
          .examples = {{"The handlers of this machine", "assay runtimes"},
                       {"Why a handler is not ready on a node", "assay runtimes node/worker-3"}}};
}

}  // namespace assay::cli
