#include "cli/migrate/container_view.h"

#include <algorithm>
#include <filesystem>

#include "cli/migrate/nfd_command.h"

namespace assay::cli::migrate {
namespace {

// Absolute, with no "." or "..", and no slash at the end; so the root is empty.
std::string CleanPath(std::string_view first, std::string_view second = "") {
  std::string path = std::filesystem::path(fmt::format("/{}/{}/", first, second)).lexically_normal().string();
  const std::string_view inner = Trim(path, "/");
  return inner.empty() ? "" : fmt::format("/{}", inner);
}

// The rest of `path` if it is `folder` or below it. Both are clean.
std::optional<std::string> PathBelow(const std::string& folder, const std::string& path) {
  if (path == folder) return "";
  if (!path.starts_with(folder + "/")) return std::nullopt;
  return path.substr(folder.size() + 1);
}

Result<StringMap> FetchData(kube::Client& client, const std::string& space, const kube::DataReference& reference) {
  if (!reference.is_secret) {
    ASSAY_ASSIGN(kube::ConfigMap config_map,
                 client.Get(kube::ConfigMaps().InNamespace(space), reference.name, kube::ParseConfigMap));
    return std::move(config_map.data);
  }
  ASSAY_ASSIGN(kube::Secret secret, client.Get(kube::Secrets().InNamespace(space), reference.name, kube::ParseSecret));
  for (auto& [key, bytes] : secret.data) bytes = DecodeBase64(bytes).value_or("");
  return std::move(secret.data);
}

}  // namespace

std::string ContainerView::Describe(const kube::DataReference& reference) const {
  return fmt::format("{} {}/{}", reference.is_secret ? "Secret" : "ConfigMap", workload_.in_namespace, reference.name);
}

Result<StringMap> ContainerView::DataOf(const kube::DataReference& reference) {
  const std::string name = Describe(reference);
  if (const auto earlier = fetched_.find(name); earlier != fetched_.end()) return earlier->second;
  Result<StringMap> data = FetchData(client_, workload_.in_namespace, reference);
  if (data && reference.is_secret) has_read_secret_ = true;
  if (data) return fetched_[name] = *std::move(data);
  if (!data.error().not_found()) return Within(name, data.error());
  if (reference.optional) return StringMap();
  return Invalid("{} does not exist; restore it", name);
}

Result<std::map<std::string, MountedFile>> ContainerView::FilesOf(const kube::Volume& volume,
                                                                  const kube::VolumeMount& mount) {
  std::map<std::string, MountedFile> files;
  for (const kube::DataReference& reference : volume.data) {
    ASSAY_ASSIGN(const StringMap data, DataOf(reference));
    StringMap items = reference.items;
    if (items.empty()) {
      for (const auto& [key, text] : data) items[key] = key;
    }
    for (const auto& [path, key] : items) {
      const auto text = data.find(key);
      if (text == data.end() && reference.optional) continue;
      if (text == data.end()) return Invalid("{} has no key {}; restore it", Describe(reference), Quoted(key));
      if (const auto rest = PathBelow(CleanPath(mount.sub_path), CleanPath(path))) {
        files[CleanPath(mount.mount_path, *rest)] = {fmt::format("{}, key {}", Describe(reference), key), text->second,
                                                     reference.is_secret};
      }
    }
  }
  return files;
}

const kube::VolumeMount* ContainerView::MountOf(const std::string& path) const {
  const kube::VolumeMount* innermost = nullptr;
  for (const kube::VolumeMount& mount : inputs_.mounts) {
    const std::string place = CleanPath(mount.mount_path);
    if (!PathBelow(place, path)) continue;
    if (innermost == nullptr || place.size() >= CleanPath(innermost->mount_path).size()) innermost = &mount;
  }
  return innermost;
}

Result<PathContent> ContainerView::Look(std::string_view path) {
  const std::string wanted = CleanPath(path);
  const kube::VolumeMount* holder = MountOf(wanted);
  PathContent content{.is_mounted = holder != nullptr};
  for (const kube::VolumeMount& mount : inputs_.mounts) {
    const std::string place = CleanPath(mount.mount_path);
    const std::optional<std::string> inner = PathBelow(wanted, place);
    if (&mount != holder && !inner) continue;
    const auto volume = std::ranges::find(workload_.volumes, mount.volume, &kube::Volume::name);
    if (volume == workload_.volumes.end() || mount.has_sub_path_expression ||
        (volume->host_path.empty() && !volume->has_only_data)) {
      content.hidden_volumes.insert(mount.volume);
    } else if (!volume->host_path.empty()) {
      content.host_paths[inner.value_or("")] =
          CleanPath(CleanPath(volume->host_path, mount.sub_path), PathBelow(place, wanted).value_or(""));
    } else {
      ASSAY_ASSIGN(auto files, FilesOf(*volume, mount));
      for (auto& [file_path, file] : files) {
        const std::optional<std::string> rest = PathBelow(wanted, file_path);
        if (rest && MountOf(file_path) == &mount) content.files[*rest] = std::move(file);
      }
    }
  }
  return content;
}

Result<ContainerVariables> ContainerView::Variables() {
  ContainerVariables variables;
  for (const kube::EnvSource& source : inputs_.environment) {
    variables.differing.erase(source.name);
    if (source.differs_by_pod) {
      variables.values.erase(source.name);
      variables.differing.insert(source.name);
    } else if (!source.from) {
      variables.values[source.name] = ExpandVariables(source.value, variables.values);
    } else {
      ASSAY_ASSIGN(const StringMap data, DataOf(*source.from));
      for (const auto& [key, text] : data) {
        if (source.name.empty()) variables.values[source.key + key] = text;
        if (!source.name.empty() && key == source.key) variables.values[source.name] = text;
      }
    }
  }
  return variables;
}

}  // namespace assay::cli::migrate
