#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "allocator/devices/claim_grant.h"
#include "lib/base/cpu_set.h"
#include "lib/base/host_fs.h"
#include "lib/base/result.h"
#include "lib/base/value.h"

namespace assay {

// On the host.
constexpr std::string_view kStateDirectory = "/var/lib/assay";
constexpr std::string_view kLedgerName = "ledger.json";

// A claim, or one container of a pod. Never a container's id, which changes with each restart.
struct Owner {
  // Of the claim or the pod.
  std::string uid;
  // Empty for a claim.
  std::string container;

  bool is_claim() const { return container.empty(); }
  bool operator==(const Owner&) const = default;
  std::strong_ordering operator<=>(const Owner&) const = default;
};

// The CPUs that one Owner has to itself.
struct CoreGrant {
  // Of the claim or the pod, for people.
  std::string in_namespace;
  std::string name;
  CpuSet cpus;
  // A grant that is not required can be revoked.
  bool required = false;
  bool bind_memory = false;
  // It is from cores.pinGuaranteed, and holds just these threads. Any other grant holds their siblings too.
  bool by_thread = false;

  bool operator==(const CoreGrant&) const = default;
};

// Everything that the node has handed out since it booted.
struct Ledger {
  std::string boot_id;
  // Whether containers without a grant have been restricted. Until then their cpusets are someone else's business.
  bool confined = false;
  // Only containers of one pod that never run together share a CPU.
  std::map<Owner, CoreGrant> cores;
  // By UID. The CPUs of a claim's devices are in `cores` too, all together.
  ClaimGrants claims;

  bool operator==(const Ledger&) const = default;
};

Value ToValue(const Owner& owner, const CoreGrant& grant);
std::string FormatLedger(const Ledger& ledger);
// Unknown keys are ignored. A newer version, or a CPU or device with two holders, is an error.
Result<Ledger> ParseLedger(std::string_view text, std::string_view origin);

// Adds a claim that is known from elsewhere, unless the ledger has it, or has given any of it to another.
void RecoverClaim(const std::string& uid, const ClaimGrant& claim, Ledger& ledger);

// Empty where the kernel does not say.
std::string BootId(const HostFs& host);

// Reads without the daemon's lock. No file, or one from an earlier boot, is an empty ledger.
Result<Ledger> ReadLedger(const HostFs& host);

struct RecoveredLedger {
  Ledger ledger;
  // Why the file was set aside, if it was.
  std::optional<std::string> problem;
};

// For the daemon: it always gives a ledger to go on with. A file that cannot be used is renamed to PATH.unusable.
RecoveredLedger RecoverLedger(const std::string& path, const std::string& boot_id);

}  // namespace assay
