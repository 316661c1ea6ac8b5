#include "agent/config/config_file.h"

#include <algorithm>

#include "labels/rules/read_rules.h"
#include "labels/rules/rule_file.h"
#include "lib/base/json.h"
#include "lib/base/names.h"
#include "lib/base/yaml.h"

namespace assay {
namespace {

Status ReadWorkerFile(const FileContent& source, ConfigFile& file) {
  const auto& [path, text] = source;
  ASSAY_TRY(text);
  ASSAY_ASSIGN(const auto documents, ParseYaml11(*text, path, kUserFileLimits));
  LabelSettings& settings = file.common.labels;
  for (const Value& content : documents) {
    const Field document(content, path);
    ASSAY_ASSIGN(const auto warnings, ReadWorkerSettings(document, settings.worker));
    file.warnings.insert(file.warnings.end(), warnings.begin(), warnings.end());
    if (RuleSet rules = ReadWorkerRules(document); !rules.rules.empty() || rules.error) {
      settings.worker_rules = std::move(rules);
    }
  }
  if (settings.worker.label_white_list.empty()) return {};
  auto pattern = Pattern::Compile(settings.worker.label_white_list);
  if (!pattern) return Within(path + ": core.labelWhiteList", pattern.error());
  settings.worker_white_list = *std::move(pattern);
  return {};
}

Status AddPool(const Field& field, ConfigFile& file) {
  const Config& common = file.common;
  Pool pool{.settings = ToJson(field["config"].value())};
  ASSAY_TRY(field.AllowKeys({"name", "nodeSelector", "config"}));
  ASSAY_TRY(field["name"].Require());
  ASSAY_TRY(field["name"].Read(pool.name));
  ASSAY_TRY(field["nodeSelector"].Require());
  ASSAY_TRY(field["nodeSelector"].Read(pool.node_selector));
  for (const auto& [key, value] : pool.node_selector) {
    if (!IsQualifiedName(key) || !IsLabelValue(value)) return field["nodeSelector"][key].Reject("is not a valid label");
  }
  for (const std::string_view key : {"pools", "instance", "labelsOnly"}) {
    if (field["config"][key].present())
      return field["config"][key].Reject("cannot be set for a pool; move it to the top");
  }
  Config checked = common;
  ASSAY_TRY(ReadConfig(field["config"], checked));
  if (checked.cores != common.cores || checked.nri.socket != common.nri.socket ||
      checked.kubelet_directory != common.kubelet_directory) {
    file.cores_depend_on_pool = true;
  }
  file.pools.push_back(std::move(pool));
  return {};
}

Status ReadOwnFile(const FileContent& source, ConfigFile& file) {
  const auto& [path, text] = source;
  ASSAY_TRY(text);
  ASSAY_ASSIGN(const auto documents, ParseYaml(*text, path, kUserFileLimits));
  for (const Value& content : documents) ASSAY_TRY(ReadConfig(Field(content, path), file.common));
  for (const Value& content : documents) {
    ASSAY_ASSIGN(const auto pools, Field(content, path)["pools"].Items());
    for (const Field& field : pools) {
      if (file.pools.size() == kMaxPools)
        return field.Reject(fmt::format("more than the limit of {} pools", kMaxPools));
      ASSAY_TRY(AddPool(field, file));
    }
  }
  return {};
}

}  // namespace

std::vector<Flag> ConfigPaths::Flags() {
  return {{"config", "FILE", "assay's configuration"},
          {"nfd-config", "FILE", "Node Feature Discovery's worker configuration"},
          {"rules", "PATH", "a file or folder of rules, beside those of the host and the cluster; may be repeated"}};
}

ConfigPaths ConfigPaths::From(const Arguments& arguments) {
  return {arguments.Get("config"), arguments.Get("nfd-config"), arguments.GetAll("rules")};
}

const Pool* ConfigFile::PoolOf(const StringMap& node_labels) const {
  const auto pool = std::ranges::find_if(pools, [&node_labels](const Pool& candidate) {
    return std::ranges::includes(node_labels, candidate.node_selector);
  });
  return pool == pools.end() ? nullptr : &*pool;
}

Config ConfigFile::ForPool(const Pool* pool) const {
  Config config = common;
  if (pool == nullptr) return config;
  // Neither can fail: AddPool has done the same.
  const Value settings = ParseJson(pool->settings, pool->name).value_or(Value());
  std::ignore = ReadConfig(Field(settings, pool->name), config);
  return config;
}

Result<ConfigFile> ParseConfig(const ConfigPaths& paths, std::vector<FileContent> files) {
  ConfigFile file{.files = std::move(files)};
  if (paths.nfd_worker) ASSAY_TRY(ReadWorkerFile(file.files.back(), file));
  if (paths.config) ASSAY_TRY(ReadOwnFile(file.files.front(), file));
  return file;
}

Result<ConfigFile> LoadConfig(const ConfigPaths& paths) {
  std::vector<std::string> given;
  if (paths.config) given.push_back(*paths.config);
  if (paths.nfd_worker) given.push_back(*paths.nfd_worker);
  return ParseConfig(paths, ReadFiles(given, kUserFileLimits.bytes));
}

}  // namespace assay
