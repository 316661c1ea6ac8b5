#include "agent/nri/cpuset_reconciler.h"

#include "agent/nri/core_metrics.h"
#include "lib/base/log.h"

namespace assay::agent {
namespace {

std::optional<CpuSet> ReadCpus(const HostFs& host, const std::string& path) {
  auto cpus = host.Read(path, 64 * kKiB).and_then([](const std::string& text) { return CpuSet::Parse(text); });
  return cpus ? std::optional(*std::move(cpus)) : std::nullopt;
}

constexpr Milliseconds kCriTimeout = std::chrono::seconds(10);

CoreSummary SummaryOf(const CpusetManager& manager) {
  const NodeAllocator& allocator = manager.allocator();
  CoreSummary summary{.claimed = allocator.policy().layout.CoresIn(allocator.claimed())};
  if (!manager.api_pods()) return summary;
  summary.requested = 0;
  for (const auto& [uid, pod] : *manager.api_pods()) {
    if (!pod.finished) *summary.requested += pod.request.RequiredCores();
  }
  if (manager.synchronized()) summary.report = manager.Report();
  return summary;
}

}  // namespace

std::string CgroupDirectory(std::string_view cgroups_path) {
  const std::vector<std::string_view> parts = Split(cgroups_path, ':');
  if (parts.size() != 3 || !parts[0].ends_with(".slice")) return fmt::format("/{}", Trim(cgroups_path, "/"));
  // The slice a-b.slice lies in a.slice, and -.slice is the root.
  const std::string_view slice = parts[0];
  std::string directory;
  if (slice != "-.slice") {
    for (size_t dash = slice.find('-'); dash != std::string_view::npos; dash = slice.find('-', dash + 1)) {
      directory += fmt::format("/{}.slice", slice.substr(0, dash));
    }
    directory += fmt::format("/{}", slice);
  }
  return fmt::format("{}/{}-{}.scope", directory, parts[1], parts[2]);
}

std::optional<CgroupCpus> ReadCgroupCpus(const HostFs& host, std::string_view cgroups_path) {
  if (cgroups_path.empty()) return std::nullopt;
  const std::string directory = CgroupDirectory(cgroups_path);
  for (const auto& [root, name] : {std::pair("/sys/fs/cgroup", "cpuset.cpus.effective"),
                                   std::pair("/sys/fs/cgroup/cpuset", "cpuset.effective_cpus")}) {
    auto effective = ReadCpus(host, fmt::format("{}{}/{}", root, directory, name));
    if (!effective) continue;
    return CgroupCpus{ReadCpus(host, fmt::format("{}{}/cpuset.cpus", root, directory)).value_or(CpuSet()),
                      *std::move(effective)};
  }
  return std::nullopt;
}

CpusetReconciler::CpusetReconciler(HostFs host, AllocationStore& store, metrics::Registry& registry,
                                   std::function<void()> on_summary, ReconcileIntervals intervals)
    : host_(std::move(host)),
      store_(store),
      registry_(registry),
      on_summary_(std::move(on_summary)),
      intervals_(intervals) {
  AddTask("check", SteadyClock::now() + intervals_.drift_check, &CpusetReconciler::CheckPeriodically);
}

void CpusetReconciler::AddTask(const std::string& name, SteadyClock::time_point due, void (CpusetReconciler::*task)()) {
  queue_.AddAt(name, due, [this, task](const Wakeup&) {
    (this->*task)();
    return WorkQueue::Outcome::kDone;
  });
}

void CpusetReconciler::Enqueue() {
  AddTask("summary", SteadyClock::now(), &CpusetReconciler::Summarize);
  AddTask("move", SteadyClock::now(), &CpusetReconciler::MoveNext);
}

void CpusetReconciler::SetCriSocket(const std::string& socket) {
  const MutexLock lock(mutex_);
  if (socket != cri_socket_) Enqueue();
  cri_socket_ = socket;
}

CoreSummary CpusetReconciler::summary() const {
  const MutexLock lock(mutex_);
  return summary_;
}

Status CpusetReconciler::Move(const CpusetMove& move, const std::string& socket) {
  if (!cri_) {
    if (socket.empty()) return Unavailable("no CRI socket was found; set runtimes.socket");
    ASSAY_ASSIGN(std::string local, host_.LocalPath(socket));
    cri_.emplace(std::move(local), kCriTimeout);
  }
  return cri_->UpdateCpuset(move.container_id, move.to.cpus, move.to.memory_nodes);
}

// Each move changes the store, which queues the next.
void CpusetReconciler::MoveNext() {
  if (SteadyClock::now() < next_round_) {
    AddTask("move", next_round_, &CpusetReconciler::MoveNext);
    return;
  }
  if (round_.empty()) {
    round_ = store_.Read([](const CpusetManager& manager) { return manager.Misplaced(); });
    registry_.Set(kMisplacedContainers, {}, static_cast<double>(round_.size()));
  }
  if (round_.empty()) {
    backoff_.Reset();
    logged_error_.reset();
    return;
  }
  std::string socket;
  {
    const MutexLock lock(mutex_);
    if (!cri_socket_) {
      round_.clear();
      return;
    }
    socket = *cri_socket_;
  }
  const auto move = store_.Update([this](CpusetManager& manager) { return manager.BeginMove(round_.back()); });
  round_.pop_back();
  if (move) {
    const Status moved = Move(*move, socket);
    store_.Update([&](CpusetManager& manager) { manager.EndMove(*move, moved.has_value()); });
    if (!moved) round_error_ = moved.error();
  }
  if (!round_.empty()) return;
  cri_.reset();
  if (!round_error_) return;
  if (round_error_ != logged_error_) LogWarning("cannot change a container's cpuset: {}", round_error_->message);
  logged_error_ = round_error_;
  round_error_.reset();
  next_round_ = SteadyClock::now() + backoff_.Next();
}

void CpusetReconciler::CheckPeriodically() {
  const Status saved = store_.Flush();
  if (!saved) LogWarning("the ledger is behind: {}", saved.error().message);
  for (const auto& expected : store_.Update([](CpusetManager& manager) { return manager.TakeExpectations(); })) {
    const auto found = ReadCgroupCpus(host_, expected.cgroup);
    if (!found) continue;
    // A partition keeps its CPUs whatever is configured, but only for as long as it stands.
    if (found->effective == expected.cpus && (found->configured.empty() || found->configured == expected.cpus))
      continue;
    // A cgroup that sets no CPUs has its parent's.
    const bool set_right =
        found->configured == expected.cpus || (found->configured.empty() && expected.cpus.Contains(found->effective));
    const CpuSet& cpus = found->effective == expected.cpus ? found->configured : found->effective;
    store_.Update([&](CpusetManager& manager) { manager.Drifted(expected, cpus, set_right); });
  }
  store_.Update([](CpusetManager& manager) { manager.RetryUnpinned(); });
  AddTask("check", SteadyClock::now() + intervals_.drift_check, &CpusetReconciler::CheckPeriodically);
}

void CpusetReconciler::Summarize() {
  if (SteadyClock::now() < next_summary_) {
    AddTask("summary", next_summary_, &CpusetReconciler::Summarize);
    return;
  }
  const size_t unpinned = store_.Read([](const CpusetManager& manager) { return manager.Unpinned().size(); });
  registry_.Set(kUnpinnedContainers, {}, static_cast<double>(unpinned));
  CoreSummary summary = store_.Read(SummaryOf);
  summary.ledger_open = store_.is_open();
  if (const Status writable = store_.CheckWritable(SteadyClock::now()); !writable)
    summary.ledger_error = writable.error();
  {
    const MutexLock lock(mutex_);
    if (summary == summary_) return;
    if (summary_.report) next_summary_ = SteadyClock::now() + intervals_.summary;
    summary_ = std::move(summary);
  }
  on_summary_();
}

}  // namespace assay::agent
