#include "cli/snapshot/tar.h"

#include <numeric>

#include "lib/base/gzip.h"

namespace assay::cli {
namespace {

constexpr size_t kBlock = 512;
constexpr size_t kNameSize = 100;
// 2020-01-01. tar warns of a time of zero.
constexpr uint64_t kModified = 1577836800;

void AppendMember(std::string& tar, std::string_view name, char type, unsigned mode, std::string_view link,
                  std::string_view data) {
  std::string header(kBlock, '\0');
  const auto put = [&header](size_t offset, std::string_view text) { text.copy(&header[offset], kNameSize); };
  put(0, name);
  put(100, fmt::format("{0:07o}{1}{2:07o}{1}{2:07o}{1}{3:011o}{1}{4:011o}", mode, '\0', 0, data.size(), kModified));
  put(148, fmt::format("{:8}{}", "", type));
  put(157, link);
  put(257, fmt::format("ustar{}00", '\0'));
  const auto add = [](unsigned sum, char byte) { return sum + static_cast<unsigned char>(byte); };
  put(148, fmt::format("{:06o}{}", std::accumulate(header.begin(), header.end(), 0U, add), '\0'));
  tar.append(header).append(data).append((kBlock - data.size() % kBlock) % kBlock, '\0');
}

// "LENGTH KEY=VALUE\n", where the length counts its own digits.
std::string PaxRecord(std::string_view key, std::string_view value) {
  const std::string rest = fmt::format(" {}={}\n", key, value);
  size_t length = rest.size();
  while (length != rest.size() + std::to_string(length).size()) ++length;
  return std::to_string(length) + rest;
}

void AppendEntry(std::string& tar, std::string_view name, const ArchiveEntry& entry) {
  const bool is_file = entry.type == ArchiveEntry::Type::kFile;
  const std::string_view content = entry.content;
  const std::string_view link = is_file ? "" : content;
  std::string long_names;
  if (name.size() > kNameSize) long_names += PaxRecord("path", name);
  if (link.size() > kNameSize) long_names += PaxRecord("linkpath", link);
  if (!long_names.empty()) AppendMember(tar, "pax", 'x', 0644, "", long_names);
  AppendMember(tar, name, static_cast<char>(entry.type), is_file && !entry.executable ? 0644 : 0755, link,
               is_file ? content : "");
}

}  // namespace

Result<std::string> PackTarGz(const ArchiveEntries& entries) {
  std::string tar;
  for (const auto& [path, entry] : entries) AppendEntry(tar, std::string_view(path).substr(1), entry);
  return Gzip(tar.append(2 * kBlock, '\0'));
}

}  // namespace assay::cli
