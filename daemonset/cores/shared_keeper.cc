#include "daemonset/cores/shared_keeper.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/log.h"
#include "daemonset/cores/claim_files.h"
#include "daemonset/cores/core_metrics.h"
#include "daemonset/host_directory.h"

namespace assay::daemon {

SharedKeeper::SharedKeeper(HostFs host, metrics::Registry& registry, std::function<void(const CoreNotice&)> on_notice)
    : host_(std::move(host)),
      registry_(registry),
      on_notice_(std::move(on_notice)),
      keeper_([this](const Ledger& ledger) { return Save(ledger); }) {}

Status SharedKeeper::Save(const Ledger& ledger) {
  if (!directory_lock_) return Unavailable("the ledger is not open");
  Status saved = ReplaceFile(ledger_path_, FormatLedger(ledger));
  // A mark that stayed would release the claim after it had been prepared anew.
  if (saved && has_release_marks_) saved = RemoveReleaseMarks(host_);
  if (saved) has_release_marks_ = false;
  if (!saved) registry_.Add(kLedgerFailures, {{"operation", "write"}});
  return saved;
}

Status SharedKeeper::Open() {
  const Visit visit(*this);
  if (directory_lock_) return {};
  ASSAY_ASSIGN(const std::string directory, MakeOnHost(host_, kStateDirectory));
  Descriptor lock(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock) return SystemFailure(kStateDirectory, errno);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return Fail(Error::Kind::kConflict, "another assayd holds {}; set cores.enabled in only one", kStateDirectory);
  }
  directory_lock_ = std::move(lock);
  ledger_path_ = fmt::format("{}/{}", directory, kLedgerName);
  RecoveredLedger recovered = RecoverLedger(ledger_path_, BootId(host_));
  if (!recovered.problem.empty()) LogWarning("{}", recovered.problem);
  registry_.Add(kLedgerFailures, {{"operation", "read"}}, recovered.problem.empty() ? 0 : 1);
  registry_.Add(kLedgerFailures, {{"operation", "write"}}, 0);
  for (const std::string& uid : ClaimsMarkedReleased(host_)) {
    recovered.ledger.claims.erase(uid);
    recovered.ledger.cores.erase({uid, ""});
    has_release_marks_ = true;
  }
  const size_t claims = recovered.ledger.claims.size();
  RecoverClaims(host_, recovered.ledger);
  // A failure leaves them in the CDI files and the marks, and the next change saves them.
  if (has_release_marks_ || recovered.ledger.claims.size() > claims) std::ignore = Save(recovered.ledger);
  keeper_.Restore(std::move(recovered.ledger));
  return {};
}

// The kubelet never asks again after a success, so a release that a restart forgot would be held until a reboot.
Status SharedKeeper::UnprepareClaim(const std::string& uid) {
  const Visit visit(*this);
  Status saved = keeper_.UnprepareClaim(uid);
  if (saved || !directory_lock_) return saved;
  has_release_marks_ = true;
  return MarkReleased(host_, uid) ? Status() : saved;
}

Status SharedKeeper::Flush() {
  const Visit visit(*this);
  ASSAY_TRY(keeper_.Flush());
  return has_release_marks_ ? Save(keeper_.reservations().ledger()) : Status();
}

bool SharedKeeper::Await(const std::function<bool(const CoreKeeper&)>& condition, Milliseconds patience) const {
  std::unique_lock lock(mutex_);
  return condition_.wait_for(lock, patience, [&] { return condition(keeper_); });
}

SharedKeeper::Visit::~Visit() {
  const std::vector<CoreNotice> notices = shared_.keeper_.TakeNotices();
  lock_.unlock();
  shared_.condition_.notify_all();
  shared_.updated_.Raise();
  for (const CoreNotice& notice : notices) shared_.on_notice_(notice);
}

}  // namespace assay::daemon
