#include "agent/isolation/host_kernel.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "agent/isolation/irqbalance.h"
#include "lib/base/cpu_mask.h"

namespace assay::agent {
namespace {

bool HasSysAdmin() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 && (sets[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN)) != 0;
}

bool MayWriteTo(const HostFs& host, std::string_view path) {
  const auto local = host.LocalPath(path);
  return local && access(local->c_str(), W_OK) == 0;
}

// Linux 6.7 to 6.10 cut a cgroup's exclusive CPUs down to its cpuset.cpus. The kubelet leaves that empty for pods, and
// once it is set, it cannot be emptied again. Older kernels have the files only where a vendor has backported them.
bool NeedsAncestorCpus(std::string_view release) {
  const std::vector<std::string_view> numbers = Split(release.substr(0, release.find_first_not_of("0123456789.")), '.');
  if (numbers.size() < 2 || numbers[0] != "6") return false;
  const int minor = ParseInteger<int>(numbers[1]).value_or(0);
  return minor >= 7 && minor <= 10;
}

}  // namespace

Result<std::string> HostKernel::Read(const std::string& path) const {
  if (IsIrqbalanceSocket(path)) return host_.LocalPath(path).and_then(ReadBannedCpus).map(&CpuSet::ToString);
  const Result<std::string> text = host_.Read(path, 64 * kKiB);
  // A cgroup that is removed while its file is open gives another error.
  if (!text) return host_.Exists(path) ? text : SystemFailure(path, ENOENT);
  if (path != kDefaultIrqAffinity) return std::string(Trim(*text));
  const auto cpus = ParseCpuMask(Trim(*text));
  if (!cpus) return Unavailable("{}: {} is not a mask of CPUs", path, Quoted(*text));
  return cpus->ToString();
}

Status HostKernel::Write(const std::string& path, std::string_view value) {
  ASSAY_ASSIGN(const std::string local, host_.LocalPath(path));
  std::string text(value);
  if (IsIrqbalanceSocket(path) || path == kDefaultIrqAffinity) {
    ASSAY_ASSIGN(const CpuSet cpus, CpuSet::Parse(value));
    if (IsIrqbalanceSocket(path)) return SetBannedCpus(local, cpus);
    text = FormatCpuMask(cpus);
  }
  // The kernel ignores a write of no bytes.
  text += '\n';
  const Descriptor file(open(local.c_str(), O_WRONLY | O_TRUNC | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (file && write(file.get(), text.data(), text.size()) == std::ssize(text)) return {};
  const int cause = errno;
  // Older kernels say EIO.
  if (file && BaseName(path) == kIrqAffinityFile && (cause == EPERM || cause == EIO)) {
    return Invalid("{}: the kernel does not let this interrupt be moved", path);
  }
  return SystemFailure(path, cause == ENODEV ? ENOENT : cause);
}

bool HostKernel::IsWritable(const std::string& path) const {
  const auto status = host_.Stat(path);
  return status && (status->st_mode & S_IWUSR) != 0;
}

std::vector<std::string> HostKernel::List(std::string_view directory) const {
  return host_.List(directory).value_or(std::vector<std::string>());
}

IsolationSupport FindIsolationSupport(const HostFs& host) {
  const auto no_partitions = [](std::string reason) {
    return IsolationSupport{IsolationLevel::kContainers, std::move(reason)};
  };
  if (!host.Exists(CgroupFile("", "cpuset.cpus.effective"))) {
    return no_partitions("cpuset partitions need cgroup v2; boot the node with it");
  }
  // The real root has no such file.
  if (host.Exists(CgroupFile("", kPartitionFile))) {
    return no_partitions("the node is itself a container, and cpuset partitions need the machine's root cgroup");
  }
  if (!host.Exists(CgroupFile("", "cpuset.cpus.isolated")) ||
      NeedsAncestorCpus(host.Attribute("/proc/sys/kernel/osrelease").value_or(""))) {
    return no_partitions("cpuset partitions for containers need Linux 6.11; upgrade the kernel");
  }
  if (host.live() && !HasSysAdmin()) {
    return no_partitions("cpuset partitions need CAP_SYS_ADMIN; set the chart's `privileged: true`");
  }
  if (!MayWriteTo(host, kCgroupRoot)) {
    return no_partitions("the host's /sys/fs/cgroup is read-only for the daemon; mount it writable");
  }
  if (!MayWriteTo(host, kDefaultIrqAffinity)) {
    return {IsolationLevel::kExclusive,
            "the host's /proc/irq is missing or read-only for the daemon; mount it writable"};
  }
  return {IsolationLevel::kIsolated, ""};
}

}  // namespace assay::agent
