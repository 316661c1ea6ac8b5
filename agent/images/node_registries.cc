#include "agent/images/node_registries.h"

#include <algorithm>
#include <array>

#include "probes/kubelet.h"
#include "probes/runtimes/toml.h"

namespace assay::agent {
namespace {

constexpr auto kCertificateRoots = std::to_array<std::string_view>({
    "/var/lib/rancher/k3s/agent/etc/containerd/certs.d",
    "/var/lib/rancher/rke2/agent/etc/containerd/certs.d",
    "/var/snap/microk8s/current/args/certs.d",
    "/etc/cri/conf.d/hosts",
    "/etc/containerd/certs.d",
    "/etc/containers/certs.d",
    "/etc/docker/certs.d",
});

// Empty if there is none.
std::string RegistryFolder(const HostFs& host, const std::string& registry_host) {
  const auto [name, port] = http::SplitPort(registry_host);
  for (const std::string_view root : kCertificateRoots) {
    for (const std::string& entry : {fmt::format("{}_{}_", name, port), registry_host, std::string("_default")}) {
      if (std::string folder = fmt::format("{}/{}", root, entry); host.Exists(folder)) return folder;
    }
  }
  return "";
}

// hosts.toml takes one path or a list of them.
std::vector<std::string> PathsIn(const Value& value) {
  return value.is_scalar() ? std::vector{value.text()} : value.ToStrings();
}

Result<http::TlsOptions> TlsOfTable(const HostFs& host, const std::string& folder, const Value& table) {
  const auto read = [&](const std::string& path) {
    return host.Read(path.starts_with('/') ? path : folder + "/" + path);
  };
  http::TlsOptions tls{.insecure = table["skip_verify"].is_true()};
  for (const std::string& path : PathsIn(table["ca"])) {
    ASSAY_ASSIGN(const std::string pem, read(path));
    tls.authority += pem + "\n";
  }
  const Value& clients = table["client"];
  const std::vector<std::string> pair = PathsIn(clients.items().empty() ? clients : clients.items().front());
  if (pair.empty()) return tls;
  ASSAY_ASSIGN(tls.certificate, read(pair.front()));
  ASSAY_ASSIGN(tls.key, read(pair.back().empty() ? pair.front() : pair.back()));
  return tls;
}

Status AddCertificateFiles(const HostFs& host, const std::string& folder, oci::HostSettings& entry) {
  Value table;
  ASSAY_ASSIGN(const std::vector<std::string> names, host.List(folder));
  for (const std::string& name : names) {
    if (name.ends_with(".crt")) table.At("ca").Append(name);
    if (name.ends_with(".cert"))
      table.At("client").Append(Value::List({name, name.substr(0, name.size() - 4) + "key"}));
  }
  ASSAY_ASSIGN(entry.tls, TlsOfTable(host, folder, table));
  return {};
}

// Each host of the file becomes a mirror, in the file's order and with `server` last.
Status AddHostsFile(const HostFs& host, const std::string& folder, const Value& file, oci::HostSettings& entry,
                    std::vector<oci::HostSettings>& others) {
  std::vector<Value::Member> tables = file["host"].members();
  std::ranges::sort(tables, {}, [](const Value::Member& table) { return table.value.line(); });
  if (!file["server"].text().empty()) tables.push_back({file["server"].text(), file});
  ASSAY_ASSIGN(entry.tls, TlsOfTable(host, folder, file));
  for (const auto& [address, table] : tables) {
    const std::vector<std::string> capabilities = table["capabilities"].ToStrings();
    // A mirror that may not resolve tags is not trusted to say what they stand for.
    if (!capabilities.empty() && std::ranges::count(capabilities, "resolve") == 0) continue;
    const std::string_view scheme = address.find("://") == std::string::npos ? "https://" : "";
    auto url = http::ParseUrl(fmt::format("{}{}", scheme, Trim(address, "/")));
    if (!url) return Invalid("{}/hosts.toml:{}: the host is not a URL", folder, table.line());
    if (!table["override_path"].is_true() && !url->path.ends_with("/v2")) url->path += "/v2";
    entry.mirrors.push_back(*url);
    ASSAY_ASSIGN(const http::TlsOptions tls, TlsOfTable(host, folder, table));
    if (url->authority() == entry.pattern) entry.tls = tls;
    others.push_back({.pattern = url->authority(), .tls = tls});
  }
  return {};
}

}  // namespace

Status AddNodeRegistry(const HostFs& host, const std::string& registry_host, oci::Settings& settings) {
  const std::string folder = RegistryFolder(host, registry_host);
  if (folder.empty()) return {};
  oci::HostSettings entry{.pattern = registry_host};
  std::vector<oci::HostSettings> others;
  const auto file = runtimes::ReadToml(host, folder + "/hosts.toml");
  if (!file && !file.error().not_found()) return Failure(file.error());
  ASSAY_TRY(file ? AddHostsFile(host, folder, *file, entry, others) : AddCertificateFiles(host, folder, entry));
  settings.hosts.push_back(std::move(entry));
  std::ranges::move(others, std::back_inserter(settings.hosts));
  return {};
}

Result<oci::Keyring> ReadNodeKeyring(const HostFs& host, const std::string& kubelet_directory) {
  const std::string directory = FindKubeletDirectory(host, kubelet_directory);
  std::vector<std::string> paths = {"/root/.docker/config.json", "/.docker/config.json"};
  if (!directory.empty()) {
    paths.insert(paths.begin(), directory + "/config.json");
    paths.push_back(directory + "/.dockercfg");
  }
  for (const std::string& path : paths) {
    if (const auto text = host.Read(path)) return oci::Keyring::Parse(*text, path);
  }
  return oci::Keyring();
}

}  // namespace assay::agent
