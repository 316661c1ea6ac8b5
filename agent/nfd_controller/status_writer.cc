#include "agent/nfd_controller/status_writer.h"

#include <algorithm>

#include "agent/deadline.h"
#include "agent/nfd_controller/controller_metrics.h"
#include "agent/plan/nfd_master.h"

namespace assay::agent {
namespace {

// A write carries every member. With a pause in proportion, a group costs the API server as many bytes a second in a
// large cluster as in a small one, however fast nodes come and go.
constexpr Milliseconds kPausePerMember(2);
constexpr std::chrono::minutes kFirstContestedPause(1);
constexpr int kMostDoublingsOfPause = 6;
constexpr std::chrono::hours kOverwritesForgottenAfter(3);
// A master that starts later shows itself by its first write.
constexpr std::chrono::minutes kNoMasterLifetime(5);
constexpr std::chrono::seconds kMasterLifetime(1);

std::string DigestOfVerdict(const GroupVerdict& verdict) {
  return DigestOfMembers(verdict.members) + DigestOfMembers(verdict.undecided);
}

}  // namespace

StatusWriter::StatusWriter(kube::Client& client, metrics::Registry& registry) : client_(client), registry_(registry) {
  registry_.Add(kGroupStatusWrites, {}, 0);
}

Result<StatusWriter::Outcome> StatusWriter::Write(const FeatureGroup& group, const GroupVerdict& verdict,
                                                  StatusHistory& history) {
  if (DigestOfMembers(verdict.members) == group.status_digest) return Outcome::kCurrent;
  const std::string verdict_digest = DigestOfVerdict(verdict);
  if (history.settled == verdict_digest + group.status_digest) return Outcome::kCurrent;

  const kube::Collection collection = NodeFeatureGroups().InNamespace(group.in_namespace);
  ASSAY_ASSIGN(GroupWithStatus stored, client_.Get(collection, group.name, ParseGroupWithStatus));
  if (!stored.HasSameSpec(group)) return Fail(Error::Kind::kConflict, "its spec has changed");
  StringSet members = verdict.members;
  std::ranges::set_intersection(stored.members, verdict.undecided, std::inserter(members, members.end()));
  const std::string digest = DigestOfMembers(members);
  const Milliseconds pause = static_cast<int64_t>(std::max(members.size(), stored.members.size())) * kPausePerMember;
  history.not_before = *After(pause);
  if (members != stored.members) {
    if (YieldsToOtherWriter(stored, history)) return Outcome::kContested;
    ASSAY_ASSIGN(const bool has_master, HasNfdMaster(group.in_namespace));
    if (has_master) return Outcome::kLeftToNfd;
    stored.members = std::move(members);
    ASSAY_TRY(WriteGroupStatus(client_, stored));
    registry_.Add(kGroupStatusWrites);
    history.written = digest;
  }
  history.settled = verdict_digest + digest;
  return Outcome::kCurrent;
}

// One edit is undone at once. More mean a program that HasNfdMaster cannot see, and each doubles the pause.
bool StatusWriter::YieldsToOtherWriter(const GroupWithStatus& stored, StatusHistory& history) {
  if (history.written.empty() || history.written == stored.status_digest) return false;
  history.written.clear();
  masters_.erase(stored.in_namespace);
  const auto now = SteadyClock::now();
  if (now - history.last_overwrite > kOverwritesForgottenAfter) history.overwrites = 0;
  history.last_overwrite = now;
  ++history.overwrites;
  if (history.overwrites == 1) return false;
  const auto doublings = static_cast<unsigned>(std::min(history.overwrites - 2, kMostDoublingsOfPause));
  history.not_before = now + kFirstContestedPause * (1U << doublings);
  return true;
}

Result<bool> StatusWriter::HasNfdMaster(const std::string& in_namespace) {
  std::erase_if(masters_, [](const auto& entry) { return IsDue(entry.second.expires); });
  if (const auto known = masters_.find(in_namespace); known != masters_.end()) return known->second.found;
  ASSAY_ASSIGN(const bool found, HasNfdMasterOfGroups(client_, in_namespace));
  masters_[in_namespace] = {found, *After(found ? kMasterLifetime : kNoMasterLifetime)};
  return found;
}

}  // namespace assay::agent
