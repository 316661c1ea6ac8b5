#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/host_fs.h"
#include "lib/base/value.h"
#include "probes/probed.h"
#include "probes/runtimes/settings.h"

namespace assay {

constexpr std::string_view kContainerd = "containerd";
constexpr std::string_view kCrio = "cri-o";

// How a runtime is told to start a handler.
struct HandlerSpec {
  // "io.containerd.kata.v2"; for CRI-O "oci", "vm" or "pod".
  std::string type;
  // Each is a path, a name to look for on the runtime's PATH, or empty where the type implies it or has none.
  std::string shim;
  std::string binary;
  // The handler's own configuration, as Kata and gVisor have.
  std::string config_file;
  // The file that declares it; empty if it is built in, or known only from the running runtime.
  std::string declared_in;
  // CRI-O's conmon, where its path is stated.
  std::string monitor;
  // containerd's plugins for it; empty for the defaults.
  std::string snapshotter;
  std::string sandboxer;

  bool operator==(const HandlerSpec&) const = default;
};

struct RuntimeHandler {
  enum class State {
    kReady,
    kPending,  // Would work, but the runtime has not loaded it.
    kBroken,
  };

  std::string name;
  State state = State::kBroken;
  // For a handler that is pending or broken, the reason.
  std::string reason;
  // The version of the program that runs the containers. Empty when unknown.
  std::string version;
  HandlerSpec spec;
  // The programs, files and devices that were found, a line each.
  std::vector<std::string> evidence;
  // As the running runtime reports them: "recursiveReadOnlyMounts", "userNamespaces".
  StringSet features;

  bool ready() const { return state == State::kReady; }
  bool operator==(const RuntimeHandler&) const = default;
};

// The container runtime that serves Kubernetes on a machine.
struct Runtime {
  // Empty when there is none, but the admin has added handlers.
  std::string name;
  std::string version;
  // "k3s", "talos", ...; empty for the usual locations.
  std::string distribution;
  // The host's path of the CRI socket, and whether it answered. If not, all here comes from files.
  std::string socket;
  bool running = false;
  // The `root` of a running containerd, which shows where its distribution keeps the rest.
  std::string root_directory;
  // The configuration, in the order read.
  std::vector<std::string> files;
  std::string default_handler;
  // Whether each is switched on, where that is known.
  std::optional<bool> cdi;
  std::optional<bool> nri;
  // Where it looks for CDI specifications, if that is stated.
  std::optional<std::vector<std::string>> cdi_directories;
  // By name.
  std::vector<RuntimeHandler> handlers;

  bool operator==(const Runtime&) const = default;
};

// kNotFound when the machine has no runtime, or discovery is off. Only sockets inside the root are used, and each call
// takes at most `settings.timeout`. A runtime that is still starting gives a failure or a read error and no later
// event, so try again.
Result<Runtime> ProbeRuntime(const HostFs& host, const RuntimeSettings& settings, ReadErrors& read_errors);
extern const ProbeSpec<Runtime> kRuntimesProbe;

// For a PathWatcher, the host's paths whose change calls for another probe: files, sockets, and folders whose entries
// matter. Many do not exist yet. They follow from the configuration, so call this after each probe, with its result.
// Connects to no socket.
StringSet WatchedPaths(const HostFs& host, const RuntimeSettings& settings, const std::optional<Runtime>& last);

// "ready", "pending" or "broken".
std::string_view ToString(RuntimeHandler::State state);
// What `assay runtimes -o json` prints.
Value ToValue(const Runtime& runtime);

}  // namespace assay
