#include "probes/runtimes/installation.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "probes/runtimes/runtime.h"
#include "probes/runtimes/service_unit.h"

namespace assay::runtimes {
namespace {

// Lists are separated by spaces.
struct Layout {
  std::string_view runtime;
  std::string_view distribution;
  std::string_view config_files;
  std::string_view socket;
  std::string_view directories;
  // Its socket is another layout's too, and so proves nothing.
  bool shares_socket = false;
};

constexpr std::string_view kContainerdSocket = "/run/containerd/containerd.sock";
constexpr std::string_view kK3sSocket = "/run/k3s/containerd/containerd.sock";
constexpr std::string_view kSystemPath = "/usr/local/sbin /usr/local/bin /usr/sbin /usr/bin /sbin /bin";

constexpr Layout kUsualContainerd = {kContainerd, "", "/etc/containerd/config.toml /usr/share/containerd/config.toml",
                                     kContainerdSocket};
constexpr Layout kUsualCrio = {kCrio, "", "/etc/crio/crio.conf", "/var/run/crio/crio.sock"};
constexpr std::array kLayouts = {
    Layout{kContainerd, "k3s", "/var/lib/rancher/k3s/agent/etc/containerd/config.toml", kK3sSocket,
           "/var/lib/rancher/k3s/data/current/bin"},
    Layout{kContainerd, "rke2", "/var/lib/rancher/rke2/agent/etc/containerd/config.toml", kK3sSocket,
           "/var/lib/rancher/rke2/bin", true},
    Layout{kContainerd, "microk8s", "/var/snap/microk8s/current/args/containerd.toml",
           "/var/snap/microk8s/common/run/containerd.sock",
           "/snap/microk8s/current/bin /snap/microk8s/current/usr/bin"},
    Layout{kContainerd, "k0s", "/etc/k0s/containerd.toml", "/run/k0s/containerd.sock", "/var/lib/k0s/bin"},
    Layout{kContainerd, "talos", "/etc/cri/containerd.toml", kContainerdSocket, "", true},
    kUsualContainerd,
    kUsualCrio,
};

// The flag wins over the configuration file.
std::string KubeletSocket(const HostFs& host) {
  constexpr std::string_view kScheme = "unix://";
  for (const auto& [path, key] : {std::pair{"/var/lib/kubelet/kubeadm-flags.env", "--container-runtime-endpoint"},
                                  std::pair{"/var/lib/kubelet/config.yaml", "containerRuntimeEndpoint"}}) {
    const std::string text = host.Attribute(path).value_or("");
    for (std::string_view line : Lines(text)) {
      line = line.substr(0, line.find('#'));
      const size_t scheme = line.find(kScheme, line.find(key));
      if (scheme == std::string_view::npos) continue;
      line.remove_prefix(scheme + kScheme.size());
      if (line.starts_with('/')) return std::string(line.substr(0, line.find_first_of("\"' \t,}")));
    }
  }
  return "";
}

template <class Range>
void Append(std::vector<std::string>& to, const Range& more) {
  to.insert(to.end(), more.begin(), more.end());
}

template <class Range>
std::string FirstExisting(const HostFs& host, const Range& paths, std::string_view suffix = "") {
  for (const auto& start : paths) {
    if (std::string path = fmt::format("{}{}", start, suffix); host.Exists(path)) return path;
  }
  return "";
}

Installation Locate(const HostFs& host, const Layout& layout, const RuntimeSettings& settings) {
  const bool crio = layout.runtime == kCrio;
  const std::string name = crio ? "crio" : "containerd";
  const ServiceUnit unit = layout.distribution.empty() ? ReadServiceUnit(host, name) : ServiceUnit();
  Installation found{layout.runtime, layout.distribution, settings.config_file, SocketPath(host, layout.socket)};
  if (found.config_file.empty()) found.config_file = unit.config_file;
  if (found.config_file.empty())
    found.config_file = crio ? layout.config_files : FirstExisting(host, Words(layout.config_files));

  found.search_path = settings.search_path;
  // containerd puts this in front of the PATH that it was given.
  if (!crio) found.search_path.emplace_back("/opt/containerd/bin");
  Append(found.search_path, Words(layout.directories));
  Append(found.search_path, unit.search_path);
  if (unit.search_path.empty()) Append(found.search_path, Words(kSystemPath));
  found.program = host.Exists(unit.program) ? unit.program : FirstExisting(host, found.search_path, "/" + name);
  return found;
}

bool HasFiles(const HostFs& host, const Layout& layout) {
  if (layout.runtime == kCrio && host.Exists(fmt::format("{}.d", layout.config_files))) return true;
  return !FirstExisting(host, Words(layout.config_files)).empty();
}

// For a socket or file that the admin or the kubelet names, and that no layout has.
Installation Custom(const HostFs& host, const std::string& socket, const RuntimeSettings& settings) {
  const bool crio = BaseName(socket).starts_with("crio") || settings.config_file.ends_with(".conf");
  return Locate(host, crio ? kUsualCrio : kUsualContainerd, settings);
}

}  // namespace

std::string SocketPath(const HostFs& host, std::string_view path) {
  if (!path.starts_with("/var/run/")) return std::string(path);
  const std::string_view plain = path.substr(std::string_view("/var").size());
  return std::string(!host.Exists(plain) && host.Exists(path) ? path : plain);
}

std::vector<Installation> FindInstallations(const HostFs& host, const RuntimeSettings& settings) {
  const std::string named = SocketPath(host, settings.socket.empty() ? KubeletSocket(host) : settings.socket);
  using Likelihood = std::tuple<bool, bool, bool, bool>;
  std::vector<std::pair<Likelihood, Installation>> ranked;
  for (const Layout& layout : kLayouts) {
    const bool usual = layout.distribution.empty();
    const std::string socket = SocketPath(host, layout.socket);
    const bool has_files = HasFiles(host, layout);
    const bool has_socket = host.Exists(socket);
    if (!named.empty() && socket != named) continue;
    if (!settings.config_file.empty() && settings.config_file.ends_with(".conf") != (layout.runtime == kCrio)) continue;
    if (!usual && !has_files && (layout.shares_socket || !has_socket)) continue;
    Installation found = Locate(host, layout, settings);
    if (!has_files && !has_socket && found.program.empty()) continue;
    // A runtime that restarts leaves its socket's folder. Another one, installed beside it, must not take its place.
    const bool has_run = host.Exists(DirName(socket));
    ranked.emplace_back(Likelihood{!usual && has_files && has_run, has_socket, has_files, has_run}, std::move(found));
  }
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.first; });

  std::vector<Installation> installations;
  installations.reserve(ranked.size());
  for (auto& [likelihood, installation] : ranked) installations.push_back(std::move(installation));
  if (installations.empty() && !(named.empty() && settings.config_file.empty())) {
    installations.push_back(Custom(host, named, settings));
  }
  if (!named.empty()) {
    installations.resize(1);
    installations.front().socket = named;
    installations.front().socket_is_named = true;
  }
  return installations;
}

}  // namespace assay::runtimes
