#include "allocator/isolation/host_plan.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <ranges>

namespace assay {
namespace {

using WriteKind = HostWrite::Kind;

constexpr std::string_view kMemberState = "member";
constexpr std::string_view kCfsRoot = "/sys/fs/cgroup/cpu";

// "/a/b" gives "/a" and "/a/b".
std::vector<std::string> CgroupsDownTo(std::string_view cgroup) {
  std::vector<std::string> cgroups;
  for (; cgroup.size() > 1; cgroup = DirName(cgroup)) cgroups.emplace(cgroups.begin(), cgroup);
  return cgroups;
}

// The systemd driver writes the UID's dashes as underscores.
bool IsCgroupOfPod(std::string_view cgroup, const PodName& pod) {
  std::string name(BaseName(cgroup));
  std::ranges::replace(name, '_', '-');
  return name.find("pod" + pod.uid) != std::string::npos;
}

CpuSet CpusInList(std::string_view list) { return CpuSet::Parse(list).value_or(CpuSet()); }

// What the kernel gives a new interrupt: the default's CPUs, and of those its NUMA node's if there are any.
std::string InheritedAffinity(const CpuSet& by_default, const CpuSet& local) {
  return (by_default.Intersects(local) ? by_default & local : by_default).ToString();
}

// One run of PlanHost.
class HostPlanner {
 public:
  HostPlanner(const HostRecord& record, const KernelFiles& kernel) : kernel_(kernel), plan_{.record = record} {}

  HostPlan Plan(const std::vector<IsolatedContainer>& holders, bool may_change) {
    std::vector<IsolatedContainer>& present = plan_.record.holders;
    present.clear();
    for (const IsolatedContainer& holder : holders) {
      if (!kernel_.Exists(std::string(kCgroupRoot) + holder.cgroup) &&
          !kernel_.Exists(std::string(kCfsRoot) + holder.cgroup)) {
        continue;
      }
      present.push_back(holder);
      if (!may_change) present.back().level = IsolationLevel::kContainers;
    }
    if (!present.empty() || !plan_.record.empty()) {
      boot_isolated_ = kernel_.ReadCpus("/sys/devices/system/cpu/isolated").value_or(CpuSet());
      PlanPartitions();
      for (const IsolatedContainer& holder : present) PlanCpuLimits(holder, may_change);
      PlanInterrupts();
      RestoreOtherValues();
    }
    return std::move(plan_);
  }

 private:
  // Gives a file's wanted value from its original.
  using Derive = std::function<std::string(const std::string& original)>;

  struct ValueChange {
    WriteKind kind = WriteKind::kCpuLimit;
    std::string path;
    Derive derive;
    std::string holder;
    // Stands in where the record has no entry.
    std::optional<SavedValue> assumed;
  };

  void PlanPartitions() {
    std::map<std::string, CpuSet, std::less<>> wanted_lists;
    for (const IsolatedContainer& holder : plan_.record.holders) {
      if (holder.level == IsolationLevel::kContainers) continue;
      // CPUs that were isolated at boot may be in no other sort of partition.
      const bool unbalanced = holder.level == IsolationLevel::kIsolated || holder.cpus.Intersects(boot_isolated_);
      plan_.partitions[holder.cgroup] = unbalanced ? "isolated" : "root";
      for (const std::string& cgroup : CgroupsDownTo(holder.cgroup)) wanted_lists[cgroup] |= holder.cpus;
      AdoptPartition(holder);
      AdoptStaleLists(holder);
    }
    const StringSet standing = DissolvePartitions(wanted_lists);
    ShrinkExclusiveLists(wanted_lists);
    for (const IsolatedContainer& holder : plan_.record.holders) {
      if (holder.level != IsolationLevel::kContainers) MakePartition(holder, standing.contains(holder.cgroup));
    }
  }

  // A holder's partition that the record lacks is from a record that was lost.
  void AdoptPartition(const IsolatedContainer& holder) {
    if (plan_.record.partitions.contains(holder.cgroup)) return;
    const auto state = kernel_.Read(CgroupFile(holder.cgroup, kPartitionFile));
    if (!state || *state == kMemberState) return;
    plan_.record.partitions.insert(holder.cgroup);
    for (const std::string& cgroup : CgroupsDownTo(holder.cgroup)) plan_.record.exclusive_cpus[cgroup] |= holder.cpus;
  }

  // A lost record can also leave a holder's CPUs listed beside one of its ancestors, which would block them for good.
  // Among pods, a list of CPUs that no partition has taken can only be such a leftover.
  void AdoptStaleLists(const IsolatedContainer& holder) {
    if (plan_.record.partitions.contains(holder.cgroup) &&
        kernel_.Read(CgroupFile(holder.cgroup, kPartitionFile)) != kMemberState) {
      return;
    }
    const CpuSet untaken = holder.cpus & kernel_.ReadCpus(CgroupFile("", "cpuset.cpus.effective")).value_or(CpuSet());
    for (const std::string& cgroup : CgroupsDownTo(holder.cgroup)) {
      const std::string_view parent = DirName(cgroup);
      if (parent.find("kubepods") == std::string_view::npos) continue;
      for (const std::string& name : kernel_.List(fmt::format("{}{}", kCgroupRoot, parent))) {
        const std::string sibling = fmt::format("{}/{}", parent, name);
        if (sibling == cgroup) continue;
        const CpuSet stale = untaken & kernel_.ReadCpus(CgroupFile(sibling, kExclusiveCpusFile)).value_or(CpuSet());
        if (!stale.empty()) plan_.record.exclusive_cpus[sibling] |= stale;
      }
    }
  }

  // Gives those that are right as they are. An invalid one can still hold its CPUs, and only "member" frees them.
  StringSet DissolvePartitions(const std::map<std::string, CpuSet, std::less<>>& wanted_lists) {
    StringSet standing;
    for (const std::string& cgroup : StringSet(plan_.record.partitions)) {
      const std::string path = CgroupFile(cgroup, kPartitionFile);
      const auto state = kernel_.Read(path);
      const auto wanted = plan_.partitions.find(cgroup);
      const bool is_wanted = wanted != plan_.partitions.end();
      if (!state && !state.error().not_found()) {
        plan_.errors.push_back(state.error());
        standing.insert(cgroup);
      } else if (!state || *state == kMemberState) {
        if (!is_wanted) plan_.record.partitions.erase(cgroup);
      } else if (is_wanted && *state == wanted->second && wanted_lists.at(cgroup).Contains(AddedTo(cgroup))) {
        standing.insert(cgroup);
      } else {
        plan_.writes.push_back({WriteKind::kDissolvePartition, path, std::string(kMemberState), "", true});
      }
      if (is_wanted && state && *state != "root" && *state != "isolated") broken_.insert(cgroup);
    }
    return standing;
  }

  CpuSet AddedTo(std::string_view cgroup) const {
    const auto added = plan_.record.exclusive_cpus.find(cgroup);
    return added == plan_.record.exclusive_cpus.end() ? CpuSet() : added->second;
  }

  // From the bottom up, and before any list grows: siblings' lists must never overlap.
  void ShrinkExclusiveLists(const std::map<std::string, CpuSet, std::less<>>& wanted_lists) {
    auto& lists = plan_.record.exclusive_cpus;
    for (auto& [cgroup, added] : std::views::reverse(lists)) {
      const auto wanted = wanted_lists.find(cgroup);
      const CpuSet stale = wanted == wanted_lists.end() ? added : added - wanted->second;
      if (stale.empty()) continue;
      const std::string path = CgroupFile(cgroup, kExclusiveCpusFile);
      const auto current = kernel_.ReadCpus(path);
      if (!current && !current.error().not_found()) {
        plan_.errors.push_back(current.error());
      } else if (current && current->Intersects(stale)) {
        plan_.writes.push_back({WriteKind::kRemoveExclusiveCpus, path, (*current - stale).ToString(), "", true});
      } else {
        added -= stale;
      }
    }
    std::erase_if(lists, [](const auto& entry) { return entry.second.empty(); });
  }

  void MakePartition(const IsolatedContainer& holder, bool stands) {
    for (const std::string& cgroup : CgroupsDownTo(holder.cgroup)) {
      const std::string path = CgroupFile(cgroup, kExclusiveCpusFile);
      const CpuSet missing = holder.cpus - kernel_.ReadCpus(path).value_or(CpuSet());
      if (missing.empty()) continue;
      plan_.record.exclusive_cpus[cgroup] |= missing;
      plan_.writes.push_back({WriteKind::kAddExclusiveCpus, path, missing.ToString(), holder.cgroup});
    }
    plan_.record.partitions.insert(holder.cgroup);
    if (stands) return;
    plan_.writes.push_back({WriteKind::kMakePartition, CgroupFile(holder.cgroup, kPartitionFile),
                            plan_.partitions.at(holder.cgroup), holder.cgroup, false, broken_.contains(holder.cgroup)});
  }

  // A limit as high as the threads still throttles, since each period's quota is handed out in slices. The cpuset
  // bounds the holder in its place.
  void PlanCpuLimits(const IsolatedContainer& holder, bool may_change) {
    std::string_view obstacle;
    if (!may_change) obstacle = "the daemon may not change the host; set the chart's `privileged: true`";
    LiftCpuLimit(holder.cgroup, holder, "its CPU limit", obstacle);
    // crun puts the processes, and the limit again, one level down.
    LiftCpuLimit(holder.cgroup + "/container", holder, "its CPU limit", obstacle);
    const std::string pod(DirName(holder.cgroup));
    if (!IsCgroupOfPod(pod, holder.pod)) return;
    if (may_change && holder.keeps_pod_limit) {
      obstacle = "that may also bound containers without cores; move any in spec.resources to those containers";
    }
    LiftCpuLimit(pod, holder, "its pod's CPU limit", obstacle);
  }

  void LiftCpuLimit(const std::string& cgroup, const IsolatedContainer& holder, std::string_view limit,
                    std::string_view obstacle) {
    const std::string v1_path = fmt::format("{}{}/{}", kCfsRoot, cgroup, kCfsQuotaFile);
    const bool is_v1 = kernel_.Exists(v1_path);
    const std::string v1_period =
        is_v1 ? kernel_.Read(fmt::format("{}{}/cpu.cfs_period_us", kCfsRoot, cgroup)).value_or("") : "";
    const auto lift = [&](const std::string& original) {
      // "QUOTA PERIOD" under cgroup v2.
      const auto [quota_text, period_text] =
          Cut(original, ' ').value_or(std::pair<std::string_view, std::string_view>(original, v1_period));
      const int64_t quota = ParseInteger<int64_t>(quota_text).value_or(-1);
      const int64_t period = ParseInteger<int64_t>(period_text).value_or(0);
      if (quota < 0 || period <= 0) return original;
      if (obstacle.empty() && quota / period >= holder.cpus.size()) {
        return is_v1 ? std::string("-1") : fmt::format("max {}", period);
      }
      const std::string_view reason = obstacle.empty() ? "that is lower than its threads; raise it" : obstacle;
      plan_.throttled.try_emplace(holder.cgroup, fmt::format("{} can still throttle it, since {}", limit, reason));
      return original;
    };
    const std::string path = is_v1 ? v1_path : CgroupFile(cgroup, kCpuMaxFile);
    if (!planned_.contains(path)) {
      ChangeValue({.kind = WriteKind::kCpuLimit, .path = path, .derive = lift, .holder = holder.cgroup});
    } else if (!plan_.record.values.contains(path)) {
      // The pod's first holder has left the limit in place, and this one is told so too.
      lift(kernel_.Read(path).value_or(""));
    }
  }

  void PlanInterrupts() {
    CpuSet isolated;
    CpuSet held;
    for (const IsolatedContainer& holder : plan_.record.holders) {
      held |= holder.cpus;
      if (holder.level == IsolationLevel::kIsolated) isolated |= holder.cpus;
    }
    const std::string default_path(kDefaultIrqAffinity);
    const auto& values = plan_.record.values;
    if (isolated.empty() && !values.contains(default_path)) return;
    if (!isolated.empty()) BanInIrqbalance(isolated);

    const CpuSet online = kernel_.ReadCpus("/sys/devices/system/cpu/online").value_or(CpuSet());
    const std::string default_now = kernel_.Read(default_path).value_or("");
    const auto saved = values.find(default_path);
    const bool default_is_ours = saved != values.end() && saved->second.written.contains(default_now);
    const CpuSet default_original = CpusInList(default_is_ours ? saved->second.original : default_now);
    // What leaves isolated cores is not put on those of other holders.
    const Derive steer = [&](const std::string& original) {
      const CpuSet cpus = CpusInList(original);
      if (!cpus.Intersects(isolated)) return original;
      for (const CpuSet& target : {cpus - held, default_original - held - boot_isolated_, online - held}) {
        if (target.Intersects(online)) return target.ToString();
      }
      return original;
    };
    ChangeValue({.kind = WriteKind::kInterrupt, .path = default_path, .derive = steer});

    StringSet seen;
    for (const std::string& number : kernel_.List(kIrqDirectory)) {
      if (!ParseInteger<unsigned>(number)) continue;
      seen.insert(number);
      ValueChange change{.kind = WriteKind::kInterrupt,
                         .path = fmt::format("{}/{}/{}", kIrqDirectory, number, kIrqAffinityFile),
                         .derive = steer};
      if (!values.contains(change.path)) {
        const std::string current = kernel_.Read(change.path).value_or("");
        // One that has inherited the narrowed default is widened with it.
        if (default_is_ours && !plan_.record.known_interrupts.contains(number)) {
          change.assumed = AsInherited(number, current, CpusInList(default_now) & online, default_original & online);
        }
        if ((!change.assumed && steer(current) == current) || !kernel_.IsWritable(change.path)) continue;
      }
      ChangeValue(change);
    }
    plan_.record.known_interrupts = values.contains(default_path) ? std::move(seen) : StringSet();
  }

  // What the interrupt would have had by the original default, if it has what today's default gives.
  std::optional<SavedValue> AsInherited(std::string_view number, const std::string& current, const CpuSet& default_now,
                                        const CpuSet& default_original) const {
    const CpuSet local = CpusNearInterrupt(number);
    if (current != InheritedAffinity(default_now, local)) return std::nullopt;
    return SavedValue{InheritedAffinity(default_original, local), {current}};
  }

  // Empty for an interrupt of no NUMA node.
  CpuSet CpusNearInterrupt(std::string_view number) const {
    const auto node =
        ParseInteger<unsigned>(kernel_.Read(fmt::format("{}/{}/node", kIrqDirectory, number)).value_or(""));
    if (!node) return {};
    return kernel_.ReadCpus(fmt::format("/sys/devices/system/node/node{}/cpulist", *node)).value_or(CpuSet());
  }

  // A ban replaces the admin's, so it is added to that.
  void BanInIrqbalance(const CpuSet& isolated) {
    const Derive ban = [&](const std::string& original) { return (CpusInList(original) | isolated).ToString(); };
    for (const std::string& name : kernel_.List(kIrqbalanceDirectory)) {
      const std::string path = fmt::format("{}/{}", kIrqbalanceDirectory, name);
      if (IsIrqbalanceSocket(path)) ChangeValue({.kind = WriteKind::kIrqbalance, .path = path, .derive = ban});
    }
  }

  void RestoreOtherValues() {
    std::vector<std::string> paths;
    for (const auto& [path, saved] : plan_.record.values) {
      if (!planned_.contains(path)) paths.push_back(path);
    }
    for (const std::string& path : paths) {
      WriteKind kind = path.starts_with(kIrqDirectory) ? WriteKind::kInterrupt : WriteKind::kCpuLimit;
      if (IsIrqbalanceSocket(path)) kind = WriteKind::kIrqbalance;
      ChangeValue({.kind = kind, .path = path, .derive = [](const std::string& original) { return original; }});
    }
  }

  // The controller, which names the PCI function, and the vector. Unlike its handlers' names, these outlast a link
  // that goes down.
  std::string DeviceBehind(std::string_view path) const {
    if (BaseName(path) != kIrqAffinityFile) return "";
    const std::string directory = fmt::format("/sys/kernel/irq/{}", BaseName(DirName(path)));
    return fmt::format("{} {}", kernel_.Read(directory + "/chip_name").value_or(""),
                       kernel_.Read(directory + "/hwirq").value_or(""));
  }

  void ChangeValue(const ValueChange& change) {
    auto& values = plan_.record.values;
    planned_.insert(change.path);
    const Result<std::string> current = kernel_.Read(change.path);
    if (!current) {
      if (current.error().not_found()) {
        values.erase(change.path);
      } else {
        plan_.errors.push_back(current.error());
      }
      return;
    }
    // Someone else's value is the new original.
    SavedValue saved = change.assumed.value_or(SavedValue{.original = *current});
    saved.device = DeviceBehind(change.path);
    bool was_changed = false;
    if (const auto found = values.find(change.path); found != values.end() && found->second.device == saved.device) {
      was_changed = !found->second.written.empty();
      if (*current == found->second.original || found->second.written.contains(*current)) saved = found->second;
    }
    const std::string wanted = change.derive(saved.original);
    const bool undoes = wanted == saved.original;
    // irqbalance may have yet to show an earlier write.
    const bool unsettled = change.kind == WriteKind::kIrqbalance && saved.written.size() > saved.written.count(wanted);
    if (*current != wanted || unsettled) {
      const bool repairs = was_changed && !undoes && *current == saved.original;
      plan_.writes.push_back({change.kind, change.path, wanted, undoes ? "" : change.holder, undoes, repairs});
      if (!undoes) saved.written.insert(wanted);
    } else if (undoes) {
      values.erase(change.path);
      return;
    } else {
      std::erase_if(saved.written, [&](const std::string& value) { return value != wanted; });
    }
    values[change.path] = std::move(saved);
  }

  const KernelFiles& kernel_;
  HostPlan plan_;
  CpuSet boot_isolated_;
  // The cgroups whose recorded partitions have ended or become invalid.
  StringSet broken_;
  // The paths that ChangeValue has seen.
  StringSet planned_;
};

}  // namespace

HostPlan PlanHost(const std::vector<IsolatedContainer>& holders, bool may_change, const HostRecord& record,
                  const KernelFiles& kernel) {
  return HostPlanner(record, kernel).Plan(holders, may_change);
}

}  // namespace assay
