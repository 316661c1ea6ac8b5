#include "agent/isolation/record_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "allocator/state/ledger.h"

namespace assay::agent {

bool HostRecordFile::Exists() const { return host_.Exists(fmt::format("{}/{}", kStateDirectory, kHostRecordName)); }

Result<std::string> HostRecordFile::Lock() {
  ASSAY_ASSIGN(const std::string directory, host_.LocalPath(kStateDirectory));
  // The directory may have been removed and made again.
  if (struct stat held{}; !lock_ || fstat(lock_.get(), &held) != 0 || held.st_nlink == 0) {
    const std::string path = directory + "/isolation.lock";
    Descriptor lock(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (!lock) return SystemFailure(path, errno);
    if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      return Fail(Error::Kind::kConflict, "another process holds {}/isolation.lock", kStateDirectory);
    }
    lock_ = std::move(lock);
  }
  return fmt::format("{}/{}", directory, kHostRecordName);
}

Result<HostRecord> HostRecordFile::Load() {
  if (Exists()) ASSAY_TRY(Lock());
  return ReadHostRecord(host_);
}

Status HostRecordFile::SetAside() {
  ASSAY_ASSIGN(const std::string path, Lock());
  return std::rename(path.c_str(), (path + ".unusable").c_str()) == 0 ? Status() : SystemFailure(path, errno);
}

Status HostRecordFile::Save(const HostRecord& record) {
  if (record.empty() && !Exists()) return {};
  ASSAY_ASSIGN(const std::string path, Lock());
  if (!record.empty()) return ReplaceFile(path, FormatHostRecord(record));
  return unlink(path.c_str()) == 0 ? Status() : SystemFailure(path, errno);
}

}  // namespace assay::agent
