#include "cli/noise/fixes.h"

namespace assay::cli {
namespace {

NoiseFix FixByPartition(const HolderNoise& holder) {
  if (holder.partition != HolderPartition::kNone) {
    return {"the cpuset partition should keep these off; the pod's events say if it has become invalid"};
  }
  return {
      "require the cores with assay.node/reserved-cores, at the level exclusive, which the node's label "
      "assay.node/cores.isolation must allow; if the pod does, its events say why it has no partition"};
}

NoiseFix FixByIsolation(const HolderNoise& holder, std::string_view if_isolated) {
  if (holder.partition == HolderPartition::kIsolated) return {std::string(if_isolated)};
  return {"give the pod the annotation assay.node/cores-isolation: isolated"};
}

NoiseFix FixForPerCpuThread(const HolderNoise& holder, bool tickless, std::string_view name) {
  const std::string cpus = holder.cpus.ToString();
  if (name.starts_with("ksoftirqd/")) {
    return FixByIsolation(holder,
                          "it finishes the work of the container's own I/O and timers; leave those to other CPUs");
  }
  if (tickless) return {"these are bound to the CPU, and run for the container's own system calls; make fewer"};
  if (name.starts_with("rcu")) {
    return {fmt::format("the kernel offloads RCU callbacks only at boot: add rcu_nocbs={}", cpus), true};
  }
  return {fmt::format("these are bound to the CPU, which the kernel spares their periodic work only from boot: add "
                      "nohz_full={}",
                      cpus),
          true};
}

}  // namespace

NoiseFix FixForTasks(const HolderNoise& holder, bool tickless, TaskKind kind, std::string_view name) {
  switch (kind) {
    case TaskKind::kContainer:
      if (holder.partition != HolderPartition::kNone || name == "pause") break;
      return {"leave cores.confineOthers on, and look for CpusetDrifted events; or " + FixByPartition(holder).text};
    case TaskKind::kWorkqueue:
      return FixByIsolation(holder,
                            "take the CPUs out of /sys/devices/virtual/workqueue/cpumask; a worker that is "
                            "idle gets no work here, and ends by itself");
    case TaskKind::kInterruptThread:
      return FixByIsolation(holder, "such a thread follows its interrupt, the next time that it fires");
    case TaskKind::kPerCpu:
      return FixForPerCpuThread(holder, tickless, name);
    case TaskKind::kProcess:
    case TaskKind::kKernelThread:
      break;
  }
  return FixByPartition(holder);
}

NoiseFix FixForInterrupts(const HolderNoise& holder, bool tickless, const InterruptNoise& interrupts) {
  const std::string cpus = holder.cpus.ToString();
  switch (interrupts.kind) {
    case InterruptKind::kMovable:
      return FixByIsolation(holder,
                            "assay moves these away again and again; stop what puts them back, such as a "
                            "tuning script, and look at the daemon's log");
    case InterruptKind::kManaged:
      return {fmt::format("the kernel ties these queues to their CPUs, and avoids some only from boot: add "
                          "isolcpus=managed_irq,{}. They mostly answer I/O that was started on the CPU",
                          cpus),
              true};
    case InterruptKind::kTimer:
      if (tickless) return {"the tick stops only while a CPU runs one thread that sets no timers; pin one to each"};
      return {fmt::format("the kernel stops the tick only on CPUs that are named at boot: add nohz_full={}", cpus),
              true};
    case InterruptKind::kIpi:
      return {
          "other CPUs send these to wake the container's threads and to flush their address space; poll in place of "
          "sleeping, and map memory once at the start"};
    case InterruptKind::kOther:
      break;
  }
  if (interrupts.id == "NMI" || interrupts.id == "PMI") {
    return {"take the CPUs out of the sysctl kernel.watchdog_cpumask, and stop any profiler"};
  }
  if (interrupts.id == "MCP") {
    return {"the kernel polls every CPU for machine checks, unless it is booted with mce=ignore_ce", true};
  }
  return {"the processor, firmware or hypervisor raises these; no setting of the kernel removes them"};
}

NoiseFix FixForPreemptions(const HolderNoise& holder) {
  if (holder.threads <= holder.cpus.size())
    return {"remove the foreign tasks that ran, and pin one thread to each CPU"};
  return {
      fmt::format("its {} threads share {} CPUs: keep no more busy than that, or reserve more cores; and remove "
                  "the foreign tasks that ran",
                  holder.threads, holder.cpus.size())};
}

NoiseFix FixForThrottling(bool of_pod) {
  if (of_pod) {
    return {"the pod's CPU limit is shared with its other containers; raise it, or remove one container's limit"};
  }
  return {
      "remove the container's CPU limit, or raise it above its threads; the pod's events say if assay could not "
      "remove it"};
}

}  // namespace assay::cli
