#include "agent/dra/claim_preparer.h"

#include <algorithm>

#include "agent/dra/cdi_files.h"

namespace assay::agent {

ClaimGrants ClaimPreparer::PreparedClaims() const {
  return store_.Read([](const CpusetManager& manager) { return manager.allocator().ledger().claims; });
}

void ClaimPreparer::UpdateHardwarePaths() {
  for (const auto& [uid, claim] : PreparedClaims()) {
    for (const DeviceGrant& grant : claim.devices) {
      const Device* device = FindDevice(*catalog_, grant.device);
      if (device == nullptr || device->hardware_paths == grant.hardware_paths) continue;
      store_.Update([&](CpusetManager& manager) { manager.RelocateDevice(grant.device, device->hardware_paths); });
    }
  }
}

// Even a write that fails changes the directory, which would call for the next at once.
Status ClaimPreparer::Rewrite(const std::string& uid, const ClaimGrant& claim,
                              const std::vector<ContainerEdits>& edits) {
  const auto failed = failed_writes_.find(uid);
  if (failed != failed_writes_.end() && !IsDue(failed->second.second)) return Failure(failed->second.first);
  Status written = WriteCdiFile(host_, uid, claim, edits);
  if (written) {
    failed_writes_.erase(uid);
  } else {
    failed_writes_[uid] = {written.error(), After(std::chrono::seconds(1))};
    // What is there may name a node that is now another device's.
    std::ignore = RemoveCdiFile(host_, uid);
  }
  return written;
}

// The first release prepared NVIDIA's GPUs without uvm or libraries, and such a claim goes on as it was. One that has
// had them waits for them, since its container would start without CUDA.
Result<ContainerEdits> ClaimPreparer::HeldEditsFor(const std::string& uid, const ClaimGrant& claim,
                                                   const DeviceGrant& grant) {
  if (undescribed_.contains(grant.device) && FindHeldDevice(*catalog_, grant.device) == nullptr) {
    if (auto kept = ReadCdiDevice(host_, uid, CdiDeviceName(uid, grant))) return kept;
  }
  Result<ContainerEdits> edits = EditsFor(host_, *catalog_, uid, claim, grant);
  if (edits) seen_whole_[uid].insert(grant.device);
  if (seen_whole_[uid].contains(grant.device)) return edits;
  return EditsFor(host_, *catalog_, uid, claim, grant, MissingDriverFiles::kLeaveOut);
}

StringMap ClaimPreparer::Sync(SharedCatalog catalog, Status cdi_support, const StringSet& undescribed) {
  const MutexLock lock(mutex_);
  // A declaration that has been corrected shows only in the next catalog.
  if (catalog != catalog_) undescribed_.clear();
  undescribed_.insert(undescribed.begin(), undescribed.end());
  catalog_ = std::move(catalog);
  cdi_support_ = std::move(cdi_support);
  UpdateHardwarePaths();
  const ClaimGrants held = PreparedClaims();
  for (const std::string& uid : ClaimsWithCdiFiles(host_)) {
    // Nothing names its devices any more, so one that stays does no harm.
    if (!held.contains(uid)) std::ignore = RemoveCdiFile(host_, uid);
  }
  StringMap faults;
  for (const auto& [uid, claim] : held) {
    std::vector<ContainerEdits> edits;
    for (const DeviceGrant& grant : claim.devices) {
      auto found = HeldEditsFor(uid, claim, grant);
      if (found) {
        edits.push_back(*std::move(found));
      } else {
        faults.emplace(grant.device, found.error().message);
      }
    }
    const Status written = Rewrite(uid, claim, edits);
    if (written) continue;
    for (const DeviceGrant& grant : claim.devices) faults.emplace(grant.device, written.error().message);
  }
  return faults;
}

// A claim that is `held` keeps a device that is no longer offered.
Status ClaimPreparer::AddHardwareFacts(bool held, ClaimGrant& requested) const {
  for (DeviceGrant& grant : requested.devices) {
    const Device* device = FindDevice(*catalog_, grant.device);
    if (device == nullptr && !held && NameWithoutShare(grant.device) != grant.device) {
      return Invalid("device {} is no longer offered: it is gone, or devices.share was lowered", grant.device);
    }
    if (device == nullptr) continue;
    if (!held && device->withheld) {
      return Invalid("device {} is no longer offered: {}", grant.device, *device->withheld);
    }
    grant.hardware_paths = device->hardware_paths;
    grant.numa_node = device->numa_node;
  }
  return {};
}

Result<std::vector<ContainerEdits>> ClaimPreparer::EditsOf(const std::string& uid, const ClaimGrant& claim, bool held) {
  std::vector<ContainerEdits> edits;
  for (const DeviceGrant& grant : claim.devices) {
    ASSAY_ASSIGN(edits.emplace_back(),
                 held ? HeldEditsFor(uid, claim, grant) : EditsFor(host_, *catalog_, uid, claim, grant));
  }
  return edits;
}

Result<std::vector<PreparedDevice>> ClaimPreparer::Prepare(const std::string& uid, ClaimAllocation allocation) {
  ClaimGrant& requested = allocation.requested;
  std::vector<PreparedDevice> prepared;
  if (requested.devices.empty()) return prepared;
  if (!IsClaimUid(uid)) return Invalid("its UID {} is malformed", Quoted(uid));
  const MutexLock lock(mutex_);
  if (!catalog_) return Unavailable("assay has yet to read its Node from the API server, or to probe its devices");
  ASSAY_TRY(cdi_support_);
  const ClaimGrants before = PreparedClaims();
  const auto earlier = before.find(uid);
  const bool held = earlier != before.end() && SameAllocation(earlier->second, requested);
  ASSAY_TRY(AddHardwareFacts(held, requested));

  // Whatever can be refused is, before anything is granted.
  ASSAY_ASSIGN(const std::vector<ContainerEdits> trial, EditsOf(uid, requested, held));
  for (size_t i = 0; i < trial.size(); ++i) {
    const DeviceGrant& grant = requested.devices[i];
    prepared.push_back({grant.request, grant.device, allocation.share_ids[i], {CdiId(trial[i])}});
  }
  ASSAY_TRY(store_.Update([&](CpusetManager& manager) { return manager.PrepareClaim(uid, requested); }));
  const ClaimGrant granted = PreparedClaims().at(uid);
  const Status written = EditsOf(uid, granted, true).and_then([&](const std::vector<ContainerEdits>& edits) {
    return WriteCdiFile(host_, uid, granted, edits);
  });
  if (written) return prepared;
  if (earlier == before.end() && RemoveCdiFile(host_, uid)) {
    seen_whole_.erase(uid);
    // The kubelet unprepares a claim that has failed, too.
    std::ignore = store_.UnprepareClaim(uid);
  }
  return Failure(written.error());
}

Status ClaimPreparer::Release(const std::string& uid) {
  if (!IsClaimUid(uid)) return {};
  failed_writes_.erase(uid);
  seen_whole_.erase(uid);
  ASSAY_TRY(RemoveCdiFile(host_, uid));
  return store_.UnprepareClaim(uid);
}

Status ClaimPreparer::Unprepare(const std::string& uid) {
  const MutexLock lock(mutex_);
  return Release(uid);
}

std::vector<std::string> ClaimPreparer::UnprepareFound(const std::function<std::vector<std::string>()>& find) {
  const MutexLock lock(mutex_);
  std::vector<std::string> released;
  for (const std::string& uid : find()) {
    if (Release(uid)) released.push_back(uid);
  }
  return released;
}

}  // namespace assay::agent
