#include "probes/accelerators/host_library.h"

#include <algorithm>
#include <climits>
#include <cstring>

#include "probes/host_glob.h"
#include "probes/runtimes/elf_file.h"

namespace assay {
namespace {

constexpr size_t kMaxLoaderCacheBytes = 16 * kMiB;
constexpr size_t kMaxLoaderConfigFiles = 256;

// glibc's format since 2.2, which may follow an older table. Offsets count from its header.
std::vector<std::string> CachedPaths(const HostFs& root, std::string_view name) {
  constexpr std::string_view kMagic = "glibc-ld.so.cache1.1";
  constexpr size_t kHeaderBytes = 48;
  constexpr size_t kEntryBytes = 24;
  const std::string file = root.Read("/etc/ld.so.cache", kMaxLoaderCacheBytes).value_or("");
  const std::string_view cache = std::string_view(file).substr(std::min(file.find(kMagic), file.size()));
  if (cache.size() < kHeaderBytes) return {};
  const auto number_at = [cache](size_t offset) {
    uint32_t number = 0;
    std::memcpy(&number, &cache[offset], sizeof number);
    return size_t{number};
  };
  const auto text_at = [cache](size_t offset) {
    const std::string_view rest = cache.substr(std::min(offset, cache.size()), PATH_MAX);
    return rest.substr(0, rest.find('\0'));
  };
  std::vector<std::string> paths;
  const size_t entries = std::min(number_at(kMagic.size()), (cache.size() - kHeaderBytes) / kEntryBytes);
  for (size_t index = 0; index < entries; ++index) {
    const size_t entry = kHeaderBytes + index * kEntryBytes;
    if (text_at(number_at(entry + 4)) == name) paths.emplace_back(text_at(number_at(entry + 8)));
  }
  return paths;
}

// The cache can be missing, or older than the driver.
void AddConfiguredDirectories(const HostFs& root, const std::string& file, StringSet& seen,
                              std::vector<std::string>& directories) {
  if (seen.size() >= kMaxLoaderConfigFiles || !seen.insert(file).second) return;
  const std::string text = root.Read(file).value_or("");
  for (std::string_view line : Lines(text)) {
    line = Trim(line.substr(0, line.find('#')));
    if (line.starts_with('/')) directories.emplace_back(line);
    const std::vector<std::string_view> words = Words(line);
    if (words.empty() || words[0] != "include") continue;
    for (const std::string_view word : std::span(words).subspan(1)) {
      const std::string pattern = word.starts_with('/') ? std::string(word) : fmt::format("{}/{}", DirName(file), word);
      for (const std::string& included : Glob(root, pattern))
        AddConfiguredDirectories(root, included, seen, directories);
    }
  }
}

bool IsBuiltForThisProcess(const Result<Descriptor>& file) {
  const auto elf = file ? runtimes::ElfFile::Open(file->get()) : std::nullopt;
  return elf && elf->architecture() == runtimes::OwnArchitecture();
}

}  // namespace

std::vector<std::string> FindHostLibrary(const HostFs& root, std::string_view name,
                                         std::span<const std::string_view> directories) {
  std::vector<std::string> candidates = CachedPaths(root, name);
  std::vector<std::string> searched;
  StringSet seen;
  AddConfiguredDirectories(root, "/etc/ld.so.conf", seen, searched);
  searched.insert(searched.end(), directories.begin(), directories.end());
  for (const std::string& directory : searched) {
    std::ranges::move(Glob(root, fmt::format("{}/{}", directory, name)), std::back_inserter(candidates));
  }
  std::vector<std::string> found;
  for (const std::string& candidate : candidates) {
    // A toolkit's stubs are only for linking against, and the loader passes over a 32-bit copy.
    if (BaseName(DirName(candidate)) == "stubs" || !IsBuiltForThisProcess(root.OpenFile(candidate))) continue;
    if (auto path = root.Resolve(candidate)) found.push_back(*std::move(path));
  }
  return found;
}

}  // namespace assay
