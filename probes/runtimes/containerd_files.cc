#include "probes/runtimes/containerd_files.h"

#include <algorithm>
#include <array>
#include <climits>

#include "probes/host_glob.h"
#include "probes/runtimes/toml.h"

namespace assay::runtimes {
namespace {

// By format, from 1.
constexpr std::array<std::string_view, 3> kCriPlugins = {"cri", "io.containerd.grpc.v1.cri",
                                                         "io.containerd.cri.v1.runtime"};

Status ReadFlag(const Field& field, std::optional<bool>& flag) {
  return field.present() ? field.Read(flag.emplace()) : Status();
}

Result<HandlerSpec> ReadHandler(const Field& field, const std::string& path) {
  HandlerSpec spec{.declared_in = path};
  ASSAY_TRY(field.Members());
  ASSAY_TRY(field["runtime_type"].Read(spec.type));
  ASSAY_TRY(field["runtime_path"].Read(spec.shim));
  ASSAY_TRY(field["runtime_engine"].Read(spec.binary));
  ASSAY_TRY(field["snapshotter"].Read(spec.snapshotter));
  ASSAY_TRY(field["sandbox_mode"].Read(spec.sandboxer));
  ASSAY_TRY(field["sandboxer"].Read(spec.sandboxer));
  ReadContainerdOptions(field["options"].value(), spec);
  return spec;
}

Result<CriSection> ReadSection(const Field& plugin, int format, const std::string& path) {
  CriSection section{.format = format};
  const Field table = plugin["containerd"];
  ASSAY_TRY(ReadFlag(plugin["enable_cdi"], section.cdi));
  if (const Field list = plugin["cdi_spec_dirs"]; list.present())
    ASSAY_TRY(list.Read(section.cdi_directories.emplace()));
  ASSAY_TRY(table["default_runtime_name"].Read(section.default_handler));
  ASSAY_TRY(table["snapshotter"].Read(section.default_snapshotter));
  ASSAY_ASSIGN(const auto handlers, table["runtimes"].Members());
  if (table["runtimes"].present()) section.handlers.emplace();
  for (const auto& [name, field] : handlers) {
    ASSAY_ASSIGN((*section.handlers)[name], ReadHandler(field, path));
  }
  for (const auto& [key, name] :
       StringMap{{"default_runtime", "default"}, {"untrusted_workload_runtime", "untrusted"}}) {
    ASSAY_ASSIGN(HandlerSpec spec, ReadHandler(table[key], path));
    if (!spec.type.empty()) section.legacy[name] = std::move(spec);
  }
  return section;
}

Result<ContainerdFile> ReadSettings(const Field& root, const std::string& path) {
  ContainerdFile file{.path = path};
  const Field plugins = root["plugins"];
  ASSAY_TRY(root["version"].Read(file.format, 0, INT_MAX));
  ASSAY_TRY(root["grpc"]["address"].Read(file.socket));
  ASSAY_TRY(plugins["io.containerd.server.v1.grpc"]["address"].Read(file.socket));
  ASSAY_TRY(ReadFlag(plugins["io.containerd.nri.v1.nri"]["disable"], file.nri));
  if (file.nri) file.nri = !*file.nri;

  std::vector<std::string> disabled;
  ASSAY_TRY(root["disabled_plugins"].Read(disabled));
  file.disables_cri = std::ranges::find_first_of(disabled, kCriPlugins) != disabled.end();
  if (std::ranges::count(disabled, "io.containerd.nri.v1.nri") > 0) file.nri = false;

  const Value& images = plugins["io.containerd.cri.v1.images"].value();
  file.default_snapshotter = images["snapshotter"].text();
  for (const auto& [handler, platform] : images["runtime_platforms"].members()) {
    file.snapshotters[handler] = platform["snapshotter"].text();
  }

  int format = 0;
  for (const std::string_view name : kCriPlugins) {
    ++format;
    if (!plugins[name].present()) continue;
    ASSAY_ASSIGN(file.sections.emplace_back(), ReadSection(plugins[name], format, path));
  }
  return file;
}

// An import's absolute path, without "." and "..". As in containerd, links play no part in that.
std::string ImportedPath(std::string_view importer, const std::string& written) {
  const std::string joined = written.starts_with('/') ? written : fmt::format("{}/{}", DirName(importer), written);
  std::vector<std::string_view> parts;
  for (const std::string_view part : Split(joined, '/')) {
    if (part == ".." && !parts.empty()) parts.pop_back();
    if (!part.empty() && part != "." && part != "..") parts.push_back(part);
  }
  return "/" + Join(parts, "/");
}

Status QueueImports(const HostFs& host, const Field& field, const std::string& importer,
                    std::vector<std::string>& queue) {
  std::vector<std::string> imports;
  ASSAY_TRY(field.Read(imports));
  for (const std::string& written : imports) {
    const std::string pattern = ImportedPath(importer, written);
    std::vector<std::string> paths = {pattern};
    std::optional<Error> error;
    if (pattern.find('*') != std::string::npos) {
      paths = Glob(host, pattern, &error);
    } else if (const auto status = host.Stat(pattern); !status) {
      error = status.error();
    }
    if (error) return field.Reject(Printable(error->message) + "; correct or remove the import");
    for (std::string& path : paths) {
      if (std::ranges::count(queue, path) == 0) queue.push_back(std::move(path));
    }
    if (queue.size() > kMaxConfigFiles) return field.Reject(fmt::format("more than {} files in all", kMaxConfigFiles));
  }
  return {};
}

}  // namespace

void ReadContainerdOptions(const Value& options, HandlerSpec& spec) {
  for (const auto& [key, value] : options.members()) {
    // They are decoded into Go structs, which ignores case. The shims before runc.v1 call their binary Runtime.
    const std::string name = Lower(key);
    if (value.text().empty()) continue;
    if (name == "binaryname" || name == "runtime") spec.binary = value.text();
    if (name == "configpath") spec.config_file = value.text();
  }
}

Result<std::vector<ContainerdFile>> ReadContainerdFiles(const HostFs& host, const std::string& path,
                                                        ReadErrors& read_errors) {
  std::vector<ContainerdFile> files;
  for (std::vector<std::string> queue = {path}; files.size() < queue.size();) {
    const std::string next = queue[files.size()];
    const auto document = ReadToml(host, next);
    if (!document) return Invalid("{}", document.error().message);
    const Field root(*document, next);
    ASSAY_ASSIGN(ContainerdFile file, ReadSettings(root, next));
    if (file.format > kNewestContainerdFormat) {
      read_errors.push_back(fmt::format("{}: version {} is newer than this assay knows, and is read as version {}",
                                        next, file.format, kNewestContainerdFormat));
    }
    if (!files.empty()) file.plugins = std::move(files.back().plugins);
    file.plugins.Read(*document);
    files.push_back(std::move(file));
    ASSAY_TRY(QueueImports(host, root["imports"], next, queue));
  }
  return files;
}

}  // namespace assay::runtimes
