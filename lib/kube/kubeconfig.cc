#include "lib/kube/kubeconfig.h"

#include <unistd.h>

#include "lib/base/field.h"
#include "lib/base/file.h"
#include "lib/base/flags.h"
#include "lib/base/yaml.h"

namespace assay::kube {
namespace {

struct Document {
  std::string path;
  Value content;
};

// A named context, cluster or user, and the file that its relative paths start from.
struct Section {
  Field field;
  std::string path;

  std::string Locate(const std::string& file) const {
    return file.empty() || file.starts_with('/') ? file : fmt::format("{}/{}", DirName(path), file);
  }
};

Result<Section> FindSection(const std::vector<Document>& documents, std::string_view kind, const std::string& name) {
  for (const Document& document : documents) {
    ASSAY_ASSIGN(const auto items, Field(document.content, document.path)[fmt::format("{}s", kind)].Items());
    for (const Field& item : items) {
      if (item["name"].value().text() == name) return Section{item[kind], document.path};
    }
  }
  return Invalid("{}: no {} is named {}; check with kubectl config view", documents.front().path, kind, Quoted(name));
}

Status ReadInlineOrFile(const Section& section, std::string_view key, InlineOrFile& source) {
  const Field data = section.field[fmt::format("{}-data", key)];
  if (!data.value().text().empty()) {
    const auto text = DecodeBase64(data.value().text());
    if (!text) return data.Reject("is not base64");
    source.text = *text;
    return {};
  }
  ASSAY_TRY(section.field[key].Read(source.file));
  source.file = section.Locate(source.file);
  if (source.file.empty()) return {};
  const auto readable = ReadFile(source.file, kMiB);
  if (!readable) return section.field[key].Reject(readable.error().message);
  return {};
}

Status ReadCluster(const Section& cluster, Connection& connection) {
  const Field server = cluster.field["server"];
  ASSAY_TRY(server.Read(connection.server));
  if (connection.server.empty()) return server.Reject("is required");
  if (connection.server.find("://") == std::string::npos) connection.server = "https://" + connection.server;
  if (!connection.server.starts_with("https://") && !connection.server.starts_with("http://")) {
    return server.Reject("must start with https://");
  }
  connection.server.resize(connection.server.find_last_not_of('/') + 1);
  ASSAY_TRY(cluster.field["tls-server-name"].Read(connection.server_name));
  ASSAY_TRY(cluster.field["proxy-url"].Read(connection.proxy));
  ASSAY_TRY(cluster.field["insecure-skip-tls-verify"].Read(connection.insecure));
  return ReadInlineOrFile(cluster, "certificate-authority", connection.authority);
}

Result<ExecPlugin> ReadExec(const Section& user) {
  const Field exec = user.field["exec"];
  ExecPlugin plugin;
  std::string command;
  ASSAY_TRY(exec["command"].Require());
  ASSAY_TRY(exec["command"].Read(command));
  ASSAY_TRY(exec["args"].Read(plugin.arguments));
  plugin.arguments.insert(plugin.arguments.begin(),
                          command.find('/') == std::string::npos ? command : user.Locate(command));
  ASSAY_TRY(exec["apiVersion"].Require());
  ASSAY_TRY(exec["apiVersion"].Read(plugin.api_version));
  ASSAY_TRY(exec["installHint"].Read(plugin.install_hint));
  ASSAY_TRY(exec["provideClusterInfo"].Read(plugin.wants_cluster_info));
  ASSAY_ASSIGN(const auto variables, exec["env"].Items());
  for (const Field& variable : variables) {
    ASSAY_TRY(variable["value"].Read(plugin.environment[variable["name"].value().text()]));
  }
  return plugin;
}

Status ReadUser(const Section& user, Connection& connection) {
  for (const std::string_view key : {"auth-provider", "password", "as-groups"}) {
    if (!user.field[key].present()) continue;
    return user.field[key].Reject("is not supported; use a token, a client certificate or an exec plugin");
  }
  ASSAY_TRY(user.field["token"].Read(connection.token.text));
  ASSAY_TRY(user.field["tokenFile"].Read(connection.token.file));
  connection.token.file = user.Locate(connection.token.file);
  ASSAY_TRY(user.field["as"].Read(connection.impersonated_user));
  ASSAY_TRY(ReadInlineOrFile(user, "client-certificate", connection.certificate));
  ASSAY_TRY(ReadInlineOrFile(user, "client-key", connection.key));
  if (user.field["exec"].present()) {
    ASSAY_ASSIGN(connection.exec, ReadExec(user));
  }
  return {};
}

// From the flag, or else from $KUBECONFIG. Empty if neither names a file.
std::vector<std::string> NamedKubeconfigs(const std::optional<std::string>& flag) {
  if (flag) return {*flag};
  const std::string list = Environment("KUBECONFIG").value_or("");
  std::vector<std::string> paths;
  for (const std::string_view path : Split(list, ':')) {
    if (!path.empty()) paths.emplace_back(path);
  }
  return paths;
}

std::string UsualKubeconfig() { return Environment("HOME").value_or("") + "/.kube/config"; }

}  // namespace

Result<Connection> LoadKubeconfig(const std::vector<std::string>& paths, const std::string& context_name) {
  std::vector<Document> documents;
  std::string current = context_name;
  for (const std::string& path : paths) {
    auto contents = ReadYamlFile(path, {.bytes = 16 * kMiB});
    if (!contents && contents.error().not_found() && paths.size() > 1) continue;
    if (!contents) return Invalid("kubeconfig {}", contents.error().message);
    for (Value& content : *contents) {
      if (current.empty()) current = content["current-context"].text();
      documents.push_back({path, std::move(content)});
    }
  }
  if (current.empty()) {
    return Invalid("kubeconfig {}: no current-context; set one with kubectl config use-context", Join(paths, ":"));
  }
  if (documents.empty()) return Invalid("kubeconfig {}: is missing or empty", Join(paths, ":"));
  Connection connection;
  ASSAY_ASSIGN(const Section context, FindSection(documents, "context", current));
  ASSAY_TRY(context.field["namespace"].Read(connection.default_namespace));
  ASSAY_ASSIGN(const Section cluster, FindSection(documents, "cluster", context.field["cluster"].value().text()));
  ASSAY_TRY(ReadCluster(cluster, connection));
  if (const std::string user_name = context.field["user"].value().text(); !user_name.empty()) {
    ASSAY_ASSIGN(const Section user, FindSection(documents, "user", user_name));
    ASSAY_TRY(ReadUser(user, connection));
  }
  return connection;
}

Connection InClusterConnection(std::string_view host, std::string_view port, const std::string& account_directory) {
  Connection connection;
  const bool ipv6 = host.find(':') != std::string_view::npos;
  connection.server = ipv6 ? fmt::format("https://[{}]:{}", host, port) : fmt::format("https://{}:{}", host, port);
  connection.authority.file = account_directory + "/ca.crt";
  connection.token.file = account_directory + "/token";
  if (const auto name = ReadFile(account_directory + "/namespace", kKiB)) connection.default_namespace = Trim(*name);
  return connection;
}

Result<Connection> FindConnection(const std::optional<std::string>& kubeconfig) {
  if (const std::vector<std::string> paths = NamedKubeconfigs(kubeconfig); !paths.empty()) return LoadKubeconfig(paths);
  if (const auto host = Environment("KUBERNETES_SERVICE_HOST")) {
    return InClusterConnection(*host, Environment("KUBERNETES_SERVICE_PORT").value_or("443"),
                               "/var/run/secrets/kubernetes.io/serviceaccount");
  }
  const std::string usual = UsualKubeconfig();
  if (access(usual.c_str(), F_OK) == 0) return LoadKubeconfig({usual});
  return Invalid("no cluster to talk to: not in a pod, and {} is missing; give --kubeconfig FILE", usual);
}

Result<Connection> FindUsersConnection(const std::optional<std::string>& kubeconfig, const std::string& context_name) {
  std::vector<std::string> paths = NamedKubeconfigs(kubeconfig);
  // A context that cannot be found must never lead to the pod's own cluster.
  if (paths.empty() && (!context_name.empty() || access(UsualKubeconfig().c_str(), F_OK) == 0)) {
    paths.push_back(UsualKubeconfig());
  }
  return paths.empty() ? FindConnection(std::nullopt) : LoadKubeconfig(paths, context_name);
}

}  // namespace assay::kube
