#include "probes/noise/interrupts.h"

#include "probes/nfd/line_stream.h"

namespace assay {

std::optional<InterruptRow> InterruptParser::Parse(std::string_view line) {
  if (columns_.empty()) {
    for (const std::string_view heading : Words(line)) {
      const auto cpu = ParseInteger<uint16_t>(Trim(heading, "CPU"));
      std::vector<size_t>& sets = columns_.emplace_back();
      for (size_t set = 0; set < cpu_sets_.size(); ++set) {
        if (cpu && cpu_sets_[set].Contains(*cpu)) sets.push_back(set);
      }
    }
    return std::nullopt;
  }
  const auto parts = Cut(line, ':');
  if (!parts) return std::nullopt;
  InterruptRow row{.id = std::string(Trim(parts->first)), .counts = std::vector<uint32_t>(cpu_sets_.size())};
  std::string_view rest = Trim(parts->second);
  for (const std::vector<size_t>& sets : columns_) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    const auto count = ParseInteger<uint64_t>(word);
    if (!count) return std::nullopt;
    for (const size_t set : sets) row.counts[set] += static_cast<uint32_t>(*count);
    rest = Trim(rest.substr(word.size()));
  }
  // Two spaces set the handlers' names apart from the controller and the trigger.
  const size_t gap = rest.rfind("  ");
  row.name = gap == std::string_view::npos ? rest : rest.substr(gap + 2);
  return row;
}

Status ForEachInterrupt(const HostFs& host, std::vector<CpuSet> cpu_sets,
                        const std::function<void(const InterruptRow&)>& visit) {
  InterruptParser parser(std::move(cpu_sets));
  const auto read = [&](std::string_view line) {
    if (const auto row = parser.Parse(line)) visit(*row);
    return true;
  };
  return StreamLines(host, "/proc/interrupts", read, 256 * kMiB);
}

InterruptKind KindOfInterrupt(const HostFs& host, const InterruptRow& row) {
  // HVS is Hyper-V's timer.
  if (row.id == "LOC" || row.id == "HVS" || row.name == "arch_timer" || row.name == "riscv-timer") {
    return InterruptKind::kTimer;
  }
  if (row.id == "RES" || row.id == "CAL" || row.id == "TLB" || row.id == "IWI" || row.id == "DBL" ||
      row.id.starts_with("IPI")) {
    return InterruptKind::kIpi;
  }
  if (!ParseInteger<uint32_t>(row.id)) return InterruptKind::kOther;
  // Older kernels leave the write bit on a managed interrupt's file, so disks' queues are also known by their names.
  const auto affinity = host.Stat(fmt::format("/proc/irq/{}/smp_affinity_list", row.id));
  const bool disk_queue =
      (MatchesWildcard("nvme*q*", row.name) && !row.name.ends_with("q0")) || MatchesWildcard("virtio*-req.*", row.name);
  const bool fixed = affinity && (affinity->st_mode & S_IWUSR) == 0;
  return fixed || disk_queue ? InterruptKind::kManaged : InterruptKind::kMovable;
}

}  // namespace assay
