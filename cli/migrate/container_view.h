#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/kube/api/workload.h"
#include "lib/kube/client.h"

namespace assay::cli::migrate {

struct MountedFile {
  // "ConfigMap NAMESPACE/NAME, key KEY"
  std::string source;
  std::string text;
  bool is_secret = false;
};

// What is at a path of a container, and below it. All is empty for a path that an empty volume or the image has.
struct PathContent {
  // Whether some volume is mounted at the path or above it.
  bool is_mounted = false;
  // By the rest of their path, which is empty for the path itself: the files of ConfigMaps and Secrets, and the
  // host's paths.
  std::map<std::string, MountedFile> files;
  StringMap host_paths;
  // The names of the volumes whose content only a running pod has.
  StringSet hidden_volumes;
};

struct ContainerVariables {
  StringMap values;
  // Those that come from a pod's own fields.
  StringSet differing;
};

// The files and variables of one container of a workload, as far as the API server can tell them.
class ContainerView {
 public:
  // Both must outlive this.
  ContainerView(kube::Client& client, const kube::Workload& workload, size_t container)
      : client_(client), workload_(workload), inputs_(workload.inputs.at(container)) {}

  Result<PathContent> Look(std::string_view path);
  Result<ContainerVariables> Variables();
  bool has_read_secret() const { return has_read_secret_; }

 private:
  // Empty if it is optional and missing.
  Result<StringMap> DataOf(const kube::DataReference& reference);
  // By their paths in the container.
  Result<std::map<std::string, MountedFile>> FilesOf(const kube::Volume& volume, const kube::VolumeMount& mount);
  // The innermost that holds the path, or null.
  const kube::VolumeMount* MountOf(const std::string& path) const;
  std::string Describe(const kube::DataReference& reference) const;

  kube::Client& client_;
  const kube::Workload& workload_;
  const kube::ContainerInputs& inputs_;
  // By Describe.
  std::map<std::string, StringMap> fetched_;
  bool has_read_secret_ = false;
};

}  // namespace assay::cli::migrate
