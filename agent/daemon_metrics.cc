#include "agent/daemon_metrics.h"

#include "agent/dra/device_metrics.h"
#include "agent/inventory/facts.h"
#include "agent/nfd_controller/controller_metrics.h"
#include "agent/nri/core_metrics.h"
#include "agent/nri/noise_monitor.h"
#include "labels/own_labels.h"

namespace assay::agent {
namespace {

constexpr Metric kHardwareInfo = {"assay_hardware_info", Type::kGauge, "arch, vendor, model, microarch",
                                  "Always 1. The values are those of the node's labels."};
constexpr Metric kCores = {"assay_cpu_cores", Type::kGauge, "", "Online physical cores."};
constexpr Metric kThreads = {"assay_cpu_threads", Type::kGauge, "", "Online CPUs."};
constexpr Metric kNumaNodes = {"assay_numa_nodes", Type::kGauge, "", "Online NUMA nodes."};
constexpr Metric kMemory = {"assay_memory_bytes", Type::kGauge, "", "Memory that the kernel manages."};
constexpr Metric kAccelerators = {"assay_accelerators", Type::kGauge, "kind, vendor", "Physical devices."};
constexpr Metric kAcceleratorInfo = {"assay_accelerator_info", Type::kGauge,
                                     "kind, vendor, product, driver, driver_version",
                                     "Always 1, for each model of device and its driver."};
constexpr Metric kKernelInfo = {"assay_kernel_info", Type::kGauge, "release, os", "Always 1."};
constexpr Metric kHandlers = {"assay_runtime_handler", Type::kGauge, "handler, state",
                              "Always 1. The state is ready, pending or broken."};
constexpr Metric kProbeUp = {"assay_probe_up", Type::kGauge, "probe", "0 if the probe's last run failed."};
constexpr Metric kProbeUnreadableFiles = {"assay_probe_unreadable_files", Type::kGauge, "probe",
                                          "Files that the probe's last run could not read or understand."};
constexpr Metric kProbeDuration = {"assay_probe_duration_seconds", Type::kGauge, "probe",
                                   "How long the probe's last run took."};
constexpr Metric kProbeFailures = {"assay_probe_failures_total", Type::kCounter, "probe", "Runs that failed."};

}  // namespace

std::function<void(std::string_view, std::string_view, int)> CountRequestsIn(metrics::Registry& registry) {
  return [&registry](std::string_view verb, std::string_view resource, int status) {
    registry.Add(kApiRequests,
                 {{"verb", std::string(verb)}, {"resource", std::string(resource)}, {"code", std::to_string(status)}});
  };
}

void RecordProbes(const std::vector<ProbeReport>& reports, metrics::Registry& registry) {
  for (const ProbeReport& report : reports) {
    const metrics::Labels probe = {{"probe", ToString(report.probe)}};
    registry.Set(kProbeUp, probe, report.failure ? 0 : 1);
    registry.Set(kProbeUnreadableFiles, probe, static_cast<double>(report.read_errors.size()));
    registry.Set(kProbeDuration, probe, std::chrono::duration<double>(report.duration).count());
    registry.Add(kProbeFailures, probe, report.failure ? 1 : 0);
  }
}

void RecordInventory(const Inventory& inventory, metrics::Registry& registry) {
  StringMap labels = ValuesOf(OwnLabels(inventory).labels);
  metrics::Labels info;
  for (const char* fact : {"arch", "vendor", "model", "microarch"})
    info[fact] = labels[fmt::format("{}/cpu.{}", kDomain, fact)];
  registry.SetAll(kHardwareInfo, {{info, 1}});
  if (const auto& topology = inventory.topology.value) {
    registry.Set(kCores, {}, static_cast<double>(topology->cores.size()));
    registry.Set(kThreads, {}, topology->online.size());
    registry.Set(kNumaNodes, {}, static_cast<double>(topology->numa_nodes.size()));
  }
  if (const auto& memory = inventory.memory.value) registry.Set(kMemory, {}, static_cast<double>(memory->usable_bytes));

  metrics::Samples accelerators;
  metrics::Samples models;
  for (const Accelerator& device : inventory.accelerators.value.value_or(Accelerators())) {
    ++accelerators[{{"kind", std::string(ToString(device.kind))}, {"vendor", device.vendor}}];
    models[{{"kind", std::string(ToString(device.kind))},
            {"vendor", device.vendor},
            {"product", FactText(device.product)},
            {"driver", FactText(device.driver)},
            {"driver_version", FactText(device.driver_version)}}] = 1;
  }
  registry.SetAll(kAcceleratorInfo, models);
  registry.SetAll(kAccelerators, accelerators);
  metrics::Samples handlers;
  for (const RuntimeHandler& handler : inventory.runtimes.value.value_or(Runtime()).handlers) {
    handlers[{{"handler", handler.name}, {"state", std::string(ToString(handler.state))}}] = 1;
  }
  registry.SetAll(kHandlers, handlers);
}

void RecordKernel(const Features& system, metrics::Registry& registry) {
  const StringMap facts = SystemFacts(system);
  if (!facts.contains("kernel")) return;
  registry.SetAll(kKernelInfo, {{{{"release", facts.at("kernel")}, {"os", kube::ValueOf(facts, "os")}}, 1}});
}

std::string MetricReference() {
  std::vector<Metric> all = {kBuildInfo,
                             kHardwareInfo,
                             kCores,
                             kThreads,
                             kNumaNodes,
                             kMemory,
                             kAccelerators,
                             kAcceleratorInfo,
                             kKernelInfo,
                             kHandlers,
                             kProbeUp,
                             kProbeUnreadableFiles,
                             kProbeDuration,
                             kProbeFailures,
                             kProblems,
                             kConfigValid,
                             kApiRequests,
                             kPublished,
                             kPublishFailures,
                             kLastPublish,
                             kInventoryPublished,
                             kResourceTopologyPublished};
  all.insert(all.end(), kCoreMetrics.begin(), kCoreMetrics.end());
  all.insert(all.end(), kNoiseMetrics.begin(), kNoiseMetrics.end());
  all.insert(all.end(), kDeviceMetrics.begin(), kDeviceMetrics.end());
  for (const auto& [metric, value] : metrics::ProcessFigures()) all.push_back(metric);
  return "# Metrics\n\n`assayd` serves these at `/metrics`. [Monitoring](monitoring.md) has the alerts and the "
         "dashboard.\n"
         "`./dev generate` writes this page from the code.\n\n" +
         metrics::DescribeMetrics(all) +
         "\n## The controller for NFD's objects\n\nIt serves the requests' and the process's metrics "
         "above, and these.\n\n" +
         metrics::DescribeMetrics({kNfdControllerMetrics.begin(), kNfdControllerMetrics.end()});
}

}  // namespace assay::agent
