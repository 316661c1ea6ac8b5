#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/deadline.h"
#include "agent/dra/claim_allocation.h"
#include "agent/dra/container_edits.h"
#include "agent/nri/allocation_store.h"
#include "agent/plan/device_offer.h"

namespace assay::agent {

// What the kubelet is told of one device of a claim.
struct PreparedDevice {
  std::string request;
  std::string device;
  std::string share_id;
  std::vector<std::string> cdi_ids;
};

// Keeps the ledger's claims and their CDI files in step. For any thread, once the store is open.
class ClaimPreparer {
 public:
  ClaimPreparer(HostFs host, AllocationStore& store) : host_(std::move(host)), store_(store) {}

  // Makes each claim's file follow its devices, and removes those of no claim. A device that is not there drops out of
  // the file, since its old node may now be another's. Gives those devices, each with the reason.
  // An error in `cdi_support` fails every prepare. `undescribed` names held devices that the catalog may lack only
  // because their declaration is invalid; their entries stay as they are.
  StringMap Sync(SharedCatalog catalog, Status cdi_support, const StringSet& undescribed = {});

  // A repetition gives the same answer. After an error, a claim that had nothing has nothing.
  Result<std::vector<PreparedDevice>> Prepare(const std::string& uid, ClaimAllocation allocation);
  // An unknown claim is no error.
  Status Unprepare(const std::string& uid);
  // Unprepares the claims that `find` names, and gives those for which that has worked. No claim is prepared between
  // the two, since one that was would lose its devices to a finding that is out of date.
  std::vector<std::string> UnprepareFound(const std::function<std::vector<std::string>()>& find);

 private:
  Status Release(const std::string& uid) ASSAY_REQUIRES(mutex_);
  void UpdateHardwarePaths() ASSAY_REQUIRES(mutex_);
  Status Rewrite(const std::string& uid, const ClaimGrant& claim, const std::vector<ContainerEdits>& edits)
      ASSAY_REQUIRES(mutex_);
  Status AddHardwareFacts(bool held, ClaimGrant& requested) const ASSAY_REQUIRES(mutex_);
  Result<ContainerEdits> HeldEditsFor(const std::string& uid, const ClaimGrant& claim, const DeviceGrant& grant)
      ASSAY_REQUIRES(mutex_);
  Result<std::vector<ContainerEdits>> EditsOf(const std::string& uid, const ClaimGrant& claim, bool held)
      ASSAY_REQUIRES(mutex_);
  ClaimGrants PreparedClaims() const;

  const HostFs host_;
  AllocationStore& store_;
  Mutex mutex_;
  // Null until the devices have been probed with the settings of the Node's pool.
  SharedCatalog catalog_ ASSAY_GUARDED_BY(mutex_);
  Status cdi_support_ ASSAY_GUARDED_BY(mutex_);
  StringSet undescribed_ ASSAY_GUARDED_BY(mutex_);
  // By claim, the devices that have been seen with all their driver's files.
  std::map<std::string, StringSet> seen_whole_ ASSAY_GUARDED_BY(mutex_);
  // By claim, with the time before which it is not tried again.
  std::map<std::string, std::pair<Error, Deadline>> failed_writes_ ASSAY_GUARDED_BY(mutex_);
};

}  // namespace assay::agent
