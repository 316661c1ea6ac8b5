#include "probes/runtimes/runtime.h"

#include <functional>

#include "probes/cpu/cpu.h"
#include "probes/machine.h"
#include "probes/runtimes/containerd_files.h"
#include "probes/runtimes/crio_files.h"
#include "probes/runtimes/elf_file.h"
#include "probes/runtimes/handlers.h"
#include "probes/runtimes/installation.h"
#include "probes/runtimes/program_version.h"
#include "probes/sysfs_reader.h"

namespace assay {
namespace runtimes {
namespace {

using QueryFunction =
    std::function<Result<std::optional<CriAnswer>>(const std::string& socket, ReadErrors& read_errors)>;

// A runtime's files. They name the socket, but what they mean depends on the release, which the socket tells.
struct RuntimeFiles {
  std::string socket;
  bool disables_cri = false;
  std::function<RuntimeConfig(std::optional<Release>)> interpret;
};

Result<RuntimeFiles> ReadRuntimeFiles(const HostFs& host, const Installation& installation, ReadErrors& read_errors) {
  if (installation.runtime == kCrio) {
    ASSAY_ASSIGN(const CrioFiles files, ReadCrioFiles(host, installation.config_file));
    return RuntimeFiles{files.socket, false, std::bind_front(WithCrioDefaults, files)};
  }
  std::vector<ContainerdFile> files;
  if (!installation.config_file.empty()) {
    ASSAY_ASSIGN(files, ReadContainerdFiles(host, installation.config_file, read_errors));
  }
  RuntimeFiles configuration;
  for (const ContainerdFile& file : files) {
    if (!file.socket.empty()) configuration.socket = file.socket;
    configuration.disables_cri = configuration.disables_cri || file.disables_cri;
  }
  configuration.interpret = std::bind_front(MergeContainerdFiles, std::move(files));
  return configuration;
}

HandlerEnvironment EnvironmentOf(const HostFs& host, const Installation& installation) {
  ReadErrors reported_by_the_cpu_probe;
  std::string architecture = host.live() ? "" : ProbeCpu(host, reported_by_the_cpu_probe).value_or(CpuIdentity()).arch;
  if (architecture.empty()) architecture = OwnArchitecture();
  HandlerEnvironment environment{host, architecture, installation.search_path, "", host.live()};
  if (installation.runtime == kContainerd && !installation.program.empty()) {
    environment.runtime_directory = DirName(host.Resolve(installation.program).value_or(installation.program));
  }
  return environment;
}

ContainerdPlugins PluginsOf(const Installation& installation, const RuntimeConfig& files,
                            const std::optional<CriAnswer>& answer) {
  ContainerdPlugins plugins{files.plugins, files.default_snapshotter, answer.has_value()};
  plugins.is_k3s = installation.distribution == "k3s" || installation.distribution == "rke2";
  if (!answer) return plugins;
  if (!answer->declared.default_snapshotter.empty()) plugins.default_snapshotter = answer->declared.default_snapshotter;
  if (!answer->root_directory.empty()) plugins.settings.root = answer->root_directory;
  plugins.started_snapshotters = answer->snapshotters;
  return plugins;
}

// A command-line flag can overrule the files, so the usual socket is taken if only that is there.
std::string SocketOf(const HostFs& host, const Installation& installation, const Result<RuntimeFiles>& configuration) {
  if (installation.socket_is_named || !configuration || !configuration->socket.starts_with('/'))
    return installation.socket;
  const std::string stated = SocketPath(host, configuration->socket);
  return !host.Exists(stated) && host.Exists(installation.socket) ? installation.socket : stated;
}

// kNotFound if it does not serve Kubernetes.
Result<Runtime> ProbeInstallation(const HostFs& host, Installation installation, const RuntimeSettings& settings,
                                  const QueryFunction& query, ReadErrors& read_errors) {
  ReadErrors file_read_errors;
  Result<RuntimeFiles> configuration = ReadRuntimeFiles(host, installation, file_read_errors);
  Runtime runtime{.name = std::string(installation.runtime), .socket = SocketOf(host, installation, configuration)};
  // Without even its folder, the runtime has not run since boot, or this is a copy of a machine's files.
  const bool should_run =
      !settings.socket.empty() || host.Exists(runtime.socket) || host.Exists(DirName(runtime.socket));
  const auto queried = should_run ? query(runtime.socket, read_errors) : std::nullopt;
  const bool serves_no_cri = !queried && queried.error().kind == Error::Kind::kUsage;
  if (configuration && configuration->disables_cri && !(queried && *queried)) {
    return Fail(Error::Kind::kNotFound, "{}: the CRI plugin is disabled", installation.config_file);
  }
  if (serves_no_cri) return Unavailable("{}; see the runtime's log for why it serves no CRI", queried.error().message);
  if (!queried) return Failure(queried.error());

  const std::optional<CriAnswer>& answer = *queried;
  if (answer && answer->name == installation.runtime) {
    const std::string guessed_file = installation.config_file;
    installation = LocateRunning(host, installation, runtime.socket, answer->root_directory, settings);
    if (installation.config_file != guessed_file) {
      file_read_errors.clear();
      configuration = ReadRuntimeFiles(host, installation, file_read_errors);
    }
    runtime.root_directory = answer->root_directory;
  }
  runtime.distribution = installation.distribution;
  read_errors.insert(read_errors.begin(), file_read_errors.begin(), file_read_errors.end());
  if (!configuration) {
    if (!answer || !answer->names_handlers()) return Failure(configuration.error());
    read_errors.push_back(configuration.error().message);
  }
  const std::string version = answer ? answer->version : VersionOf(host, installation.program).version;
  // These files say nothing of a runtime of another kind, such as cri-dockerd.
  const bool files_apply = configuration && (!answer || answer->name == installation.runtime);
  const RuntimeConfig files = files_apply ? configuration->interpret(ReleaseOf(version)) : RuntimeConfig();
  const RuntimeConfig& stated = answer ? answer->declared : files;

  if (answer) runtime.name = answer->name;
  // During a restart the published version stays, since the program's may be spelt differently.
  if (answer || !should_run) runtime.version = version;
  runtime.running = answer.has_value();
  runtime.files = files.files;
  runtime.default_handler = stated.default_handler.empty() ? files.default_handler : stated.default_handler;
  runtime.cdi = stated.cdi ? stated.cdi : files.cdi;
  runtime.cdi_directories = stated.cdi_directories ? stated.cdi_directories : files.cdi_directories;
  runtime.nri = files.nri;
  HandlerEnvironment environment = EnvironmentOf(host, installation);
  environment.plugins = PluginsOf(installation, files, answer);
  runtime.handlers = ResolveHandlers(environment, files, answer, settings, read_errors);
  return runtime;
}

Result<Runtime> ProbeWith(const HostFs& host, const RuntimeSettings& settings, const QueryFunction& query,
                          ReadErrors& read_errors) {
  if (!settings.enabled) return Fail(Error::Kind::kNotFound, "runtime discovery is off (runtimes.enabled)");
  Error absence{Error::Kind::kNotFound, "neither containerd nor CRI-O is found; runtimes.socket can name one"};
  for (const Installation& installation : FindInstallations(host, settings)) {
    ReadErrors its_read_errors;
    auto runtime = ProbeInstallation(host, installation, settings, query, its_read_errors);
    if (!runtime && runtime.error().not_found()) {
      absence = runtime.error();
      continue;
    }
    read_errors.insert(read_errors.end(), its_read_errors.begin(), its_read_errors.end());
    return runtime;
  }
  if (settings.handlers.empty()) return Failure(absence);
  Runtime added{.handlers = ResolveHandlers(EnvironmentOf(host, {.search_path = settings.search_path}), {},
                                            std::nullopt, settings, read_errors)};
  if (added.handlers.empty()) return Failure(absence);
  return added;
}

// What the runtime said at the last probe, as far as it decides which paths are looked at.
std::optional<CriAnswer> LastAnswer(const std::optional<Runtime>& last) {
  if (!last || !last->running) return std::nullopt;
  CriAnswer answer{.name = last->name, .version = last->version, .root_directory = last->root_directory};
  for (const RuntimeHandler& handler : last->handlers) answer.declared.handlers[handler.name] = handler.spec;
  return answer;
}

}  // namespace
}  // namespace runtimes

Result<Runtime> ProbeRuntime(const HostFs& host, const RuntimeSettings& settings, ReadErrors& read_errors) {
  const auto query = [&](const std::string& socket, ReadErrors& its_read_errors) {
    return runtimes::QueryRuntime(host, socket, settings.timeout, its_read_errors);
  };
  return runtimes::ProbeWith(host, settings, query, read_errors);
}

StringSet WatchedPaths(const HostFs& host, const RuntimeSettings& settings, const std::optional<Runtime>& last) {
  // Whatever the probe looks at can change its answer, so no second list has to be kept in step with it.
  PathRecorder recorder;
  ReadErrors ignored;
  const auto replay = [&](const std::string& socket, ReadErrors& /*read_errors*/) {
    recorder.Visit(socket);
    return runtimes::LastAnswer(last);
  };
  std::ignore = runtimes::ProbeWith(host.ObservedBy(recorder), settings, replay, ignored);
  // inotify sees no changes in the kernel's own files.
  std::erase_if(recorder.paths, [](const std::string& path) {
    return !path.starts_with('/') || path.starts_with("/proc/") || path.starts_with("/sys/");
  });
  return std::move(recorder.paths);
}

constexpr ProbeSpec<Runtime> kRuntimesProbe = {
    .name = "runtimes",
    .triggers = {.settings = SettingChanged<&ProbeSettings::runtimes>},
    .may_block = true,
    .run = [](const ProbeInput& input,
              ReadErrors& read_errors) { return ProbeRuntime(input.host, input.settings.runtimes, read_errors); },
};

}  // namespace assay
