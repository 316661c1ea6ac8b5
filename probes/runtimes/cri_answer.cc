#include "probes/runtimes/cri_answer.h"

#include <algorithm>

#include "lib/base/json.h"
#include "lib/rpc/containerd_plugins.h"
#include "lib/rpc/cri_client.h"
#include "probes/runtimes/containerd_files.h"
#include "probes/runtimes/crio_files.h"
#include "probes/runtimes/program_version.h"

namespace assay::runtimes {
namespace {

RuntimeConfig ReadEffectiveSettings(const Value& config) {
  RuntimeConfig declared;
  for (const auto& [name, handler] : config["containerd"]["runtimes"].members()) {
    HandlerSpec& spec = declared.handlers[name];
    spec = {handler["runtimeType"].text(), handler["runtimePath"].text(), handler["runtimeEngine"].text()};
    spec.snapshotter = handler["snapshotter"].text();
    spec.sandboxer = handler[handler.Has("sandboxer") ? "sandboxer" : "sandboxMode"].text();
    ReadContainerdOptions(handler["options"], spec);
  }
  for (const auto& [name, handler] : config["crio"]["Runtimes"].members()) {
    declared.handlers[name] = CrioHandler(name, handler["RuntimeType"].text(), handler["RuntimePath"].text(),
                                          handler["RuntimeConfigPath"].text());
  }
  declared.default_handler =
      (config.Has("crio") ? config["crio"]["DefaultRuntime"] : config["containerd"]["defaultRuntimeName"]).text();
  declared.default_snapshotter = config["containerd"]["snapshotter"].text();
  if (config.Has("enableCDI")) declared.cdi = config["enableCDI"].is_true();
  if (config["cdiSpecDirs"].is_list()) declared.cdi_directories = config["cdiSpecDirs"].ToStrings();
  return declared;
}

// The client names the socket by our path to it; users know the host's.
Error OnHost(Error error, const std::string& local, const std::string& socket) {
  if (error.message.starts_with(local)) error.message.replace(0, local.size(), socket);
  if (error.not_found()) error.kind = Error::Kind::kUnavailable;
  return error;
}

Result<CriAnswer> QueryRuntime(rpc::CriClient& client, const std::string& socket, ReadErrors& read_errors) {
  ASSAY_ASSIGN(const rpc::CriVersion version, client.GetVersion());
  ASSAY_ASSIGN(rpc::CriStatus status, client.GetStatus());
  CriAnswer answer{Printable(version.name), Printable(WithoutV(version.version)), {}, std::move(status.handlers)};
  if (status.config.empty()) return answer;
  if (const auto config = ParseJson(status.config, socket)) {
    answer.declared = ReadEffectiveSettings(*config);
    answer.root_directory = (*config)["containerdRootDir"].text();
  } else {
    // The parser's message could quote a credential.
    read_errors.push_back(socket + ": the runtime's settings are not JSON, or over 4 MiB; its files are used");
  }
  return answer;
}

}  // namespace

Result<std::optional<CriAnswer>> QueryRuntime(const HostFs& host, const std::string& socket, Milliseconds timeout,
                                              ReadErrors& read_errors) {
  const auto unreachable = [&](const Error& error) {
    read_errors.push_back(error.message + "; start the runtime, or check runtimes.socket and the right to use it");
    return std::nullopt;
  };
  const auto local = host.LocalPath(socket);
  if (!local) return unreachable(local.error());
  rpc::CriClient client(*local, timeout);
  if (const Status connected = client.Connect(); !connected)
    return unreachable(OnHost(connected.error(), *local, socket));
  auto answer = QueryRuntime(client, socket, read_errors);
  if (!answer) return Failure(OnHost(answer.error(), *local, socket));
  const auto names_snapshotter = [](const auto& handler) { return !handler.second.snapshotter.empty(); };
  if (std::ranges::any_of(answer->declared.handlers, names_snapshotter)) {
    // Without the list, the files decide.
    if (auto listed = rpc::GetSnapshotters(*local, timeout)) answer->snapshotters = *std::move(listed);
  }
  return *std::move(answer);
}

}  // namespace assay::runtimes
