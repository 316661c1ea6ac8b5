#include "tests/allocator/model_kernel.h"

#include <algorithm>

namespace assay::test {
namespace {

// Empty for a path outside the cgroups.
std::string CgroupAt(std::string_view directory) {
  return std::string(directory.starts_with(kCgroupRoot) ? directory.substr(kCgroupRoot.size()) : "");
}

}  // namespace

ModelKernel::ModelKernel(std::string_view cpus) : online(CpuSet::Parse(cpus).value()) {
  files["/sys/devices/system/cpu/online"] = files[std::string(kDefaultIrqAffinity)] = cpus;
  files["/sys/devices/system/cpu/isolated"] = "";
}

Result<std::string> ModelKernel::Read(const std::string& path) const {
  if (const auto file = files.find(path); file != files.end()) return file->second;
  if (path == CgroupFile("", "cpuset.cpus.effective")) return HostCpus().ToString();
  if (const auto found = cgroups.find(CgroupAt(DirName(path))); found != cgroups.end()) {
    const Cgroup& cgroup = found->second;
    if (BaseName(path) == kPartitionFile) return cgroup.state;
    if (BaseName(path) == kExclusiveCpusFile) return cgroup.exclusive.ToString();
    if (BaseName(path) == "cpuset.cpus.effective") {
      if (!cgroup.taken.empty()) return cgroup.taken.ToString();
      return (cgroup.cpus.Intersects(HostCpus()) ? cgroup.cpus & HostCpus() : HostCpus()).ToString();
    }
  }
  return Fail(Error::Kind::kNotFound, "{}: No such file or directory", path);
}

void ModelKernel::CountWrite() {
  if (writes_left && (*writes_left)-- == 0) throw Killed();
  ++writes;
}

Status ModelKernel::Write(const std::string& path, std::string_view value) {
  ASSAY_TRY(Read(path));
  if (managed.contains(path) || immovable.contains(path)) return Invalid("{}: cannot be moved", path);
  if (failing.contains(path)) return Unavailable("{}: No space left on device", path);
  CountWrite();
  return Store(path, value);
}

Status ModelKernel::Store(const std::string& path, std::string_view value) {
  if (BaseName(path) == kExclusiveCpusFile) return SetExclusive(CgroupAt(DirName(path)), CpuSet::Parse(value).value());
  if (BaseName(path) == kPartitionFile) {
    SetPartition(CgroupAt(DirName(path)), std::string(value));
  } else if (path == kIrqbalance) {
    pending_ban = value;
  } else if (path.starts_with(kIrqDirectory) && !CpuSet::Parse(value).value().Intersects(online)) {
    return Unavailable("{}: Invalid argument", path);
  } else {
    files[path] = value;
  }
  return {};
}

bool ModelKernel::Exists(const std::string& path) const {
  const auto file = files.lower_bound(path + "/");
  return cgroups.contains(CgroupAt(path)) || files.contains(path) ||
         (file != files.end() && file->first.starts_with(path + "/"));
}

std::vector<std::string> ModelKernel::List(std::string_view directory) const {
  StringSet names;
  const std::string prefix = fmt::format("{}/", directory);
  for (auto file = files.lower_bound(prefix); file != files.end() && file->first.starts_with(prefix); ++file) {
    names.emplace(Split(std::string_view(file->first).substr(prefix.size()), '/').front());
  }
  for (const auto& [path, cgroup] : cgroups) {
    if (DirName(path) == CgroupAt(directory)) names.emplace(BaseName(path));
  }
  return {names.begin(), names.end()};
}

void ModelKernel::AddCgroup(const std::string& cgroup, const CpuSet& cpus, const std::string& cpu_max) {
  for (std::string_view above = DirName(cgroup); above != "/"; above = DirName(above)) {
    cgroups.try_emplace(std::string(above));
  }
  cgroups[cgroup].cpus = cpus;
  files[CgroupFile(cgroup, kCpuMaxFile)] = cpu_max;
}

void ModelKernel::RemoveCgroup(const std::string& cgroup) {
  std::erase_if(cgroups, [&](const auto& entry) {
    if (entry.first != cgroup && !entry.first.starts_with(cgroup + "/")) return false;
    if (entry.second.state.find("invalid") != std::string::npos) leaked |= entry.second.taken;
    files.erase(CgroupFile(entry.first, kCpuMaxFile));
    return true;
  });
}

std::string ModelKernel::AddInterrupt(int number, const std::string& device, const std::string& cpus) {
  std::string path = fmt::format("{}/{}/{}", kIrqDirectory, number, kIrqAffinityFile);
  files[path] = cpus.empty() ? files.at(std::string(kDefaultIrqAffinity)) : cpus;
  files[fmt::format("/sys/kernel/irq/{}/chip_name", number)] = device;
  return path;
}

void ModelKernel::RunIrqbalance() {
  if (pending_ban) files[kIrqbalance] = *pending_ban;
  pending_ban.reset();
}

CpuSet ModelKernel::HostCpus() const {
  CpuSet cpus = online - leaked;
  for (const auto& [path, cgroup] : cgroups) cpus -= cgroup.taken;
  return cpus;
}

StringMap ModelKernel::Settings() const {
  StringMap settings = files;
  if (pending_ban) settings[kIrqbalance] = *pending_ban;
  for (const auto& [path, cgroup] : cgroups) {
    if (cgroup.state != "member" || !cgroup.exclusive.empty()) {
      settings[path] = fmt::format("{} {}", cgroup.state, cgroup.exclusive.ToString());
    }
  }
  settings["host"] = HostCpus().ToString();
  return settings;
}

std::vector<const ModelKernel::Cgroup*> ModelKernel::SiblingsOf(std::string_view cgroup) const {
  std::vector<const Cgroup*> siblings;
  for (const auto& [path, other] : cgroups) {
    if (path != cgroup && DirName(path) == DirName(cgroup)) siblings.push_back(&other);
  }
  return siblings;
}

CpuSet ModelKernel::EffectiveExclusive(std::string_view cgroup) const {
  return cgroup == "/" ? online : cgroups.find(cgroup)->second.exclusive & EffectiveExclusive(DirName(cgroup));
}

Status ModelKernel::SetExclusive(const std::string& cgroup, const CpuSet& cpus) {
  for (const Cgroup* sibling : SiblingsOf(cgroup)) {
    const bool starved = sibling->exclusive.empty() && !sibling->cpus.empty() && cpus.Contains(sibling->cpus);
    if (starved || sibling->exclusive.Intersects(cpus)) return Unavailable("{}: Invalid argument", cgroup);
  }
  cgroups.at(cgroup).exclusive = cpus;
  for (auto& [path, partition] : cgroups) {
    if (partition.state != "root" && partition.state != "isolated") continue;
    partition.taken = EffectiveExclusive(path);
    if (partition.taken.empty()) partition.state += " invalid (cpuset.cpus and cpuset.cpus.exclusive are empty)";
  }
  return {};
}

void ModelKernel::SetPartition(const std::string& cgroup, const std::string& state) {
  Cgroup& partition = cgroups.at(cgroup);
  const bool was_valid = partition.state == "root" || partition.state == "isolated";
  partition.state = state;
  if (state == "member") partition.taken = {};
  if (state == "member" || was_valid) return;
  const CpuSet cpus = EffectiveExclusive(cgroup);
  const bool overlapped = std::ranges::any_of(SiblingsOf(cgroup), [&](const Cgroup* sibling) {
    return (sibling->exclusive.empty() ? sibling->cpus : sibling->exclusive).Intersects(cpus);
  });
  const CpuSet at_boot = CpuSet::Parse(files.at("/sys/devices/system/cpu/isolated")).value();
  if (overlapped) {
    partition.state += " invalid (Cpu list in cpuset.cpus not exclusive)";
  } else if (cpus.empty() || !HostCpus().Contains(cpus) || cpus == HostCpus()) {
    partition.state += " invalid (Invalid cpu list in cpuset.cpus.exclusive)";
  } else if (state == "root" && cpus.Intersects(at_boot)) {
    partition.state += " invalid (partition config conflicts with housekeeping setup)";
  } else {
    partition.taken = cpus;
  }
}

}  // namespace assay::test
