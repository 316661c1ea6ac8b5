// Preloaded into the daemon: kills it right after its Nth change to the host's cgroups and interrupts, or to its record
// of them. N is $KILL_AT_WRITE.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

void CountChangeTo(std::string_view path) {
  static std::atomic<long> changes = 0;
  if (!path.starts_with("/sys/fs/cgroup/") && !path.starts_with("/proc/irq/") && !path.ends_with("/isolation.json")) {
    return;
  }
  const char* fatal = std::getenv("KILL_AT_WRITE");  // NOLINT(concurrency-mt-unsafe): nothing sets a variable.
  if (fatal != nullptr && ++changes == std::strtol(fatal, nullptr, 10)) kill(getpid(), SIGKILL);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those of the C library are reserved.
extern "C" ssize_t write(int fd, const void* bytes, size_t size) {
  const ssize_t written = syscall(SYS_write, fd, bytes, size);
  if (written <= 0) return written;
  std::array<char, 32> link{};
  std::array<char, 1024> path{};
  if (std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", fd) > 0 &&
      readlink(link.data(), path.data(), path.size() - 1) > 0) {
    CountChangeTo(path.data());
  }
  return written;
}

extern "C" int rename(const char* from, const char* to) noexcept {
  const int result = static_cast<int>(syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0));
  if (result == 0) CountChangeTo(to);
  return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
