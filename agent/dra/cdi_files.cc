#include "agent/dra/cdi_files.h"

#include <unistd.h>

#include <cerrno>

#include "agent/host_directory.h"
#include "allocator/cores/latch.h"
#include "lib/base/json.h"

namespace assay::agent {
namespace {

constexpr std::string_view kCdiKind = "assay.node/claim";
constexpr std::string_view kCdiSuffix = ".json";
// Runtimes read only .json and .yaml.
constexpr std::string_view kReleasedSuffix = ".released";
constexpr std::string_view kConfinementStem = "cpusets";
constexpr std::string_view kConfinementSuffix = ".confined";
constexpr std::string_view kGrantAnnotation = "assay.node/grant";
// A claim has up to 32 devices. Each may bring its driver's files or, if it stands for cores, a latch.
constexpr size_t kMaxCdiFileBytes = 8 * kMiB + 32 * LatchBytes(kMaxPageBytes);

std::string ClaimFilePath(std::string_view directory, std::string_view uid, std::string_view suffix) {
  return fmt::format("{}/{}{}{}", directory, kCdiFilePrefix, uid, suffix);
}

std::string CdiPath(std::string_view uid) { return ClaimFilePath(kCdiDirectory, uid, kCdiSuffix); }

Status WriteClaimFile(const HostFs& host, std::string_view uid, std::string_view suffix, std::string_view text) {
  ASSAY_ASSIGN(const std::string directory, MakeOnHost(host, kCdiDirectory));
  return ReplaceFile(ClaimFilePath(directory, uid, suffix), text);
}

Status RemoveClaimFile(const HostFs& host, std::string_view uid, std::string_view suffix) {
  const std::string path = ClaimFilePath(kCdiDirectory, uid, suffix);
  const auto directory = host.LocalPath(kCdiDirectory);
  if (!directory || !host.Exists(path)) return {};
  if (unlink(ClaimFilePath(*directory, uid, suffix).c_str()) == 0 || errno == ENOENT) return {};
  return SystemFailure(path, errno);
}

std::vector<std::string> ClaimsWithFiles(const HostFs& host, std::string_view suffix) {
  std::vector<std::string> uids;
  for (const std::string& name : host.List(kCdiDirectory).value_or(std::vector<std::string>())) {
    if (!name.starts_with(kCdiFilePrefix) || !name.ends_with(suffix)) continue;
    std::string uid = name.substr(kCdiFilePrefix.size(), name.size() - kCdiFilePrefix.size() - suffix.size());
    if (IsClaimUid(uid)) uids.push_back(std::move(uid));
  }
  return uids;
}

Status RecoverFromFile(const HostFs& host, const std::string& uid, Ledger& ledger) {
  const std::string path = CdiPath(uid);
  ASSAY_ASSIGN(const std::string text, host.Read(path, kMaxCdiFileBytes));
  ASSAY_ASSIGN(const Value spec, ParseJson(text, path));
  ASSAY_ASSIGN(const Value copy, ParseJson(spec["annotations"][kGrantAnnotation].text(), path));
  if (copy["v"].integer() != 1 || copy["bootId"].text() != ledger.boot_id || copy["uid"].text() != uid) return {};
  ClaimGrants read;
  ASSAY_TRY(ReadClaimGrant(Field(copy, path), read));
  RecoverClaim(uid, read.at(uid), ledger);
  return {};
}

}  // namespace

std::string CdiId(const ContainerEdits& edits) { return fmt::format("{}={}", kCdiKind, edits.name); }

Status WriteCdiFile(const HostFs& host, const std::string& uid, const ClaimGrant& claim,
                    const std::vector<ContainerEdits>& edits) {
  if (edits.empty()) return RemoveCdiFile(host, uid);
  Value spec = Value::Map({{"cdiVersion", "0.6.0"}, {"kind", kCdiKind}});
  // A request can have two shares of one device, and a repeated name would spoil the file.
  StringSet names;
  for (const ContainerEdits& each : edits) {
    if (names.insert(each.name).second) spec.At("devices").Append(ToValue(each));
  }
  Value copy = ToValue(uid, claim);
  copy.At("v") = 1;
  copy.At("bootId") = BootId(host);
  spec.At("annotations").At(kGrantAnnotation) = ToJson(copy);
  const std::string text = ToPrettyJson(spec);
  if (host.Read(CdiPath(uid), kMaxCdiFileBytes).value_or("") == text) return {};
  return WriteClaimFile(host, uid, kCdiSuffix, text);
}

Result<ContainerEdits> ReadCdiDevice(const HostFs& host, std::string_view uid, std::string_view name) {
  const std::string path = CdiPath(uid);
  ASSAY_ASSIGN(const std::string text, host.Read(path, kMaxCdiFileBytes));
  ASSAY_ASSIGN(const Value spec, ParseJson(text, path));
  for (const Value& device : spec["devices"].items()) {
    if (device["name"].text() != name) continue;
    ContainerEdits edits{.name = std::string(name)};
    ASSAY_TRY(ReadContainerEdits(Field(device["containerEdits"], path), edits));
    return edits;
  }
  return Unavailable("{} has no device {}", path, name);
}

Status RemoveCdiFile(const HostFs& host, std::string_view uid) { return RemoveClaimFile(host, uid, kCdiSuffix); }

std::vector<std::string> ClaimsWithCdiFiles(const HostFs& host) { return ClaimsWithFiles(host, kCdiSuffix); }

void RecoverClaims(const HostFs& host, Ledger& ledger) {
  for (const std::string& uid : ClaimsWithCdiFiles(host)) {
    // A file that is of no use goes with those of an earlier boot.
    if (!ledger.claims.contains(uid)) std::ignore = RecoverFromFile(host, uid, ledger);
  }
}

Status MarkReleased(const HostFs& host, std::string_view uid) { return WriteClaimFile(host, uid, kReleasedSuffix, ""); }

std::vector<std::string> ClaimsMarkedReleased(const HostFs& host) { return ClaimsWithFiles(host, kReleasedSuffix); }

Status RemoveReleaseMarks(const HostFs& host) {
  for (const std::string& uid : ClaimsMarkedReleased(host)) ASSAY_TRY(RemoveClaimFile(host, uid, kReleasedSuffix));
  return {};
}

Status SetConfinementMark(const HostFs& host, bool confining) {
  if (!confining) return RemoveClaimFile(host, kConfinementStem, kConfinementSuffix);
  return HasConfinementMark(host) ? Status() : WriteClaimFile(host, kConfinementStem, kConfinementSuffix, BootId(host));
}

bool HasConfinementMark(const HostFs& host) {
  const auto boot_id = host.Read(ClaimFilePath(kCdiDirectory, kConfinementStem, kConfinementSuffix));
  return boot_id && *boot_id == BootId(host);
}

}  // namespace assay::agent
