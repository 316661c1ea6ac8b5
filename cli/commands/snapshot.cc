#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "cli/fleet/on_nodes.h"
#include "cli/probing.h"
#include "cli/snapshot/capture.h"
#include "probes/snapshot_format.h"

namespace assay::cli {
namespace {

// A pipe or device is written to, never replaced.
Status Save(const std::string& path, std::string_view archive) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode)) return ReplaceFile(path, archive);
  const Descriptor file(open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  if (!file) return SystemFailure(path, errno);
  return WriteAll(file.get(), archive, path);
}

Result<std::string> TakeSnapshot(const Invocation& invocation) {
  ASSAY_TRY(CheckThisMachineIsMeant(invocation, ClusterFlags::kNone));
  const std::string path = invocation.arguments.Get("file").value_or("-");
  const bool to_output = path == "-" && invocation.format == Format::kText;
  if (to_output && isatty(STDOUT_FILENO) != 0) {
    return Fail(Error::Kind::kUsage, "a snapshot is a .tar.gz archive; give -f FILE, or redirect standard output");
  }
  // A container runtime's files are left out: they can hold the addresses and passwords of registries.
  const ProbeSettings settings{.nvml = invocation.config.nvml,
                               .runtimes = {.enabled = false},
                               .nfd = {.needs = NfdNeeds::Everything()},
                               .kubelet_directory = invocation.config.kubelet_directory};
  ASSAY_ASSIGN(const Capture capture, CaptureMachine(invocation.host, settings));
  WarnOfProblems(capture.inventory);
  ASSAY_ASSIGN(std::string archive, PackTarGz(capture.entries));
  if (to_output) return archive;
  if (path != "-") ASSAY_TRY(Save(path, archive));

  std::vector<std::string> files;
  for (const auto& [name, entry] : capture.entries) {
    if (entry.type == ArchiveEntry::Type::kFile) files.push_back(name);
  }
  if (invocation.format == Format::kText) {
    return fmt::format("Wrote {} files to {} ({} KiB). Unpack it into a directory and give that to --root.\n",
                       files.size(), Printable(path), (archive.size() + kKiB - 1) / kKiB);
  }
  Value report = Value::Map({{"formatVersion", kSnapshotFormatVersion}, {"bytes", archive.size()}});
  if (path != "-") report.At("archive") = path;
  report.At("withheld") = capture.withheld;
  report.At("files") = files;
  return Serialize(report, invocation.format);
}

}  // namespace

Command SnapshotCommand() {
  return {
      .name = "snapshot",
      .summary = "archive this machine for --root, without serials or addresses",
      .run = TakeSnapshot,
      .flags = {{"file", "FILE", "write the .tar.gz here; without it, -o json and yaml only list the content", 'f'}},
      .uses = {.root = true, .config = true},
      .examples = {{"Archive this machine", "assay snapshot -f machine.tar.gz"}}};
}

}  // namespace assay::cli
