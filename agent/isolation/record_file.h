#pragma once

#include "allocator/isolation/host_record.h"
#include "lib/base/file.h"
#include "lib/base/host_fs.h"

namespace assay::agent {

// The HostRecord on the host's disk. Whoever reads or writes one holds a lock until this object goes, which keeps the
// daemon and `assay undo-isolation` apart. That is not the ledger's lock, which an older daemon holds after a rollback.
class HostRecordFile {
 public:
  explicit HostRecordFile(HostFs host) : host_(std::move(host)) {}

  // With no file, it gives an empty record and touches nothing. kConflict means that another process has the lock, and
  // kInvalid that the file cannot be used.
  Result<HostRecord> Load();
  // Renames the file to PATH.unusable.
  Status SetAside();
  // An empty record removes the file.
  Status Save(const HostRecord& record);
  bool Exists() const;

 private:
  // Gives this process's path to the file.
  Result<std::string> Lock();

  const HostFs host_;
  Descriptor lock_;
};

}  // namespace assay::agent
