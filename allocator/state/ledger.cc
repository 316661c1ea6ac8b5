#include "allocator/state/ledger.h"

#include <algorithm>
#include <cstdio>

#include "lib/base/field.h"
#include "lib/base/json.h"

namespace assay {
namespace {

constexpr int kVersion = 1;
constexpr DocumentLimits kLimits = {.bytes = 8 * kMiB, .depth = 32, .values = 500'000};

Status ReadGrant(const Field& field, Ledger& ledger) {
  Owner owner;
  CoreGrant grant;
  const bool claim = field["claim"].present();
  ASSAY_TRY(field[claim ? "claim" : "pod"].Read(owner.uid));
  ASSAY_TRY(field["container"].Read(owner.container));
  ASSAY_TRY(field["namespace"].Read(grant.in_namespace));
  ASSAY_TRY(field["name"].Read(grant.name));
  ASSAY_TRY(field["cpus"].Read(grant.cpus));
  ASSAY_TRY(field["required"].Require());
  ASSAY_TRY(field["required"].Read(grant.required));
  ASSAY_TRY(field["bindMemory"].Read(grant.bind_memory));
  ASSAY_TRY(field["byThread"].Read(grant.by_thread));
  if (owner.uid.empty() || owner.is_claim() != claim || grant.cpus.empty()) return field.Reject("is incomplete");
  if (!ledger.cores.emplace(std::move(owner), std::move(grant)).second) return field.Reject("repeats an owner");
  return {};
}

bool Disjoint(const Ledger& ledger) {
  CpuSet all;
  CpuSet others;
  std::string_view uid;
  for (const auto& [owner, grant] : ledger.cores) {
    if (owner.uid != uid) others = all;
    uid = owner.uid;
    if (grant.cpus.Intersects(others)) return false;
    all |= grant.cpus;
  }
  return true;
}

// A boot ends every container, and the machine may have other CPUs.
Result<Ledger> ForThisBoot(const Result<std::string>& text, std::string_view path, const std::string& boot_id) {
  if (!text && !text.error().not_found()) return Failure(text.error());
  if (text) {
    auto ledger = ParseLedger(*text, path);
    if (!ledger || ledger->boot_id == boot_id) return ledger;
  }
  return Ledger{.boot_id = boot_id};
}

}  // namespace

Value ToValue(const Owner& owner, const CoreGrant& grant) {
  Value value;
  value.At(owner.is_claim() ? "claim" : "pod") = owner.uid;
  if (!owner.is_claim()) value.At("container") = owner.container;
  value.At("namespace") = grant.in_namespace;
  value.At("name") = grant.name;
  value.At("cpus") = grant.cpus.ToString();
  value.At("required") = grant.required;
  value.At("bindMemory") = grant.bind_memory;
  if (grant.by_thread) value.At("byThread") = true;
  return value;
}

std::string FormatLedger(const Ledger& ledger) {
  Value cores = Value::List();
  for (const auto& [owner, grant] : ledger.cores) cores.Append(ToValue(owner, grant));
  Value document = Value::Map({{"version", kVersion}, {"bootId", ledger.boot_id}, {"confined", ledger.confined}});
  document.At("cores") = std::move(cores);
  for (const auto& [uid, claim] : ledger.claims) document.At("claims").Append(ToValue(uid, claim));
  return ToJson(document) + "\n";
}

Result<Ledger> ParseLedger(std::string_view text, std::string_view origin) {
  ASSAY_ASSIGN(const Value document, ParseJson(text, origin, kLimits));
  const Field field(document, std::string(origin));
  if (document["version"].integer() != kVersion) {
    return Invalid("{}: has version {}, and this release reads only {}", origin, Quoted(document["version"].text()),
                   kVersion);
  }
  Ledger ledger;
  ASSAY_TRY(field["bootId"].Require());
  ASSAY_TRY(field["bootId"].Read(ledger.boot_id));
  ASSAY_TRY(field["confined"].Read(ledger.confined));
  ASSAY_TRY(field["cores"].Require());
  ASSAY_ASSIGN(const auto grants, field["cores"].Items());
  for (const Field& grant : grants) ASSAY_TRY(ReadGrant(grant, ledger));
  if (!Disjoint(ledger)) return Invalid("{}: gives a CPU to two holders", origin);
  ASSAY_ASSIGN(const auto claims, field["claims"].Items());
  for (const Field& claim : claims) ASSAY_TRY(ReadClaimGrant(claim, ledger.claims));
  return ledger;
}

void RecoverClaim(const std::string& uid, const ClaimGrant& claim, Ledger& ledger) {
  const CpuSet cpus = claim.Cpus();
  const auto conflicts = [&](const auto& entry) {
    return entry.first.uid != uid && entry.second.cpus.Intersects(cpus);
  };
  if (std::ranges::any_of(ledger.cores, conflicts) || RepeatsADevice(ledger.claims, uid, claim)) return;
  if (ledger.claims.emplace(uid, claim).second && !cpus.empty()) {
    ledger.cores[{uid, ""}] = {claim.in_namespace, claim.name, cpus, true};
  }
}

std::string BootId(const HostFs& host) { return host.Attribute("/proc/sys/kernel/random/boot_id").value_or(""); }

Result<Ledger> ReadLedger(const HostFs& host) {
  const std::string path = fmt::format("{}/{}", kStateDirectory, kLedgerName);
  return ForThisBoot(host.Read(path, kLimits.bytes), path, BootId(host));
}

RecoveredLedger RecoverLedger(const std::string& path, const std::string& boot_id) {
  auto ledger = ForThisBoot(ReadFile(path, kLimits.bytes), path, boot_id);
  if (ledger) return {*std::move(ledger)};
  const std::string aside = path + ".unusable";
  const bool moved = std::rename(path.c_str(), aside.c_str()) == 0;
  // There was a ledger, so containers may have been restricted.
  return {{.boot_id = boot_id, .confined = true},
          fmt::format("{}; {}, and the grants are rebuilt from the running containers", ledger.error().message,
                      moved ? "it is kept as " + aside : "it will be overwritten")};
}

}  // namespace assay
