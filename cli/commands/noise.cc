#include <thread>

#include "agent/plan/holder_noise.h"
#include "cli/fleet/on_nodes.h"
#include "cli/noise/report.h"
#include "cli/probing.h"

namespace assay::cli {
namespace {

Result<std::chrono::nanoseconds> ReadNoiseInterval(const Arguments& arguments) {
  const std::string text = arguments.Get("interval").value_or("5s");
  const auto interval = ParseDuration(text);
  if (!interval || *interval < Milliseconds(10) || *interval > std::chrono::hours(1)) {
    return Fail(Error::Kind::kUsage, "--interval is {}; give a time from 10ms to 1h, such as 30s", Quoted(text));
  }
  return *interval;
}

Result<std::string> ShowNoise(const Invocation& invocation) {
  ASSAY_TRY(CheckThisMachineIsMeant(invocation, ClusterFlags::kNone));
  ASSAY_ASSIGN(const std::chrono::nanoseconds interval, ReadNoiseInterval(invocation.arguments));
  ASSAY_ASSIGN(const Inventory inventory, ProbeWithWarnings(invocation, {ProbeId::kTopology}));
  ASSAY_ASSIGN(const Ledger ledger, ReadLedger(invocation.host));
  const Topology topology = inventory.topology.value.value_or(Topology());
  NoiseReport report{.grants = ledger.cores, .nohz_full = topology.nohz_full};
  std::vector<CpuSet> grants;
  grants.reserve(ledger.cores.size());
  for (const auto& [owner, grant] : ledger.cores) grants.push_back(grant.cpus);

  NoiseMeter meter(invocation.host, NoiseMeter::Detail::kByName);
  const auto began = SteadyClock::now();
  ASSAY_ASSIGN(report.holders, meter.Measure(grants, topology.kubelet.cgroup_root));
  if (!report.holders.empty()) {
    std::this_thread::sleep_until(began + interval);
    report.seconds = std::chrono::duration<double>(SteadyClock::now() - began).count();
    ASSAY_ASSIGN(report.holders, meter.Measure(grants, topology.kubelet.cgroup_root));
    CapToWantedLevels(invocation.host, report.holders);
  }
  return invocation.format == Format::kText ? NoiseAsText(report) : Serialize(NoiseAsValue(report), invocation.format);
}

}  // namespace

Command NoiseCommand() {
  return {.name = "noise",
          .summary = "measure what disturbs each container on reserved cores, and name the fixes",
          .run = ShowNoise,
          .flags = {{"interval", "TIME", "how long to measure; 5s by default"}},
          .uses = {.root = true, .config = true, .long_lists = true},
          .examples = {{"Measure for half a minute, in the daemon's pod", "assay noise --root /host --interval 30s"}}};
}

}  // namespace assay::cli
