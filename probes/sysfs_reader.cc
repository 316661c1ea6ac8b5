#include "probes/sysfs_reader.h"

#include <algorithm>

#include "lib/base/cpu_mask.h"

namespace assay {
namespace {

constexpr size_t kMaxReadErrors = 16;
constexpr size_t kMaxLine = 256;

}  // namespace

std::string CpuFile(int cpu, std::string_view name) { return fmt::format("{}/cpu{}/{}", kCpuDirectory, cpu, name); }

std::string NodeFile(int node, std::string_view name) {
  return fmt::format("{}/node{}/{}", kNodeDirectory, node, name);
}

std::optional<std::string> SysfsReader::Text(std::string_view path, size_t max_bytes) const {
  const auto text = Take(host_->Read(path, max_bytes));
  if (!text) return std::nullopt;
  // Some kernels end a file with a NUL.
  return std::string(Trim(WithoutBom(*text), std::string_view(" \t\r\n\0", 5)));
}

std::string SysfsReader::Line(std::string_view path) const {
  std::string text = Text(path).value_or("");
  if (text.size() <= kMaxLine && std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return text;
  ReportGarbled(path, text, "a line of text");
  return "";
}

std::optional<CpuSet> SysfsReader::CpuList(std::string_view path) const {
  const auto text = Text(path);
  if (!text) return std::nullopt;
  if (auto cpus = CpuSet::Parse(*text)) return *std::move(cpus);
  ReportGarbled(path, *text, "a list like 0-3,8");
  return std::nullopt;
}

std::optional<CpuSet> SysfsReader::CpuListOrMask(std::string_view list, std::string_view mask) const {
  auto listed = CpuList(list);
  // An empty file is also a valid list, so the mask has the last word.
  if (listed && !listed->empty()) return listed;
  const auto text = Text(mask);
  if (!text) return listed;
  if (auto masked = ParseCpuMask(*text)) return masked;
  ReportGarbled(mask, *text, "a mask of CPUs");
  return listed;
}

std::optional<uint64_t> SysfsReader::MemTotal(std::string_view path) const {
  constexpr uint64_t kMaxKib = uint64_t{1} << 42U;
  const auto text = Text(path);
  if (!text) return std::nullopt;
  const std::vector<std::string_view> words = Words(*text);
  const auto key = std::ranges::find(words, "MemTotal:");
  if (words.end() - key > 2 && key[2] == "kB") {
    if (const auto kib = ParseInteger<uint64_t>(key[1]); kib && *kib < kMaxKib) return *kib * kKiB;
  }
  ReportGarbled(path, *text, "a table with MemTotal in kB");
  return std::nullopt;
}

std::string SysfsReader::LinkName(std::string_view path) const {
  return std::string(BaseName(Take(host_->ReadLink(path)).value_or("")));
}

std::vector<std::string> SysfsReader::Entries(std::string_view directory) const {
  return Take(host_->List(directory)).value_or(std::vector<std::string>());
}

std::vector<int> SysfsReader::Numbered(std::string_view directory, std::string_view prefix) const {
  std::vector<int> numbers;
  for (const std::string_view name : Entries(directory)) {
    const auto number = name.starts_with(prefix) ? ParseInteger<int>(name.substr(prefix.size())) : std::nullopt;
    if (number >= 0) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

void SysfsReader::ReportGarbled(std::string_view path, std::string_view text, std::string_view expected) const {
  AddError(fmt::format("{}: {} is not {}", path, Quoted(text), expected));
}

void SysfsReader::AddError(std::string message) const {
  if (read_errors_->size() > kMaxReadErrors || std::ranges::find(*read_errors_, message) != read_errors_->end()) return;
  read_errors_->push_back(read_errors_->size() < kMaxReadErrors ? std::move(message) : "more files could not be read");
}

void SysfsReader::Report(const Error& error) const {
  if (!error.not_found()) AddError(error.message);
}

Status RequireSysfs(const HostFs& host) {
  if (host.Exists("/sys/devices") || host.Exists("/sys/bus") || host.Exists("/sys/class")) return {};
  return Unavailable("root {} has no /sys; mount the host's sysfs there", host.root());
}

StringMap ParseKeyedLines(std::string_view text, char separator) {
  StringMap map;
  for (const std::string_view line : Lines(text)) {
    if (const auto parts = Cut(line, separator)) map.emplace(Trim(parts->first), Trim(parts->second));
  }
  return map;
}

std::string_view ValueAt(const StringMap& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? std::string_view() : found->second;
}

}  // namespace assay
