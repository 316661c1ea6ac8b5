#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/text.h"

namespace assay::kube {

// A certificate, key or token: given in place, or as a file that is read at each use so that it can be rotated.
struct InlineOrFile {
  std::string text;
  std::string file;
};

// A kubeconfig's `exec`: a program that prints credentials.
struct ExecPlugin {
  std::string api_version;
  std::vector<std::string> arguments;
  StringMap environment;
  std::string install_hint;
  bool wants_cluster_info = false;
};

// Where the API server is, and who we are to it.
struct Connection {
  // Without a final slash.
  std::string server;
  std::string server_name;
  std::string proxy;
  bool insecure = false;
  InlineOrFile authority;
  InlineOrFile token;
  InlineOrFile certificate;
  InlineOrFile key;
  std::optional<ExecPlugin> exec;
  std::string impersonated_user;
  std::string default_namespace = "default";
};

// For a daemon, from the first of: the given file, $KUBECONFIG, the pod's service account, ~/.kube/config.
Result<Connection> FindConnection(const std::optional<std::string>& kubeconfig);
// The cluster that kubectl would use, which puts ~/.kube/config before the service account.
Result<Connection> FindUsersConnection(const std::optional<std::string>& kubeconfig, const std::string& context_name);

// Of several files, the first to define a name wins. An empty `context_name` stands for the current context.
Result<Connection> LoadKubeconfig(const std::vector<std::string>& paths, const std::string& context_name = "");
Connection InClusterConnection(std::string_view host, std::string_view port, const std::string& account_directory);

}  // namespace assay::kube
