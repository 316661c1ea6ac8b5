#include "allocator/isolation/host_record.h"

#include <algorithm>

#include "allocator/isolation/kernel_files.h"
#include "allocator/state/ledger.h"
#include "lib/base/field.h"
#include "lib/base/json.h"

namespace assay {
namespace {

constexpr int kHostRecordVersion = 1;
constexpr DocumentLimits kHostRecordLimits = {.bytes = 16 * kMiB, .depth = 8, .values = 500'000};

bool IsPlainPath(std::string_view path) {
  if (!path.starts_with('/') || path.find('\0') != std::string_view::npos) return false;
  return std::ranges::none_of(Split(path.substr(1), '/'),
                              [](std::string_view name) { return name.empty() || name == "." || name == ".."; });
}

bool IsChangeableFile(std::string_view path) {
  const auto is_below = [path](std::string_view directory) { return path.starts_with(fmt::format("{}/", directory)); };
  if (!IsPlainPath(path)) return false;
  const std::string_view name = BaseName(path);
  if (is_below(kCgroupRoot)) return name == kCpuMaxFile || name == kCfsQuotaFile;
  if (is_below(kIrqDirectory)) return name == kIrqAffinityFile || path == kDefaultIrqAffinity;
  return IsIrqbalanceSocket(path);
}

Status ReadCgroupPath(const Field& field, std::string& cgroup) {
  ASSAY_TRY(field.Read(cgroup));
  return IsPlainPath(cgroup) ? Status() : field.Reject("is not the path of a cgroup");
}

Status ReadIsolatedContainer(const Field& field, IsolatedContainer& holder) {
  ASSAY_TRY(field["pod"].Read(holder.pod.uid));
  ASSAY_TRY(field["namespace"].Read(holder.pod.in_namespace));
  ASSAY_TRY(field["name"].Read(holder.pod.name));
  ASSAY_TRY(field["container"].Read(holder.container));
  ASSAY_TRY(ReadCgroupPath(field["cgroup"], holder.cgroup));
  ASSAY_TRY(field["cpus"].Read(holder.cpus));
  ASSAY_TRY(field["keepsPodLimit"].Read(holder.keeps_pod_limit));
  const auto level = ParseIsolationLevel(field["level"].value().text());
  if (!level || holder.cpus.empty()) return field.Reject("is incomplete");
  holder.level = *level;
  return {};
}

Status ReadSavedValue(const Field& field, HostRecord& record) {
  std::string path;
  ASSAY_TRY(field["path"].Read(path));
  if (!IsChangeableFile(path)) return field["path"].Reject("is not a file that assay changes");
  SavedValue& saved = record.values[path];
  ASSAY_TRY(field["original"].Require());
  ASSAY_TRY(field["original"].Read(saved.original));
  ASSAY_TRY(field["device"].Read(saved.device));
  std::vector<std::string> written;
  ASSAY_TRY(field["written"].Read(written));
  saved.written.insert(written.begin(), written.end());
  return {};
}

}  // namespace

std::string FormatHostRecord(const HostRecord& record) {
  Value document = Value::Map({{"version", kHostRecordVersion}, {"bootId", record.boot_id}});
  for (const IsolatedContainer& holder : record.holders) {
    document.At("holders").Append(Value::Map({{"pod", holder.pod.uid},
                                              {"namespace", holder.pod.in_namespace},
                                              {"name", holder.pod.name},
                                              {"container", holder.container},
                                              {"cgroup", holder.cgroup},
                                              {"cpus", holder.cpus.ToString()},
                                              {"level", NameOf(holder.level)},
                                              {"keepsPodLimit", holder.keeps_pod_limit}}));
  }
  for (const std::string& cgroup : record.partitions) document.At("partitions").Append(cgroup);
  for (const auto& [cgroup, cpus] : record.exclusive_cpus) {
    document.At("exclusiveCpus").Append(Value::Map({{"cgroup", cgroup}, {"cpus", cpus.ToString()}}));
  }
  for (const auto& [path, saved] : record.values) {
    const std::vector<std::string> written(saved.written.begin(), saved.written.end());
    Value entry = Value::Map({{"path", path}, {"original", saved.original}, {"written", written}});
    if (!saved.device.empty()) entry.At("device") = saved.device;
    document.At("values").Append(std::move(entry));
  }
  for (const std::string& number : record.known_interrupts) document.At("knownInterrupts").Append(number);
  return ToJson(document) + "\n";
}

Result<HostRecord> ParseHostRecord(std::string_view text, std::string_view source) {
  ASSAY_ASSIGN(const Value document, ParseJson(text, source, kHostRecordLimits));
  if (document["version"].integer() != kHostRecordVersion) {
    return Invalid("{}: has version {}, and this release reads only {}", source, Quoted(document["version"].text()),
                   kHostRecordVersion);
  }
  const Field field(document, std::string(source));
  HostRecord record;
  ASSAY_TRY(field["bootId"].Require());
  ASSAY_TRY(field["bootId"].Read(record.boot_id));
  ASSAY_ASSIGN(const auto holders, field["holders"].Items());
  for (const Field& holder : holders) ASSAY_TRY(ReadIsolatedContainer(holder, record.holders.emplace_back()));
  ASSAY_ASSIGN(const auto partitions, field["partitions"].Items());
  for (const Field& partition : partitions) {
    std::string cgroup;
    ASSAY_TRY(ReadCgroupPath(partition, cgroup));
    record.partitions.insert(std::move(cgroup));
  }
  ASSAY_ASSIGN(const auto lists, field["exclusiveCpus"].Items());
  for (const Field& list : lists) {
    std::string cgroup;
    ASSAY_TRY(ReadCgroupPath(list["cgroup"], cgroup));
    ASSAY_TRY(list["cpus"].Read(record.exclusive_cpus[cgroup]));
  }
  ASSAY_ASSIGN(const auto values, field["values"].Items());
  for (const Field& value : values) ASSAY_TRY(ReadSavedValue(value, record));
  std::vector<std::string> interrupts;
  ASSAY_TRY(field["knownInterrupts"].Read(interrupts));
  record.known_interrupts.insert(interrupts.begin(), interrupts.end());
  return record;
}

Result<HostRecord> ReadHostRecord(const HostFs& host) {
  const std::string path = fmt::format("{}/{}", kStateDirectory, kHostRecordName);
  HostRecord fresh{.boot_id = BootId(host)};
  const Result<std::string> text = host.Read(path, kHostRecordLimits.bytes);
  if (!text && text.error().not_found()) return fresh;
  if (!text) return Failure(text.error());
  ASSAY_ASSIGN(HostRecord record, ParseHostRecord(*text, path));
  if (record.boot_id != fresh.boot_id) return fresh;
  return record;
}

}  // namespace assay
