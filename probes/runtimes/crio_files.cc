#include "probes/runtimes/crio_files.h"

#include "probes/runtimes/toml.h"

namespace assay::runtimes {
namespace {

// `budget` counts folders too, which ends a loop of links.
Status Walk(const HostFs& host, const std::string& path, size_t& budget, std::vector<std::string>& files) {
  const auto status = host.Stat(path);
  if (!status) return status.error().not_found() ? Status() : Failure(status.error());
  if (budget == 0) return Invalid("{}: the configuration has more than {} files", path, kMaxConfigFiles);
  --budget;
  if (!S_ISDIR(status->st_mode)) {
    files.push_back(path);
    return {};
  }
  ASSAY_ASSIGN(const auto names, host.List(path));
  for (const std::string& name : names) ASSAY_TRY(Walk(host, fmt::format("{}/{}", path, name), budget, files));
  return {};
}

// A later table for a handler replaces the earlier one.
Status ReadCrioHandler(const Field& field, const std::string& name, const std::string& path, CrioFiles& files) {
  std::string type;
  std::string program;
  std::string config_file;
  bool inherits = false;
  ASSAY_TRY(field.Members());
  ASSAY_TRY(field["runtime_type"].Read(type));
  ASSAY_TRY(field["runtime_path"].Read(program));
  ASSAY_TRY(field["runtime_config_path"].Read(config_file));
  ASSAY_TRY(field["inherit_default_runtime"].Read(inherits));
  HandlerSpec& spec = files.declared.handlers[name];
  spec = CrioHandler(name, type, program, config_file);
  ASSAY_TRY(field["monitor_path"].Read(spec.monitor));
  spec.declared_in = path;
  files.inheriting.erase(name);
  if (inherits) files.inheriting.insert(name);
  return {};
}

Status ReadOne(const HostFs& host, const std::string& path, CrioFiles& files) {
  const auto document = ReadToml(host, path);
  if (!document) return Invalid("{}", document.error().message);
  const Field crio = Field(*document, path)["crio"];
  ASSAY_TRY(crio["api"]["listen"].Read(files.socket));
  ASSAY_TRY(crio["runtime"]["default_runtime"].Read(files.declared.default_handler));
  if (const Field nri = crio["nri"]["enable_nri"]; nri.present()) ASSAY_TRY(nri.Read(files.declared.nri.emplace()));
  if (const Field list = crio["runtime"]["cdi_spec_dirs"]; list.present()) {
    ASSAY_TRY(list.Read(files.declared.cdi_directories.emplace()));
  }
  ASSAY_ASSIGN(const auto handlers, crio["runtime"]["runtimes"].Members());
  for (const auto& [name, field] : handlers) ASSAY_TRY(ReadCrioHandler(field, name, path, files));
  return {};
}

}  // namespace

HandlerSpec CrioHandler(const std::string& name, const std::string& type, const std::string& program,
                        const std::string& config_file) {
  HandlerSpec spec{.type = type.empty() ? "oci" : type, .config_file = config_file};
  std::string& target = type == "vm" ? spec.shim : spec.binary;
  target = program.empty() ? name : program;
  return spec;
}

Result<CrioFiles> ReadCrioFiles(const HostFs& host, const std::string& path) {
  std::vector<std::string> paths;
  size_t budget = kMaxConfigFiles;
  ASSAY_TRY(Walk(host, path, budget, paths));
  ASSAY_TRY(Walk(host, path + ".d", budget, paths));
  CrioFiles files;
  for (const std::string& file : paths) ASSAY_TRY(ReadOne(host, file, files));
  files.declared.files = std::move(paths);
  return files;
}

RuntimeConfig WithCrioDefaults(const CrioFiles& files, std::optional<Release> release) {
  RuntimeConfig declared = files.declared;
  std::string& name = declared.default_handler;
  if (name.empty()) name = release && *release < Release{1, 31} ? "runc" : "crun";
  const HandlerSpec standard = declared.handlers.try_emplace(name, CrioHandler(name)).first->second;
  for (const std::string& heir : files.inheriting) {
    HandlerSpec& spec = declared.handlers[heir];
    spec = {standard.type, standard.shim, standard.binary, standard.config_file, spec.declared_in, standard.monitor};
  }
  declared.cdi = true;
  if (!declared.nri && release) declared.nri = *release >= Release{1, 30};
  return declared;
}

}  // namespace assay::runtimes
