#pragma once

#include <string>
#include <vector>

#include "agent/dra/container_edits.h"
#include "allocator/state/ledger.h"

// One CDI file for each prepared claim. It is written after the ledger and removed before it, and holds a copy of the
// claim's entry, from which a lost ledger is rebuilt.
namespace assay::agent {

// What the kubelet passes to the runtime.
std::string CdiId(const ContainerEdits& edits);

// Atomic, and does nothing if the file is so already. With no edits, there is no file.
Status WriteCdiFile(const HostFs& host, const std::string& uid, const ClaimGrant& claim,
                    const std::vector<ContainerEdits>& edits);
// The CDI device of that name, as the claim's file has it now.
Result<ContainerEdits> ReadCdiDevice(const HostFs& host, std::string_view uid, std::string_view name);
// A missing one is no error.
Status RemoveCdiFile(const HostFs& host, std::string_view uid);
std::vector<std::string> ClaimsWithCdiFiles(const HostFs& host);

// Adds the claims of the ledger's boot that it lacks, as far as they agree with it.
void RecoverClaims(const HostFs& host, Ledger& ledger);

// An empty file marks each claim that was unprepared while the ledger could not be written. The directory is in
// memory, so a full disk leaves room there, and it lasts until a reboot, as a ledger does.
Status MarkReleased(const HostFs& host, std::string_view uid);
std::vector<std::string> ClaimsMarkedReleased(const HostFs& host);
Status RemoveReleaseMarks(const HostFs& host);

// Another file there says that containers are being kept off reserved cores. If the ledger is lost and the holders
// end, nothing else distinguishes those cpusets from another plugin's.
Status SetConfinementMark(const HostFs& host, bool confining);
bool HasConfinementMark(const HostFs& host);

}  // namespace assay::agent
