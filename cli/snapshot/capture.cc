#include "cli/snapshot/capture.h"

#include <sys/utsname.h>

#include "cli/snapshot/scrubber.h"
#include "probes/accelerators/nvml.h"
#include "probes/cpu/cpuid.h"
#include "probes/kubelet_config.h"
#include "probes/network/network.h"
#include "probes/snapshot_format.h"
#include "probes/sysfs_reader.h"
#include "probes/topology/hwloc_layout.h"

namespace assay::cli {
namespace {

constexpr size_t kMaxFileBytes = 32 * kMiB;
constexpr size_t kMaxTotalBytes = 256 * kMiB;

using EntryType = ArchiveEntry::Type;

// Copies paths with every directory and link that leads to them.
class Copier {
 public:
  Copier(const HostFs& host, std::string_view host_name, Capture& capture)
      : host_(&host), scrubber_(host_name), capture_(&capture) {}

  void Copy(std::string_view path) {
    const auto resolved = host_->Resolve(path, [this](const std::string& step) { CopyLinkOrDirectory(step); });
    if (!resolved || *resolved == "/" || !copied_.insert(*resolved).second) return;
    const auto status = host_->Stat(*resolved);
    if (status && S_ISDIR(status->st_mode)) {
      CopyListing(*resolved);
    } else if (status) {
      CopyFile(*resolved, *status);
    }
  }

  // A file that the machine does not have.
  void Add(std::string_view path, std::string content) {
    for (std::string_view parent = DirName(path); parent != "/"; parent = DirName(parent)) {
      capture_->entries.try_emplace(std::string(parent), ArchiveEntry{EntryType::kDirectory});
    }
    capture_->entries.insert_or_assign(std::string(path), ArchiveEntry{EntryType::kFile, std::move(content)});
  }

  bool over_limit() const { return bytes_ > kMaxTotalBytes; }

 private:
  void CopyLinkOrDirectory(const std::string& path) {
    if (!passed_.insert(path).second) return;
    if (auto target = host_->ReadLink(path)) {
      // Made relative, so that no tool follows it out of the unpacked snapshot.
      if (target->starts_with('/')) {
        target->insert(0, ".");
        for (size_t up = Split(path, '/').size(); up > 2; --up) target->insert(0, "../");
      }
      capture_->entries[scrubber_.Name(path)] = {EntryType::kLink, scrubber_.Name(*target)};
    } else if (const auto status = host_->Stat(path); status && S_ISDIR(status->st_mode)) {
      capture_->entries[scrubber_.Name(path)] = {EntryType::kDirectory};
    }
  }

  // The kernel's directories are often listed for their names alone. Elsewhere, names may be private.
  void CopyListing(const std::string& directory) {
    if (!directory.starts_with("/sys/") && !directory.starts_with("/proc/driver/")) return;
    // Cgroups are named after pods.
    if (directory.starts_with("/sys/fs/cgroup")) return;
    for (const std::string& name : host_->List(directory).value_or(std::vector<std::string>())) {
      CopyLinkOrDirectory(fmt::format("{}/{}", directory, name));
    }
  }

  // Programs, sockets and device nodes become empty files: only that they exist matters.
  void CopyFile(const std::string& path, const struct stat& status) {
    if (Scrubber::Withholds(path)) {
      capture_->withheld.push_back(scrubber_.Name(path));
      return;
    }
    ArchiveEntry entry{.executable = S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR) != 0};
    if (S_ISREG(status.st_mode) && !over_limit()) {
      const bool kernels = path.starts_with("/sys/") || path.starts_with("/proc/");
      const auto text = entry.executable && !kernels ? std::string() : host_->Read(path, kMaxFileBytes);
      if (!text && kernels) return;
      // Some kernels end a text file with a NUL.
      if (text && text->find('\0') >= text->size() - 1) {
        entry.content = scrubber_.Content(path, *text);
      } else if (text && kernels) {
        entry.content = *text;
      }
    }
    bytes_ += entry.content.size();
    capture_->entries[scrubber_.Name(path)] = std::move(entry);
  }

  const HostFs* host_;
  Scrubber scrubber_;
  Capture* capture_;
  StringSet passed_;
  StringSet copied_;
  size_t bytes_ = 0;
};

std::string AnonymousNvmlAnswers(const HostFs& host, const NvmlSettings& settings, const Accelerators& devices) {
  ReadErrors ignored;
  std::string lines;
  for (auto& [address, gpu] : NvmlAnswersFor(SysfsReader(host, ignored), settings, devices)) {
    gpu.uuid.clear();
    gpu.clique.clear();
    for (NvmlMig& mig : gpu.migs) mig.uuid.clear();
    lines += ToJsonLine(gpu);
  }
  return lines;
}

}  // namespace

Result<Capture> CaptureMachine(const HostFs& host, const ProbeSettings& settings) {
  ASSAY_TRY(RequireMachine(host));
  PathRecorder visited;
  Capture capture;
  Inventory& inventory = capture.inventory;
  ProbeMachine(host.ObservedBy(visited), settings, inventory);
  ProbeNetwork(host.ObservedBy(visited), inventory.pci);
  for (const std::string& path : FilesReadByHwloc(host, inventory.topology.value.value_or(Topology())))
    visited.Visit(path);
  // Tells the copy that a function without a driver link really has no driver.
  visited.Visit("/sys/bus/pci/drivers");

  utsname system{};
  const bool live = host.live() && uname(&system) == 0;
  Copier copier(host, host.Attribute("/proc/sys/kernel/hostname").value_or(system.nodename), capture);
  for (const std::string& path : visited.paths) copier.Copy(path);
  if (copier.over_limit())
    return Invalid("root {}: its files exceed the limit of {} MiB", host.root(), kMaxTotalBytes / kMiB);

  // What a live machine answers without a file.
  if (live) {
    copier.Add("/proc/sys/kernel/arch", fmt::format("{}\n", std::string_view(system.machine)));
    copier.Add("/proc/hwloc-nofile-info", fmt::format("Architecture: {}\n", std::string_view(system.machine)));
  }
  if (const auto page_kib = inventory.memory.value.value_or(MachineMemory()).page_kib) {
    copier.Add(kPageSizePath, fmt::format("{}\n", *page_kib));
  }
  if (const auto cpuid = Cpuid::Of(host)) copier.Add(kCpuidDumpPath, cpuid->ToDump());
  // The kubelet's own files and arguments can hold credentials.
  const KubeletConfig kubelet = inventory.topology.value.value_or(Topology()).kubelet;
  if (!kubelet.reserved_cpus.empty() || !kubelet.cgroup_root.empty()) {
    copier.Add(kUsualKubeletConfigPath, FormatKubeletConfig(kubelet));
  }
  if (kubelet.static_cpu_policy) copier.Add(kUsualCpuManagerStatePath, R"({"policyName":"static"})");
  const std::string nvml =
      AnonymousNvmlAnswers(host, settings.nvml, inventory.accelerators.value.value_or(Accelerators()));
  if (!nvml.empty()) copier.Add(kNvmlAnswersPath, nvml);
  copier.Add(kSnapshotManifestPath, SnapshotManifest());
  return capture;
}

}  // namespace assay::cli
