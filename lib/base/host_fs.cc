#include "lib/base/host_fs.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

namespace assay {
namespace {

constexpr int kMaxLinks = 40;

// Sets errno when it returns nothing.
std::optional<std::string> LinkText(int directory, const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  const ssize_t size = readlinkat(directory, path.c_str(), buffer.data(), buffer.size());
  if (size < 0) return std::nullopt;
  return std::string(buffer.data(), static_cast<size_t>(size));
}

Descriptor OpenAt2(int directory, const std::string& path, int flags, uint64_t resolve) {
  open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC), .mode = 0, .resolve = resolve};
  return Descriptor(static_cast<int>(syscall(SYS_openat2, directory, path.c_str(), &how, sizeof how)));
}

void PushComponents(std::string_view path, std::vector<std::string>& stack) {
  const std::vector<std::string_view> components = Split(path, '/');
  stack.insert(stack.end(), components.rbegin(), components.rend());
}

}  // namespace

Result<HostFs> HostFs::Open(const std::string& root) {
  std::array<char, PATH_MAX> absolute{};
  Descriptor directory(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory || realpath(root.c_str(), absolute.data()) == nullptr) {
    const Error cause = SystemFailure(root, errno).value();
    return Fail(cause.kind, "root {}; give a directory that holds a machine's sys and proc", cause.message);
  }
  HostFs host;
  host.root_ = absolute.data();
  host.directory_ = std::make_shared<const Descriptor>(std::move(directory));
  const auto sys = host.OpenInside("/sys", O_PATH);
  struct statfs mount{};
  host.live_ = host.root_ == "/" || (sys && fstatfs(sys->get(), &mount) == 0 && mount.f_type == SYSFS_MAGIC);
  if (host.live_ && !host.Exists("/proc")) {
    host.own_root_ = std::make_shared<const Descriptor>(open("/", O_PATH | O_DIRECTORY | O_CLOEXEC));
  }
  return host;
}

bool HostFs::IsBorrowed(std::string_view path) const {
  return partial() && (path == "/proc" || path.starts_with("/proc/"));
}

int HostFs::DirectoryOf(std::string_view path) const { return IsBorrowed(path) ? own_root_->get() : directory_->get(); }

bool HostFs::LinksOutOfSight(std::string_view path) const { return partial() && !Exists(path) && ReadLink(path); }

HostFs HostFs::ObservedBy(Observer& observer) const {
  HostFs observed = *this;
  observed.observer_ = &observer;
  return observed;
}

Result<Descriptor> HostFs::OpenInside(std::string_view path, int flags) const {
  if (observer_ != nullptr) observer_->Visit(path);
  Descriptor file = OpenAt2(DirectoryOf(path), std::string(path), flags, RESOLVE_IN_ROOT);
  if (file) return file;
  // Kernels before 5.6 and some seccomp profiles have no openat2; it also gives up when a rename races with it.
  if (errno != ENOSYS && errno != EPERM && errno != EAGAIN) return SystemFailure(path, errno);
  ASSAY_ASSIGN(const std::string resolved, Resolve(path));
  file = Descriptor(openat(DirectoryOf(resolved), ("." + resolved).c_str(), flags | O_CLOEXEC | O_NOFOLLOW));
  if (!file) return SystemFailure(path, errno);
  return file;
}

Result<Descriptor> HostFs::OpenRegular(std::string_view path, struct stat& status) const {
  ASSAY_ASSIGN(Descriptor file, OpenInside(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  if (fstat(file.get(), &status) != 0) return SystemFailure(path, errno);
  if (!S_ISREG(status.st_mode)) return Invalid("{}: not a regular file", path);
  return file;
}

Result<Descriptor> HostFs::OpenFile(std::string_view path) const {
  struct stat status{};
  return OpenRegular(path, status);
}

Result<std::string> HostFs::Read(std::string_view path, size_t max_bytes) const {
  struct stat status{};
  ASSAY_ASSIGN(const Descriptor file, OpenRegular(path, status));
  return ReadAll(file.get(), max_bytes, path, status.st_size > 0);
}

std::optional<std::string> HostFs::Attribute(std::string_view path) const {
  const auto text = Read(path, 64 * kKiB);
  if (!text) return std::nullopt;
  return std::string(Trim(*text));
}

Result<std::vector<std::string>> HostFs::List(std::string_view path) const {
  ASSAY_ASSIGN(const Descriptor directory, OpenInside(path, O_RDONLY | O_DIRECTORY));
  std::vector<std::string> names;
  alignas(dirent64) std::array<char, 16 * kKiB> buffer;
  while (const ssize_t size = getdents64(directory.get(), buffer.data(), buffer.size())) {
    if (size < 0) return SystemFailure(path, errno);
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
      offset += entry->d_reclen;
    }
  }
  std::ranges::sort(names);
  return names;
}

Result<struct stat> HostFs::Stat(std::string_view path) const {
  ASSAY_ASSIGN(const Descriptor file, OpenInside(path, O_PATH));
  struct stat status{};
  if (fstat(file.get(), &status) != 0) return SystemFailure(path, errno);
  return status;
}

bool HostFs::Exists(std::string_view path) const { return OpenInside(path, O_PATH).has_value(); }

Result<std::string> HostFs::ReadLink(std::string_view path) const {
  if (observer_ != nullptr) observer_->Visit(path);
  ASSAY_ASSIGN(const Descriptor directory, OpenInside(DirName(path), O_PATH | O_DIRECTORY));
  auto text = LinkText(directory.get(), std::string(BaseName(path)));
  if (!text) return SystemFailure(path, errno);
  return *std::move(text);
}

Result<std::string> HostFs::Resolve(std::string_view path,
                                    const std::function<void(const std::string&)>& before_step) const {
  if (observer_ != nullptr) observer_->Visit(path);
  std::vector<std::string> remaining;
  PushComponents(path, remaining);
  std::string resolved;
  for (int links = 0; !remaining.empty();) {
    const std::string name = std::move(remaining.back());
    remaining.pop_back();
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      resolved.resize(resolved.empty() ? 0 : resolved.rfind('/'));
      continue;
    }
    std::string step = fmt::format("{}/{}", resolved, name);
    if (before_step) before_step(step);
    const auto target = LinkText(DirectoryOf(step), "." + step);
    if (!target) {
      if (errno != EINVAL) return SystemFailure(path, errno);
      resolved = std::move(step);
      continue;
    }
    if (++links > kMaxLinks) return SystemFailure(path, ELOOP);
    if (target->starts_with('/')) resolved.clear();
    PushComponents(*target, remaining);
  }
  return resolved.empty() ? "/" : resolved;
}

Result<std::string> HostFs::LocalPath(std::string_view path) const {
  ASSAY_ASSIGN(const std::string resolved, Resolve(path));
  return root_ == "/" || IsBorrowed(resolved) ? resolved : root_ + resolved;
}

bool HostFs::SafeForLibraries(std::string_view path) const {
  if (live_) return true;
  if (observer_ != nullptr) observer_->Visit(path);
  // One call settles the usual case: a directory that is reached without an absolute link or a step outside.
  if (OpenAt2(directory_->get(), fmt::format(".{}", path), O_PATH | O_DIRECTORY, RESOLVE_BENEATH)) return true;
  struct stat outside{};
  if (stat((root_ + std::string(path)).c_str(), &outside) != 0) return true;
  if (!S_ISDIR(outside.st_mode) && !S_ISREG(outside.st_mode)) return false;
  const auto inside = Stat(path);
  return inside && inside->st_dev == outside.st_dev && inside->st_ino == outside.st_ino;
}

}  // namespace assay
